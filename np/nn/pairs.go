package nn

import "github.com/nplab/nplab/internal/compute"

// ToPairs places a round bump on the diagonal for each one-dimensional point:
// cell (i, j) gets Σ_n values_n·ψ(g_i − x_n)·ψ(g_j − x_n), with ψ as in
// [Graph.ToGrid]. values and logScale have one channel.
func (g *Graph) ToPairs(values, logScale, pairs *Node) *Node {
	return g.onPairs("pair convolution", toPairs{}, values, logScale, pairs)
}

// PairRoot reads a matrix Z on pairs as the root of a covariance at the points
// of at. Each task's result is the matrix L[t, j] = Σ_i ψ(x_t − g_i)·Z[i, j], row
// after row in one channel.
func (g *Graph) PairRoot(z, logScale, at *Node) *Node {
	return g.onPairs("covariance root", pairRoot{}, z, logScale, at)
}

func (g *Graph) onPairs(name string, k kernel, values, logScale, at *Node) *Node {
	if Width(values) != 1 || Width(logScale) != 1 {
		return g.Failf("a %s takes one channel, not %d", name, max(Width(values), Width(logScale)))
	}
	return g.apply(spec{name: name, kernel: k, cols: 1, constants: 1}, values, logScale, at)
}

// strip is the columns of one row of pairs that an operation touches.
type strip struct {
	task, sample, point int
	row                 int  // Within the bump.
	cols                span // Of the matrix.
	offset              int  // Of the first of those cells in the band.
}

func (s strip) cells(pairs *Tensor) []float32 {
	return pairs.Block(s.task, s.sample)[s.offset:][:s.cols.len()]
}

// eachStrip calls f for each off-grid point, sample and row under the point's
// bump. Strips are cut to the bump if round, and to the kept band otherwise.
func eachStrip(m *Machine, free, pairs *Points, samples int, logScale float32, round bool, f func(b *bump, s strip)) {
	b, cutoff := &m.bump, ReadCutoff
	if round {
		cutoff = writeCutoff
	}
	for task := range pairs.tasks {
		mark, l := m.scratch.Mark(), &pairs.tasks[task]
		*b = newBump(&m.scratch, l, logScale, cutoff)
		for point, x := range free.tasks[task].x {
			b.centre([]float64{x}, m.training)
			for i := b.cols.lo; i < b.cols.hi; i++ {
				lo, hi := l.shape.Span(i)
				cols := span{max(lo, i-l.keep), min(hi, i+l.keep+1)}
				if round {
					cols = span{max(lo, b.cols.lo), min(hi, b.cols.hi)}
				}
				for sample := range samples {
					f(b, strip{task, sample, point, i - b.cols.lo, cols, l.shape.Offset(i) + cols.lo - lo})
				}
			}
		}
		m.scratch.Release(mark)
	}
}

type toPairs struct{}

func (toPairs) forward(m *Machine, in []Tensor) Tensor {
	out := m.NewTensor(in[2].Points, in[0].Samples, 1)
	clear(out.Data)
	eachStrip(m, in[0].Points, out.Points, out.Samples, in[1].Data[0], true, func(b *bump, s strip) {
		value := in[0].Block(s.task, s.sample)[s.point]
		compute.AddScaled(s.cells(&out), value*b.weights[s.row], b.weights[s.cols.lo-b.cols.lo:])
	})
	return out
}

func (toPairs) backward(m *Machine, in, din []Tensor, out, dout Tensor) {
	eachStrip(m, in[0].Points, out.Points, out.Samples, in[1].Data[0], true, func(b *bump, s strip) {
		cells, first := s.cells(&dout), s.cols.lo-b.cols.lo
		weighted, sloped := compute.Dot(cells, b.weights[first:]), compute.Dot(cells, b.slopes[first:])
		din[0].Block(s.task, s.sample)[s.point] += b.weights[s.row] * weighted
		din[1].Data[0] += in[0].Block(s.task, s.sample)[s.point] * (b.slopes[s.row]*weighted + b.weights[s.row]*sloped)
	})
}

type pairRoot struct{}

// rootRow returns the strip's columns in its point's row of a root.
func rootRow(root *Tensor, b *bump, s strip) []float32 {
	return root.Block(s.task, s.sample)[s.point*b.grid.shape.Cols:][s.cols.lo:s.cols.hi]
}

func (pairRoot) forward(m *Machine, in []Tensor) Tensor {
	points := m.NewPoints()
	for task, l := range in[0].Points.tasks {
		points.add(layout{n: in[2].Points.Len(task) * l.shape.Cols})
	}
	out := m.NewTensor(points, in[0].Samples, 1)
	clear(out.Data)
	eachStrip(m, in[2].Points, in[0].Points, out.Samples, in[1].Data[0], false, func(b *bump, s strip) {
		compute.AddScaled(rootRow(&out, b, s), b.weights[s.row], s.cells(&in[0]))
	})
	return out
}

func (pairRoot) backward(m *Machine, in, din []Tensor, out, dout Tensor) {
	eachStrip(m, in[2].Points, in[0].Points, out.Samples, in[1].Data[0], false, func(b *bump, s strip) {
		dRow := rootRow(&dout, b, s)
		compute.AddScaled(s.cells(&din[0]), b.weights[s.row], dRow)
		din[1].Data[0] += b.slopes[s.row] * compute.Dot(dRow, s.cells(&in[0]))
	})
}

// NewIdentity returns the identity matrix on pairs, valid until Reset.
func (m *Machine) NewIdentity(pairs *Points) Tensor {
	t := m.NewTensor(pairs, 1, 1)
	clear(t.Data)
	for task, l := range pairs.tasks {
		cells := t.Block(task, 0)
		for i := range l.shape.Rows {
			lo, _ := l.shape.Span(i)
			cells[l.shape.Offset(i)+i-lo] = 1
		}
	}
	return t
}
