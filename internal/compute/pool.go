package compute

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
