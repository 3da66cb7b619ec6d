package compute

const (
	lanes     = 16  // Channels in a packed pixel: one cache line.
	tapsTile  = 8   // Pixels that the taps kernel computes at a time.
	tapsGroup = 4   // Taps that the tapsGrad kernel takes at a time.
	tapsChunk = 128 // Pixels over which tapsGrad's operands stay in the first-level cache.
)

// Depthwise filters every channel of an image on its own, with zeros around the
// image. Images are cells × channels and filters taps × channels.
//
// It copies 16 channels at a time into a padded buffer whose rows are pitch
// pixels apart. There a 2-D filter, even on a band, is a 1-D filter with gaps.
type Depthwise struct {
	shape    Band
	channels int
	taps     int
	pitch    int
	origin   int   // The padded position of cell (0, 0), in pixels.
	offsets  []int // From the top-left tap, in elements; zero-padded to whole groups.

	packed, packedGrad, row []float32
	weights, dWeights, bias []float32 // 16 channels at a time.
}

// NewDepthwise prepares filters of odd height and width for images of one
// shape. It lives until the scratch is released.
func NewDepthwise(s *Scratch, shape Band, channels, height, width int) Depthwise {
	up, left := height/2, width/2
	d := Depthwise{shape: shape, channels: channels, taps: height * width}
	// Within a band a tap strays from the diagonal by up + left at the most.
	d.pitch = min(shape.Cols+left, 2*shape.Half+up+left)
	d.origin = up*d.pitch + left
	d.offsets = s.Ints.Zeros(roundUp(d.taps, tapsGroup))
	for t := range d.taps {
		d.offsets[t] = (t/width*d.pitch + t%width) * lanes
	}
	size := (d.extent() + 2*d.origin + tapsTile) * lanes
	d.packed = s.F32.Zeros(size)
	d.packedGrad = s.F32.Take(size)
	d.row = s.F32.Take(tapsChunk * lanes)
	d.weights, d.dWeights, d.bias = s.F32.Zeros(d.taps*lanes), s.F32.Take(len(d.offsets)*lanes), s.F32.Zeros(lanes)
	return d
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// extent is the distance in pixels from the first cell to just past the last.
func (d *Depthwise) extent() int { return max(d.shape.Rows-1, 0)*d.pitch + d.shape.Cols }

// pixels views n packed pixels of the given channel count.
func pixels(packed []float32, n, channels int) Matrix[float32] {
	return Matrix[float32]{packed, n, channels, lanes}
}

// pack copies up to 16 channels of an image into a padded buffer.
func (d *Depthwise) pack(packed []float32, image Matrix[float32]) {
	for i, cell := 0, 0; i < d.shape.Rows; i++ {
		lo, hi := d.shape.Span(i)
		Copy(pixels(packed[(d.origin+i*d.pitch+lo)*lanes:], hi-lo, image.Cols), image.RowRange(cell, cell+hi-lo))
		cell += hi - lo
	}
}

// filter sets dst, of up to 16 channels, to the filtered padded buffer plus extra,
// which may have no rows.
func (d *Depthwise) filter(dst Matrix[float32], packed []float32, extra Matrix[float32]) {
	for i, cell := 0, 0; i < d.shape.Rows; i++ {
		lo, hi := d.shape.Span(i)
		for j := lo; j < hi; j += tapsChunk {
			n := min(tapsChunk, hi-j)
			active.taps(d.row[:roundUp(n, tapsTile)*lanes], packed[(i*d.pitch+j)*lanes:], d.weights, d.bias, d.offsets[:d.taps])
			row := pixels(d.row, n, dst.Cols)
			if extra.Rows == 0 {
				Copy(dst.RowRange(cell, cell+n), row)
			} else {
				Combine(dst.RowRange(cell, cell+n), 1, row, 1, extra.RowRange(cell, cell+n))
			}
			cell += n
		}
	}
}

// Forward sets y to the filtered x plus bias.
func (d *Depthwise) Forward(y, x, filters Matrix[float32], bias []float32) {
	for c := 0; c < d.channels; c += lanes {
		end := min(c+lanes, d.channels)
		Copy(pixels(d.weights, d.taps, end-c), filters.ColRange(c, end))
		copy(d.bias, bias[c:end])
		d.pack(d.packed, x.ColRange(c, end))
		d.filter(y.ColRange(c, end), d.packed, Matrix[float32]{})
	}
}

// PrepareBackward must be called once before Backward.
func (d *Depthwise) PrepareBackward() {
	clear(d.packedGrad)
	clear(d.bias)
}

// Backward takes dy, the gradient of Forward's y. It adds the gradient of the
// filters to dFilters, and sets dx to that of x plus extra, which may have no rows.
func (d *Depthwise) Backward(dx, dFilters, dy, x, filters, extra Matrix[float32]) {
	for c := 0; c < d.channels; c += lanes {
		end := min(c+lanes, d.channels)
		d.pack(d.packed, x.ColRange(c, end))
		d.pack(d.packedGrad, dy.ColRange(c, end))

		clear(d.dWeights)
		for p, extent := 0, d.extent(); p < extent; p += tapsChunk {
			n := roundUp(min(tapsChunk, extent-p), 2)
			active.tapsGrad(d.dWeights, d.packedGrad[(d.origin+p)*lanes:][:n*lanes], d.packed[p*lanes:], d.offsets)
		}
		Accumulate(dFilters.ColRange(c, end), pixels(d.dWeights, d.taps, end-c))

		for t := range d.taps { // The adjoint of a filter is its mirror image.
			copy(d.weights[t*lanes:], filters.Row(d.taps - 1 - t)[c:end])
		}
		d.filter(dx.ColRange(c, end), d.packedGrad, extra.ColRange(c, end))
	}
}
