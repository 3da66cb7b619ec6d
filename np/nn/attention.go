package nn

import (
	"math"

	"github.com/nplab/nplab/internal/compute"
)

// Mask says which keys a query may see.
type Mask int

// The masks. With the causal ones, the queries are a [Graph.Stack] of context,
// labelled targets and unlabelled targets, and the keys are its first two parts.
// The context sees itself, and a labelled target also those up to itself.
const (
	Unmasked Mask = iota
	// Causal lets unlabelled target i see the labelled ones before i.
	Causal
	// CausalPrefix lets the unlabelled targets see all the labelled ones.
	CausalPrefix
)

// visible returns how many of the first keys query i sees.
func (mask Mask) visible(queries, keys *layout, i int) int {
	context, labelled := queries.parts[0], queries.parts[1]
	switch {
	case mask == Unmasked:
	case i < context:
		return keys.parts[0]
	case i < context+labelled:
		return keys.parts[0] + i - context + 1
	case mask == Causal:
		return keys.parts[0] + i - context - labelled
	}
	return keys.n
}

// Attend returns multi-head scaled dot-product attention within each task. A
// query with no keys gets zeros. Memory grows with the keys, not with their
// product with the queries.
func (g *Graph) Attend(heads int, mask Mask, queries, keys, values *Node) *Node {
	width := g.sameWidth("attention", queries, keys, values)
	if heads < 1 || width%heads != 0 {
		return g.Failf("%d channels do not divide into %d heads", width, heads)
	}
	size := width / heads
	k := attention{mask: mask, size: size, scale: float32(1 / math.Sqrt(float64(size)))}
	return g.apply(spec{name: "attention", kernel: k, cols: width, reach: Unbounded, pointwise: 1}, queries, keys, values)
}

type attention struct {
	mask  Mask
	size  int // Channels in a head.
	scale float32
}

// tile is some queries and one head: rows [i, k) and channels [j, l).
type tile struct{ i, k, j, l int }

func (t tile) of(m matrix) matrix   { return m.Slice(t.i, t.k, t.j, t.l) }
func (t tile) head(m matrix) matrix { return m.ColRange(t.j, t.l) }

// tiles calls f with the attention weights, queries × keys, of each tile in one of
// some equal parts of the queries. A tile has at most height queries.
func (a attention) tiles(s *compute.Scratch, in []Tensor, task, sample, part, parts, height int, f func(t tile, weights matrix)) {
	q, keys := in[0].block(task, sample), in[1].block(task, sample)
	hide := func(t tile, weights matrix, value float32) {
		for i := 0; i < weights.Rows && a.mask != Unmasked; i++ {
			compute.Fill(weights.Row(i)[a.mask.visible(&in[0].Points.tasks[task], &in[1].Points.tasks[task], t.i+i):], value)
		}
	}
	if keys.Rows == 0 {
		return
	}
	keysT, buffer := s.Transposed(keys), s.Matrix(min(height, q.Rows), keys.Rows)
	for i, end := part*q.Rows/parts, (part+1)*q.Rows/parts; i < end; i += height {
		for j := 0; j < q.Cols; j += a.size {
			t := tile{i, min(i+height, end), j, j + a.size}
			weights := buffer.RowRange(0, t.k-t.i)
			compute.Product(weights, a.scale, t.of(q), keysT.RowRange(t.j, t.l))
			hide(t, weights, -1e30)
			compute.Softmax(s, weights)
			hide(t, weights, 0)
			f(t, weights)
		}
	}
}

func (a attention) forward(m *Machine, in []Tensor) Tensor {
	out := m.NewTensor(in[0].Points, widest(in...).Samples, in[0].Cols)
	clear(out.Data)
	out.each(func(task, sample int) {
		// Each part transposes the keys, so it gets twice the usual rows.
		if parts := partsFor(out.Points.Len(task)/2, 4*in[1].Points.Len(task)*out.Cols); parts > 1 {
			a.forwardInParallel(in, out, task, sample, parts)
		} else {
			a.forwardPart(&m.scratch, in, out, task, sample, 0, 1)
		}
	})
	return out
}

func (a attention) forwardInParallel(in []Tensor, out Tensor, task, sample, parts int) {
	inParallel(parts, func(s *compute.Scratch, part int) { a.forwardPart(s, in, out, task, sample, part, parts) })
}

func (a attention) forwardPart(s *compute.Scratch, in []Tensor, out Tensor, task, sample, part, parts int) {
	defer s.Release(s.Mark())
	y, v := out.block(task, sample), in[2].block(task, sample)
	height := chunkRows
	if v.Rows > 1024 { // Keep the weights in the second-level cache.
		height /= 4
	}
	a.tiles(s, in, task, sample, part, parts, height, func(t tile, weights matrix) { compute.Product(t.of(y), 1, weights, t.head(v)) })
}

func (a attention) backward(m *Machine, in, din []Tensor, out, dout Tensor) {
	out.each(func(task, sample int) {
		s := &m.scratch
		defer s.Release(s.Mark())
		q, k, y, dy := in[0].block(task, sample), in[1].block(task, sample), out.block(task, sample), dout.block(task, sample)
		dq, dk, dv := din[0].block(task, sample), din[1].block(task, sample), din[2].block(task, sample)
		vT, buffer := s.Transposed(in[2].block(task, sample)), s.Matrix(2*min(chunkRows, q.Rows), k.Rows)
		ones, sums := s.Ones(chunkRows), s.F32.Take(chunkRows)
		a.tiles(s, in, task, sample, 0, 1, chunkRows, func(t tile, weights matrix) {
			compute.AddProductT(t.head(dv), 1, weights, t.of(dy))
			dWeights, dLogits := buffer.RowRange(0, weights.Rows), buffer.RowRange(weights.Rows, 2*weights.Rows)
			compute.Product(dWeights, 1, t.of(dy), vT.RowRange(t.j, t.l))
			compute.Mul(dWeights.Flat(), dWeights.Flat(), weights.Flat())
			sums := sums[:weights.Rows] // A row's sum is dy·y, which is shorter to compute.
			compute.DotRows(sums, t.of(dy), t.of(y))
			compute.Scale(sums, -1, sums)
			compute.CombineRows(dLogits, ones, dWeights, sums, weights)
			compute.AddProduct(t.of(dq), a.scale, dLogits, t.head(k))
			compute.AddProductT(t.head(dk), a.scale, dLogits, t.of(q))
		})
	})
}
