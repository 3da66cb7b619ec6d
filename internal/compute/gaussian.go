package compute

import "math"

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
// sets dCov to the one with respect to Σ, which is (ααᵀ − Σ⁻¹)/2.
func LogNormalGrad(s *Scratch, dCov, u Matrix[float64], white []float64) {
	defer s.Release(s.Mark())
	n := u.Rows
	BackSolve(u, View(white, n, 1))
	inverse := View(s.F64.Zeros(n*n), n, n)
	for i := range n {
		inverse.Row(i)[i] = 1
	}
	Whiten(u, inverse)
	ProductT(dCov, -0.5, inverse, inverse)
	AddProduct(dCov, 0.5, View(white, n, 1), View(white, 1, n))
}

// LogNormalRoot returns the log-density of N(0, root·rootᵀ + diag(noise)) at r,
// or NaN if that covariance cannot be factorised. It overwrites r. With gradient
// set, it overwrites r, root and noise with the gradients with respect to the
// mean, the root and the noise.
func LogNormalRoot(s *Scratch, r []float64, root Matrix[float64], noise []float64, gradient bool) float64 {
	defer s.Release(s.Mark())
	n := len(r)
	u := View(s.F64.Zeros(n*n), n, n)
	for i, v := range noise {
		*u.At(i, i) = v
	}
	AddGram(s, u, root)
	if !Cholesky(u) {
		for i := range r {
			r[i] = math.NaN()
		}
		return math.NaN()
	}
	logDensity := LogNormal(u, r)
	if gradient {
		dCov, dRoot := s.Matrix64(n, n), s.Matrix64(n, root.Cols)
		LogNormalGrad(s, dCov, u, r)
		Product(dRoot, 2, dCov, root)
		copy(root.Data, dRoot.Data)
		for i := range noise {
			noise[i] = *dCov.At(i, i)
		}
	}
	return logDensity
}
