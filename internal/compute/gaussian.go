package compute

// AddGram adds root·rootᵀ to the upper triangle of dst, and to a little of the lower.
func AddGram(s *Scratch, dst, root Matrix[float64]) {
	defer s.Release(s.Mark())
	rootT := s.Matrix64(root.Cols, root.Rows)
	for i := range root.Rows {
		for j, v := range root.Row(i) {
			rootT.Data[j*root.Rows+i] = v
		}
	}
	for i, n := 0, root.Rows; i < n; i += strip {
		k := min(i+strip, n)
		AddProduct(dst.Slice(i, k, i, n), 1, root.RowRange(i, k), rootT.ColRange(i, n))
	}
}

// LogNormalGrad follows LogNormal, which left U⁻ᵀr in white. It overwrites white
// with α = Σ⁻¹r, the gradient of the log-density with respect to the mean, and
// sets the upper triangle of dCov to the one with respect to Σ, (ααᵀ − Σ⁻¹)/2.
func LogNormalGrad(s *Scratch, dCov, u Matrix[float64], white []float64) {
	defer s.Release(s.Mark())
	n := u.Rows
	BackSolve(u, View(white, n, 1))
	root := inverseRoot(s, u)
	for i := range n {
		clear(dCov.Row(i)[i/lowerStrip*lowerStrip:])
	}
	addLowerProductT(dCov, -0.5, root, root, true)
	for i := 0; i < n; i += lowerStrip {
		k := min(i+lowerStrip, n)
		AddProduct(dCov.Slice(i, k, i, n), 0.5, View(white[i:], k-i, 1), View(white[i:], 1, n-i))
	}
}

// mirror copies the upper triangle of m to the lower.
func mirror(m Matrix[float64]) {
	for i := range m.Rows {
		for j, v := range m.Row(i)[i:] {
			m.Data[(i+j)*m.Stride+i] = v
		}
	}
}

// inverseRoot returns U⁻ᵀ.
func inverseRoot(s *Scratch, u Matrix[float64]) Matrix[float64] {
	root := View(s.F64.Zeros(u.Rows*u.Rows), u.Rows, u.Rows)
	if u.Rows > 0 {
		invertRows(&u, &root, 0, u.Rows)
	}
	return root
}

// invertRows is whitenRows for a block on the diagonal of the identity.
func invertRows(u, root *Matrix[float64], lo, hi int) {
	if hi-lo == 1 {
		*root.At(lo, lo) = 1 / *u.At(lo, lo)
		return
	}
	mid := split(lo, hi)
	invertRows(u, root, lo, mid)
	invertRows(u, root, mid, hi)
	below := root.Slice(mid, hi, lo, mid)
	addLowerProductT(below, -1, u.Slice(lo, mid, mid, hi), root.Slice(lo, mid, lo, mid), false)
	Whiten(u.Slice(mid, hi, mid, hi), below)
}

// inverse returns (UᵀU)⁻¹.
func inverse(s *Scratch, u Matrix[float64]) Matrix[float64] {
	m := inverseRoot(s, u)
	BackSolve(u, m)
	return m
}
