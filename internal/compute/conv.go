package compute

// ConvShape describes a convolution of one image, channels last, with stride 1.
type ConvShape struct {
	Height, Width int // Of the input.
	In, Out       int // Channels.
	Size          int // Of the square filter.
	Padding       int // Zeros around the input: from 0 to Size/2.
}

// Result returns the height and width of the output.
func (c ConvShape) Result() (height, width int) {
	shrink := c.Size - 1 - 2*c.Padding
	return c.Height - shrink, c.Width - shrink
}

// Pitch is the distance in pixels between the rows of every buffer, the output
// included. The gap after a row is also the padding before the next.
func (c ConvShape) Pitch() int { return c.Width + c.Padding }

// Conv convolves without unfolding. In a padded buffer, one filter row's inputs are
// consecutive, so the patches are the overlapping rows of a matrix that is never
// built. Filters are (Size·Size·In) × Out. Outputs have Pitch pixels in each row, with
// zeros in the gaps.
type Conv struct {
	ConvShape
	input, gradient padded
	spare           Matrix[float32]
}

// padded is an image with zeros around it.
type padded struct {
	data                   []float32
	channels, pitch, first int // first is the pixel at which the image begins.
}

func (c ConvShape) pad(s *Scratch, height, channels, margin int) padded {
	return padded{s.F32.Zeros(((height+2*margin)*c.Pitch() + c.Size) * channels), channels, c.Pitch(), margin*c.Pitch() + margin}
}

// image views the rows of the image, each with all its pixels side by side.
func (p padded) image(height, width int) Matrix[float32] {
	return Matrix[float32]{p.data[p.first*p.channels:], height, width * p.channels, p.pitch * p.channels}
}

// patches views what row i of a filter covers at each of some pixels.
func (p padded) patches(i, pixels, size int) Matrix[float32] {
	return Matrix[float32]{p.data[i*p.pitch*p.channels:], pixels, size * p.channels, p.channels}
}

func (p padded) filter(dst, filters Matrix[float32], size int) {
	rows := size * p.channels
	Product(dst, 1, p.patches(0, dst.Rows, size), filters.RowRange(0, rows))
	for i := 1; i < size; i++ {
		AddProduct(dst, 1, p.patches(i, dst.Rows, size), filters.RowRange(i*rows, (i+1)*rows))
	}
}

// NewConv returns a convolution that lives until the scratch is released.
func NewConv(s *Scratch, shape ConvShape, backward bool) Conv {
	c := Conv{ConvShape: shape, input: shape.pad(s, shape.Height, shape.In, shape.Padding)}
	if height, _ := shape.Result(); backward {
		c.gradient, c.spare = shape.pad(s, height, shape.Out, shape.Size-1-shape.Padding), s.Matrix(shape.Height*shape.Pitch(), shape.In)
	}
	return c
}

func (c *Conv) load(x []float32) {
	Copy(c.input.image(c.Height, c.Width), View(x, c.Height, c.Width*c.In))
}

// Forward sets z, which has Pitch rows for each row of the output, to the filtered x.
func (c *Conv) Forward(z Matrix[float32], x []float32, filters Matrix[float32]) {
	height, width := c.Result()
	c.load(x)
	c.input.filter(z.RowRange(0, z.Rows-c.Pitch()+width), filters, c.Size)
	View(z.Data, height, c.Pitch()*c.Out).ColRange(width*c.Out, c.Pitch()*c.Out).Clear()
}

// Gradient returns where the caller puts the gradient of the output before
// Backward: a row for each of the output's, without the gaps.
func (c *Conv) Gradient() Matrix[float32] { return c.gradient.image(c.Result()) }

// Backward adds the gradient of the filters to dFilters. Unless dx is nil it also
// sets that, from the filters as [ConvShape.Mirror] gives them.
func (c *Conv) Backward(dx []float32, dFilters Matrix[float32], x []float32, mirrored Matrix[float32]) {
	height, width := c.Result()
	c.load(x)
	dz, rows := View(c.Gradient().Data, (height-1)*c.Pitch()+width, c.Out), c.Size*c.In
	for i := range c.Size {
		AddProductT(dFilters.RowRange(i*rows, (i+1)*rows), 1, c.input.patches(i, dz.Rows, c.Size), dz)
	}
	if dx != nil {
		c.gradient.filter(c.spare.RowRange(0, c.spare.Rows-c.Padding), mirrored, c.Size)
		Copy(View(dx, c.Height, c.Width*c.In), View(c.spare.Data, c.Height, c.Pitch()*c.In).ColRange(0, c.Width*c.In))
	}
}

// Mirror takes the filters of the adjoint convolution, (Size·Size·Out) × In.
func (c ConvShape) Mirror(s *Scratch, filters Matrix[float32]) Matrix[float32] {
	taps := c.Size * c.Size
	mirrored := s.Matrix(taps*c.Out, c.In)
	for t := range taps {
		Transpose(mirrored.RowRange((taps-1-t)*c.Out, (taps-t)*c.Out), filters.RowRange(t*c.In, (t+1)*c.In))
	}
	return mirrored
}

// Pool takes the maximum of each 2×2 block of pixels in two rows of an image. It
// selects by the sign of a difference, so the existing vector kernels serve.
type Pool struct {
	channels, pairs int
	// Each has an even number of pixels. across compares each pixel of the higher row
	// with the next, though only the even ones count.
	down, across, higher, best, spare []float32
}

// NewPool returns a pool for rows of the given width. An odd last pixel is dropped.
func NewPool(s *Scratch, width, channels int) Pool {
	n := width / 2 * 2 * channels
	return Pool{channels, width / 2, s.F32.Take(n), s.F32.Zeros(n), s.F32.Take(n), s.F32.Take(n), s.F32.Take(n)}
}

// larger sets dst to max(x, y), and gap to x − y.
func (p *Pool) larger(dst, gap, x, y []float32) {
	n := len(dst)
	Axpby(gap[:n], 1, x, -1, y)
	active.leakyGrad(dst, x[:n], gap[:n], 1, 0)
	active.leakyGrad(p.spare[:n], y[:n], gap[:n], 0, 1)
	AddScaled(dst, 1, p.spare)
}

// alternate views the even (0) or odd (1) pixels of a row.
func (p *Pool) alternate(row []float32, parity int) Matrix[float32] {
	return Matrix[float32]{row[parity*p.channels:], p.pairs, p.channels, 2 * p.channels}
}

// Forward sets dst to the pooled pixels of two rows.
func (p *Pool) Forward(dst, upper, lower []float32) {
	p.larger(p.higher, p.down, upper, lower)
	p.larger(p.best[:len(p.best)-p.channels], p.across, p.higher, p.higher[p.channels:])
	Copy(View(dst, p.pairs, p.channels), p.alternate(p.best, 0))
}

// Backward adds each element of dy to the one in dUpper or dLower that the last
// Forward chose. A tie goes to one of them.
func (p *Pool) Backward(dUpper, dLower, dy []float32) {
	dHigher, part := p.higher, p.spare
	Copy(p.alternate(p.best, 0), View(dy, p.pairs, p.channels))
	p.alternate(p.best, 1).Clear()
	active.leakyGrad(dHigher, p.best, p.across, 1, 0)
	active.leakyGrad(part, p.best, p.across, 0, 1)
	AddScaled(dHigher[p.channels:], 1, part)
	active.leakyGrad(part, dHigher, p.down, 1, 0)
	AddScaled(dUpper[:len(part)], 1, part)
	active.leakyGrad(part, dHigher, p.down, 0, 1)
	AddScaled(dLower[:len(part)], 1, part)
}
