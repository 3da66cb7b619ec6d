package nn

import (
	"github.com/nplab/nplab/internal/compute"
)

// Separable describes a depthwise-separable convolution block on a grid: a filter
// for each channel with zeros around the grid, then a pointwise layer.
type Separable struct {
	Dim       int // 1 for signals; 2 for images and pairs.
	Size      int // The filter's odd extent along each axis.
	Filter    Init
	Pointwise Linear
	// Residual, if positive, makes the result x + Residual·block(x).
	Residual float64
}

// Separable applies a block to x.
func (g *Graph) Separable(block Separable, x *Node) *Node {
	k := separable{1, block.Size, g.slope(block.Pointwise.Activation), float32(block.Residual)}
	if block.Dim == 2 {
		k.height = block.Size
	}
	channels := Width(x)
	switch {
	case block.Dim != 1 && block.Dim != 2:
		return g.Failf("convolutions have 1 or 2 dimensions, not %d", block.Dim)
	case block.Size < 1 || block.Size%2 == 0 || block.Size > MaxWidth:
		return g.Failf("the filter size is %d; it must be odd and positive", block.Size)
	case block.Residual < 0 || block.Residual > 0 && block.Pointwise.Width != channels:
		return g.Failf("a residual block needs a positive weight and equal widths, but has %v and maps %d channels to %d",
			block.Residual, channels, block.Pointwise.Width)
	}
	depthwise, pointwise := g.In("depthwise"), g.In("pointwise")
	return g.apply(spec{name: "separable convolution", kernel: k, cols: block.Pointwise.Width, reach: block.Size / 2, setsFirst: true},
		x,
		depthwise.Param("filter", k.height*k.width, channels, block.Filter),
		depthwise.bias(Linear{Width: channels, Bias: block.Pointwise.Bias}),
		pointwise.weight(block.Pointwise, "weight", channels, channels),
		pointwise.bias(block.Pointwise))
}

// separable takes x, the filters, their bias, the pointwise weight and its bias.
// It finishes one sample of one task before the next, while that is in cache.
type separable struct {
	height, width   int
	slope, residual float32
}

func gridShape(x *Tensor, task int) compute.Band {
	l := &x.Points.tasks[task]
	if l.shape.Len() != l.n {
		panic("the points are not on a grid")
	}
	return l.shape
}

// stripElements is the size of the strips in which a large image is done: small
// enough for the second-level cache.
const stripElements = 1 << 16

func (k separable) forward(m *Machine, in []Tensor) Tensor {
	out := m.like(in[0], in[3].Cols)
	if m.training {
		out.saved = m.take(len(in[0].Data))
	}
	for task := range out.Points.tasks {
		shape := gridShape(&in[0], task)
		// Each strip packs the rows around it again, so it must be taller than the filter.
		strips := max(1, min(shape.Len()*in[0].Cols/stripElements, shape.Rows/(k.height+1))&^1)
		if m.training || strips == 1 {
			for strip := range strips {
				k.forwardStrip(&m.scratch, in, out, task, strip, strips)
			}
		} else {
			k.forwardInParallel(in, out, task, strips)
		}
	}
	return out
}

// forwardInParallel lends a lone prediction the cores that a batch would fill.
func (k separable) forwardInParallel(in []Tensor, out Tensor, task, strips int) {
	inParallel(strips, func(s *compute.Scratch, strip int) { k.forwardStrip(s, in, out, task, strip, strips) })
}

func (k separable) forwardStrip(s *compute.Scratch, in []Tensor, out Tensor, task, strip, strips int) {
	defer s.Release(s.Mark())
	shape, filtered := gridShape(&in[0], task), in[0]
	filtered.Data = out.saved
	top, bottom := strip*shape.Rows/strips, (strip+1)*shape.Rows/strips
	first, end := shape.Offset(top), shape.Offset(bottom)
	depthwise, h := compute.NewDepthwise(s, shape, top, bottom, in[0].Cols, k.height, k.width), s.Matrix(end-first, in[0].Cols)
	for sample := range out.Samples {
		image, y := in[0].block(task, sample), out.block(task, sample).RowRange(first, end)
		if out.saved != nil {
			h = filtered.block(task, sample).RowRange(first, end)
		}
		depthwise.Forward(h, image, in[1].all(), in[2].Data)
		for i := 0; i < y.Rows; i += chunkRows {
			j := min(i+chunkRows, y.Rows)
			y := y.RowRange(i, j)
			compute.Affine(y, h.RowRange(i, j), in[3].all(), in[4].Data, k.slope)
			if k.residual > 0 {
				compute.Combine(y, k.residual, y, 1, image.RowRange(first+i, first+j))
			}
		}
	}
}

func (k separable) backward(m *Machine, in, din []Tensor, out, dout Tensor) {
	s, filtered := &m.scratch, in[0]
	filtered.Data = out.saved
	grad, buffer := affineGrad{s.Transposed(in[3].all()), din[3].all(), din[4].Data}, s.F32.Take(chunkRows*out.Cols)
	mark := s.Mark()
	for task := range out.Points.tasks {
		s.Release(mark)
		shape := gridShape(&in[0], task)
		depthwise, dh := compute.NewDepthwise(s, shape, 0, shape.Rows, in[0].Cols, k.height, k.width), s.Matrix(shape.Len(), in[0].Cols)
		depthwise.PrepareBackward()
		for sample := range out.Samples {
			x, h, y, dy := in[0].block(task, sample), filtered.block(task, sample), out.block(task, sample), dout.block(task, sample)
			for i := 0; i < y.Rows; i += chunkRows {
				end := min(i+chunkRows, y.Rows)
				dz, signs, gain := compute.View(buffer, end-i, y.Cols), y.RowRange(i, end), float32(1)
				if k.residual > 0 { // The activation was not kept, but y − x has its sign.
					compute.Combine(dz, 1, signs, -1, x.RowRange(i, end))
					signs, gain = dz, k.residual
				}
				compute.LeakyGrad(dz.Data, dy.RowRange(i, end).Data, signs.Data, gain, k.slope)
				grad.add(dh.RowRange(i, end), h.RowRange(i, end), dz)
				compute.AddColumnSums(din[2].Data, 1, dh.RowRange(i, end))
			}
			if k.residual == 0 {
				dy = matrix{}
			}
			depthwise.Backward(din[0].block(task, sample), din[1].all(), dh, x, in[1].all(), dy)
		}
	}
}
