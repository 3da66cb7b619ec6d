package nn

import (
	"bytes"
	"slices"

	"github.com/nplab/nplab/internal/compute"
)

// Incremental runs a program again and again on one task, while points join its
// data and its queries move. It serves programs that write the data on grids, work
// there locally, and read the grids at the queries, as a ConvCNP does.
//
// It keeps every layer on the grids. New data make the cells that can see them
// stale, and a stale cell is computed only when a query can see it in turn. The
// results are those of [Machine.Run] on all the data.
type Incremental struct {
	program *Program
	machine *Machine
	layers  []*layer // By slot; nil off the grids.
}

// layer is a tensor on a grid.
type layer struct {
	Tensor
	step  *step  // Nil for an input.
	stale []byte // For each cell, 1 or 0.
	dirty box    // The cells that can see the latest point.
}

// box is a rectangle of cells.
type box struct{ rows, cols span }

func (b box) empty() bool { return b.rows.len() <= 0 || b.cols.len() <= 0 }

func (b box) union(c box) box {
	switch {
	case b.empty():
		return c
	case c.empty():
		return b
	}
	return box{span{min(b.rows.lo, c.rows.lo), max(b.rows.hi, c.rows.hi)}, span{min(b.cols.lo, c.cols.lo), max(b.cols.hi, c.cols.hi)}}
}

// NewIncremental starts with no data. The inputs are those of a run with one task
// and one sample, which lie at the data, at the queries or on grids. It keeps those
// on grids, and takes its layers from m, so m must not be reset while it is in use.
// It returns nil if the program is not of the kind that it serves.
func (m *Machine) NewIncremental(p *Program, inputs []Tensor, data, queries *Points) *Incremental {
	inc := &Incremental{program: p, layers: make([]*layer, p.slots)}
	isGrid := func(at *Points) bool { return at != nil && at.tasks[0].axes[1] != nil && !at.tasks[0].pairs }
	m.load(p, inputs)
	where := make([]*Points, p.slots) // Nil for what never changes.
	for _, slot := range p.inputs {
		t := m.slots[slot]
		if where[slot] = t.Points; isGrid(t.Points) && t.Samples == 1 {
			inc.layers[slot] = &layer{Tensor: t}
		} else if t.Points != data && t.Points != queries {
			return nil
		}
	}
	for i := range p.steps {
		s := &p.steps[i]
		at, ok := resultPoints(s, where, data, queries)
		if !ok {
			return nil
		}
		if where[s.out[0]] = at; isGrid(at) {
			l := &layer{Tensor: m.NewTensor(at, 1, s.cols), step: s}
			if _, writes := s.kernel.(setConv); writes {
				clear(l.Data)
			} else {
				l.stale = bytes.Repeat([]byte{1}, at.total)
			}
			inc.layers[s.out[0]] = l
		}
	}
	if slices.ContainsFunc(p.outputs, func(slot int) bool { return where[slot] != queries }) {
		return nil
	}
	return inc
}

// resultPoints returns where a step's result lies, and whether the step is local.
func resultPoints(s *step, where []*Points, data, queries *Points) (at *Points, ok bool) {
	if k, ok := s.kernel.(setConv); ok {
		from, to := where[s.in[0]], where[s.in[2]]
		return to, where[s.in[1]] == nil && (k.toGrid && from == data || !k.toGrid && to == queries)
	}
	_, convolves := s.kernel.(separable)
	for input, slot := range s.in {
		if where[slot] == nil {
			continue
		}
		if at != nil && where[slot] != at || !convolves && !isPointwise(s.kernel, input) {
			return nil, false
		}
		at = where[slot]
	}
	return at, true
}

// OnGrid reports whether Run ignores the input at the given position, because it has
// kept the first.
func (inc *Incremental) OnGrid(input int) bool {
	return inc.program.Uses(input) && inc.layers[inc.program.inputs[input]] != nil
}

