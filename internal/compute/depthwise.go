package compute

const (
	lanes     = 16  // Channels in a packed pixel: one cache line.
	tapsGroup = 4   // Taps that the tapsGrad kernel takes at a time.
	tapsChunk = 128 // Cells over which a filter's operands stay in the first-level cache.
)

// Depthwise filters every channel of an image on its own, with zeros around the
// image. Images are cells × channels and filters taps × channels, without gaps.
type Depthwise struct {
	Shape         Band
	Height, Width int // Of the filters. Both are odd.
}

// Forward sets y to the filtered x plus bias, at the cells from first on.
func (d Depthwise) Forward(s *Scratch, y Matrix[float32], first int, x, filters Matrix[float32], bias []float32) {
	if y.Rows == 0 {
		return
	}
	defer s.Release(s.Mark())
	channels, cells, buffer := y.Cols, d.Shape.Len(), s.Ints.Take(3*d.Height)
	dst, src, weights := y.whole(y.Rows, channels), x.whole(cells, channels), filters.whole(d.Height*d.Width, channels)
	if first < 0 || first+y.Rows > cells {
		panic(errShape)
	}
	for i, cell := d.Shape.RowOf(first), first; len(dst) > 0; {
		lo, hi := d.Shape.Span(i)
		j, top := lo+cell-d.Shape.Offset(i), i-d.Height/2
		n, rows := min(hi-j, len(dst)/channels, tapsChunk), buffer[:0]
		for r, start := max(top, 0), d.Shape.Offset(max(top, 0)); r < min(top+d.Height, d.Shape.Rows); r++ {
			lo, hi := d.Shape.Span(r)
			rows = append(rows, start*channels, (hi-lo)*channels, (j-d.Width/2-lo)*channels)
			start += hi - lo
		}
		active.taps(dst, src, weights[max(-top, 0)*d.Width*channels:], bias[:channels], rows, n, channels, d.Width)
		if dst, cell = dst[n*channels:], cell+n; j+n == hi {
			i++
		}
	}
}

// Backward takes dy, the gradient of Forward's y at all the cells. It sets dx to the
// gradient of x, and adds that of the filters to dFilters.
func (d Depthwise) Backward(s *Scratch, dx, dFilters, dy, x, filters Matrix[float32]) {
	if x.Rows == 0 {
		return
	}
	defer s.Release(s.Mark())
	mirrored := s.Matrix(filters.Rows, filters.Cols) // The adjoint of a filter is its mirror image.
	for t := range filters.Rows {
		copy(mirrored.Row(t), filters.Row(filters.Rows-1-t))
	}
	d.Forward(s, dx, 0, dy, mirrored, s.F32.Zeros(x.Cols))
	d.addFilterGradient(s, dFilters, dy, x)
}

// addFilterGradient copies 16 channels at a time into padded buffers whose rows are
// pitch pixels apart. There a 2-D filter, even on a band, is a 1-D filter with gaps.
func (d Depthwise) addFilterGradient(s *Scratch, dFilters, dy, x Matrix[float32]) {
	up, left, taps := d.Height/2, d.Width/2, d.Height*d.Width
	// Within a band a tap strays from the diagonal by up + left at the most.
	pitch := min(d.Shape.Cols+left, 2*d.Shape.Half+up+left)
	_, hi := d.Shape.Span(d.Shape.Rows - 1)
	margin, extent := up*(pitch+1)+left, (d.Shape.Rows-1)*pitch+hi
	packed, packedGrad := s.F32.Zeros((extent+2*margin+1)*lanes), s.F32.Zeros((extent+1)*lanes)
	offsets := s.Ints.Zeros(roundUp(taps, tapsGroup))
	for t := range taps {
		offsets[t] = (margin + (t/d.Width-up)*pitch + t%d.Width - left) * lanes
	}
	dWeights := s.F32.Take(len(offsets) * lanes)
	for c := 0; c < x.Cols; c += lanes {
		end := min(c+lanes, x.Cols)
		d.pack(packed[margin*lanes:], pitch, x.ColRange(c, end))
		d.pack(packedGrad, pitch, dy.ColRange(c, end))
		clear(dWeights)
		for p := 0; p < extent; p += tapsChunk {
			active.tapsGrad(dWeights, packedGrad[p*lanes:][:roundUp(min(tapsChunk, extent-p), 2)*lanes], packed[p*lanes:], offsets)
		}
		Accumulate(dFilters.ColRange(c, end), Matrix[float32]{dWeights, taps, end - c, lanes})
	}
}

// pack copies an image of up to 16 channels into a padded buffer.
func (d Depthwise) pack(packed []float32, pitch int, image Matrix[float32]) {
	image.checked(d.Shape.Len(), image.Cols)
	for i, cell := 0, 0; i < d.Shape.Rows; i++ {
		lo, hi := d.Shape.Span(i)
		row := image.Data[cell*image.Stride:]
		active.combine(packed[(i*pitch+lo)*lanes:][:(hi-lo)*lanes], row, row, hi-lo, image.Cols, lanes, image.Stride, image.Stride, 1, 0)
		cell += hi - lo
	}
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
