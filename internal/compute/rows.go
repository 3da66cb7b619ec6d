package compute

import "math"

// MulRows sets dst to the element-wise product of x and y. dst may be either.
func MulRows(dst, x, y Matrix[float32]) {
	if n := dst.Cols; dst.Stride == n && x.Stride == n && y.Stride == n {
		Mul(dst.Flat(), x.Flat(), y.Flat())
		return
	}
	for i := range dst.Rows {
		Mul(dst.Row(i), x.Row(i), y.Row(i))
	}
}

// AddWeightedRows adds Σ_i weights[i]·m[i] to dst.
func AddWeightedRows(dst, weights []float32, m Matrix[float32]) {
	switch {
	case m.Cols > 1:
		AddProduct(View(dst, 1, m.Cols), 1, View(weights, 1, m.Rows), m)
	case m.Stride == 1:
		dst[0] += Dot(weights, m.Data)
	default:
		var sum float32
		for i, w := range weights {
			sum += w * m.Data[i*m.Stride]
		}
		dst[0] += sum
	}
}

// AddOuter adds weights[i]·row to each row i of m.
func AddOuter(m Matrix[float32], weights, row []float32) {
	switch {
	case m.Cols > 1:
		AddProduct(m, 1, View(weights, m.Rows, 1), View(row, 1, m.Cols))
	case m.Stride == 1:
		AddScaled(m.Data[:m.Rows], row[0], weights)
	default:
		for i, w := range weights {
			m.Data[i*m.Stride] += w * row[0]
		}
	}
}

// Softmax normalises the exponentials of each row of m, which has no gaps.
func Softmax(s *Scratch, m Matrix[float32]) {
	defer s.Release(s.Mark())
	ones := s.F32.Take(m.Cols)
	for j := range ones {
		ones[j] = 1
	}
	for i := range m.Rows {
		row := m.Row(i)
		AddScaled(row, -largest(row), ones)
	}
	Exp(m.Flat())
	for i := range m.Rows {
		row := m.Row(i)
		Scale(row, 1/Dot(row, ones), row)
	}
}

// largest returns the maximum of x. It compares the bits as integers, which
// needs no branch: a float comparison would be mispredicted often.
func largest(x []float32) float32 {
	ordered := func(bits int32) int32 { return bits ^ (bits>>31)&math.MaxInt32 }
	best := int32(math.MinInt32)
	for _, v := range x {
		best = max(best, ordered(int32(math.Float32bits(v))))
	}
	return math.Float32frombits(uint32(ordered(best)))
}

// Orthogonalise pushes the singular values of m, which has no gaps, towards one,
// with five steps of the quintic Newton–Schulz iteration that Muon uses.
func Orthogonalise(m Matrix[float32]) {
	const a, b, c = 3.4445, -4.7750, 2.0315
	s := Borrow()
	defer s.Return()
	gram, polynomial, next := s.Matrix(m.Cols, m.Cols), s.Matrix(m.Cols, m.Cols), s.Matrix(m.Rows, m.Cols)
	Scale(m.Flat(), float32(1/(math.Sqrt(SumSquares(m.Flat()))+1e-20)), m.Flat())
	for range 5 {
		ProductT(gram, 1, m, m)
		multiply(polynomial, plain(gram), gram, gram, c/b, 1)
		Product(next, b, m, polynomial)
		Combine(m, a, m, 1, next)
	}
}