// Run adds the data in the inputs to those of earlier runs, and returns the outputs
// at the queries. m is another machine than the one that made inc.
func (inc *Incremental) Run(m *Machine, inputs []Tensor) (outputs []Tensor, err error) {
	running := "reading the inputs"
	defer report(&running, &err)
	p := inc.program
	inc.machine = m
	m.load(p, inputs)
	for slot, l := range inc.layers {
		if l != nil {
			m.slots[slot] = l.Tensor
		}
	}
	// Reads come after all that they depend on, so by then it has been marked.
	for i := range p.steps {
		s := &p.steps[i]
		running = s.name
		m.scratch.Release(compute.Mark{})
		k, moves := s.kernel.(setConv)
		switch l := inc.layers[s.out[0]]; {
		case l != nil && moves:
			in := m.collect(s.in)
			k.add(m, in, l.Tensor)
			l.dirty = k.covered(in[0].Points, l.Points, in[1].Data)
		case l != nil:
			inc.invalidate(l)
		default:
			if moves {
				inc.refresh(s.in[0], k.covered(m.slots[s.in[2]].Points, m.slots[s.in[0]].Points, m.slots[s.in[1]].Data))
			}
			m.slots[s.out[0]] = s.kernel.forward(m, m.collect(s.in))
		}
	}
	return m.collect(p.outputs), nil
}

// covered returns a box around the bumps of all the points.
func (k setConv) covered(points, grid *Points, logScales []float32) (all box) {
	b, buffer := bumpOn(&grid.tasks[0], slices.Max(logScales), k.cutoff), [2]float64{}
	for i := range points.total {
		b.place(points.At(0, i, &buffer))
		all = all.union(box{b.rows, b.cols})
	}
	return all
}

// inView returns the cells that the layer's step connects with those of b.
func (l *layer) inView(b box) box {
	k, ok := l.step.kernel.(separable)
	if !ok || b.empty() {
		return b
	}
	shape := l.Points.tasks[0].shape
	widen := func(s span, by, limit int) span { return span{max(s.lo-by, 0), min(s.hi+by, limit)} }
	return box{widen(b.rows, k.height/2, shape.Rows), widen(b.cols, k.width/2, shape.Cols)}
}

// invalidate marks the cells of l that can see what has changed in its inputs.
func (inc *Incremental) invalidate(l *layer) {
	l.dirty = box{}
	for _, slot := range l.step.in {
		if input := inc.layers[slot]; input != nil {
			l.dirty = l.dirty.union(l.inView(input.dirty))
		}
	}
	for i, width := l.dirty.rows.lo, l.Points.tasks[0].shape.Cols; i < l.dirty.rows.hi; i++ {
		compute.Fill(l.stale[i*width:][l.dirty.cols.lo:l.dirty.cols.hi], 1)
	}
}

// refresh computes the stale cells in a box, a run of them at a time.
func (inc *Incremental) refresh(slot int, b box) {
	l := inc.layers[slot]
	if l == nil || l.stale == nil {
		return
	}
	for i, width := b.rows.lo, l.Points.tasks[0].shape.Cols; i < b.rows.hi; i++ {
		row := l.stale[i*width:][:b.cols.hi]
		for run := nextRun(row, b.cols.lo); run.len() > 0; run = nextRun(row, run.hi) {
			for _, input := range l.step.in {
				inc.refresh(input, l.inView(box{span{i, i + 1}, run}))
			}
			inc.compute(l, span{i*width + run.lo, i*width + run.hi})
			clear(row[run.lo:run.hi])
		}
	}
}

// nextRun returns the first run of ones from some place on, or an empty one.
func nextRun(flags []byte, from int) span {
	skip := bytes.IndexByte(flags[from:], 1)
	if skip < 0 {
		return span{}
	}
	if n := bytes.IndexByte(flags[from+skip:], 0); n >= 0 {
		return span{from + skip, from + skip + n}
	}
	return span{from + skip, len(flags)}
}

// compute runs a layer's step on some cells.
func (inc *Incremental) compute(l *layer, cells span) {
	m := inc.machine
	in := m.collect(l.step.in)
	if k, ok := l.step.kernel.(separable); ok {
		k.forwardCells(&m.scratch, in, &l.Tensor, 0, 0, cells)
		return
	}
	points := m.NewPoints()
	points.add(layout{n: cells.len()})
	for i := range in {
		if t := &in[i]; t.Points != nil {
			t.Data, t.Points = t.Data[cells.lo*t.Cols:cells.hi*t.Cols], points
		}
	}
	out := l.step.kernel.forward(m, in)
	copy(l.Data[cells.lo*l.Cols:], out.Data)
	m.release(out.Data)
}
