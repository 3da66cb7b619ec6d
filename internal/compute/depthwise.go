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
	shape         Band
	top, bottom   int // The rows that are computed.
	channels      int
	height, width int
	pitch         int
	origin        int // Where cell (0, 0) would lie in the buffer, in pixels.

	packed, packedGrad, row []float32
	weights, dWeights, bias []float32 // 16 channels at a time.
	offsets                 []int     // From the top-left tap, in elements; zero-padded to whole groups.
}

// NewDepthwise prepares filters of odd height and width for rows [top, bottom) of
// images of one shape. It lives until the scratch is released.
func NewDepthwise(s *Scratch, shape Band, top, bottom, channels, height, width int) Depthwise {
	up, left, taps := height/2, width/2, height*width
	d := Depthwise{shape: shape, top: top, bottom: bottom, channels: channels, height: height, width: width}
	// Within a band a tap strays from the diagonal by up + left at the most.
	d.pitch = min(shape.Cols+left, 2*shape.Half+up+left)
	margin := up*(d.pitch+1) + left
	first, _ := d.extent()
	d.origin = margin - first
	_, end := d.extent()
	size := (end + margin + tapsTile) * lanes
	d.packed, d.packedGrad, d.row = s.F32.Zeros(size), s.F32.Take(size), s.F32.Take(tapsChunk*lanes)
	d.offsets = s.Ints.Take(roundUp(taps, tapsGroup))
	d.weights, d.dWeights, d.bias = s.F32.Zeros(taps*lanes), s.F32.Take(len(d.offsets)*lanes), s.F32.Zeros(lanes)
	return d
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// position returns where a cell lies in the buffer, in pixels.
func (d *Depthwise) position(i, j int) int { return d.origin + i*d.pitch + j }

// corner is the distance from a cell back to its top-left tap.
func (d *Depthwise) corner() int { return d.height/2*d.pitch + d.width/2 }

// extent returns the positions of the first computed cell, and just past the last.
func (d *Depthwise) extent() (first, end int) {
	last := max(d.bottom-1, d.top)
	lo, _ := d.shape.Span(d.top)
	_, hi := d.shape.Span(last)
	return d.position(d.top, lo), d.position(last, hi)
}

// pixels views n packed pixels of the given channel count.
func pixels(packed []float32, n, channels int) Matrix[float32] {
	return Matrix[float32]{packed, n, channels, lanes}
}

// pack copies the rows in view of an image of up to 16 channels into a padded buffer.
func (d *Depthwise) pack(packed []float32, image Matrix[float32]) {
	top, bottom := max(d.top-d.height/2, 0), min(d.bottom+d.height/2, d.shape.Rows)
	image.checked(d.shape.Len(), image.Cols)
	for i, cell := top, d.shape.Offset(top); i < bottom && image.Rows > 0; i++ {
		lo, hi := d.shape.Span(i)
		row := image.Data[cell*image.Stride:]
		active.combine(packed[d.position(i, lo)*lanes:][:(hi-lo)*lanes], row, row, hi-lo, image.Cols, lanes, image.Stride, image.Stride, 1, 0)
		cell += hi - lo
	}
}

// filter sets dst, of up to 16 channels, to the filtered padded buffer plus extra,
// which may have no rows.
func (d *Depthwise) filter(dst Matrix[float32], packed []float32, extra Matrix[float32]) {
	cells, keep := d.shape.Offset(d.bottom)-d.shape.Offset(d.top), float32(1)
	dst.checked(cells, dst.Cols)
	if extra.Rows == 0 {
		extra, keep = Matrix[float32]{d.bias, cells, dst.Cols, 0}, 0
	}
	extra.checked(cells, dst.Cols)
	for i, cell := d.top, 0; i < d.bottom; i++ {
		lo, hi := d.shape.Span(i)
		for j := lo; j < hi; j += tapsChunk {
			n := min(tapsChunk, hi-j)
			active.taps(d.row[:roundUp(n, tapsTile)*lanes], packed[(d.position(i, j)-d.corner())*lanes:], d.weights, d.bias, d.height, d.width, d.pitch*lanes)
			active.combine(dst.Data[cell*dst.Stride:], d.row, extra.Data[cell*extra.Stride:], n, dst.Cols, dst.Stride, lanes, extra.Stride, 1, keep)
			cell += n
		}
	}
}

// Forward sets y, which has only the computed rows, to the filtered x plus bias.
func (d *Depthwise) Forward(y, x, filters Matrix[float32], bias []float32) {
	for c := 0; c < d.channels && y.Rows > 0; c += lanes {
		end := min(c+lanes, d.channels)
		Copy(pixels(d.weights, filters.Rows, end-c), filters.ColRange(c, end))
		copy(d.bias, bias[c:end])
		d.pack(d.packed, x.ColRange(c, end))
		d.filter(y.ColRange(c, end), d.packed, Matrix[float32]{})
	}
}

// PrepareBackward must be called once before Backward, which needs all the rows
// to be computed.
func (d *Depthwise) PrepareBackward() {
	clear(d.packedGrad)
	clear(d.bias)
	clear(d.offsets)
	for t := range d.height * d.width {
		d.offsets[t] = (t/d.width*d.pitch + t%d.width) * lanes
	}
}

// Backward takes dy, the gradient of Forward's y. It adds the gradient of the
// filters to dFilters, and sets dx to that of x plus extra, which may have no rows.
func (d *Depthwise) Backward(dx, dFilters, dy, x, filters, extra Matrix[float32]) {
	taps := filters.Rows
	for c := 0; c < d.channels && x.Rows > 0; c += lanes {
		end := min(c+lanes, d.channels)
		d.pack(d.packed, x.ColRange(c, end))
		d.pack(d.packedGrad, dy.ColRange(c, end))

		clear(d.dWeights)
		for p, last := d.extent(); p < last; p += tapsChunk {
			n := roundUp(min(tapsChunk, last-p), 2)
			active.tapsGrad(d.dWeights, d.packedGrad[p*lanes:][:n*lanes], d.packed[(p-d.corner())*lanes:], d.offsets)
		}
		Accumulate(dFilters.ColRange(c, end), pixels(d.dWeights, taps, end-c))

		mirrored := pixels(d.weights, taps, end-c) // The adjoint of a filter is its mirror image.
		for t := range taps {
			copy(mirrored.Row(t), filters.Data[(taps-1-t)*filters.Stride+c:])
		}
		d.filter(dx.ColRange(c, end), d.packedGrad, extra.ColRange(c, end))
	}
}
