package compute

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// MaxJoint is the side of the largest covariance matrix, which takes 800 MB.
const MaxJoint = 10_000

// Joint is a normal density at a point, with covariance K + diag(Noise), where K
// is some function of the features.
type Joint struct {
	Residual, Noise []float64
	Features        Matrix[float64] // A row for each residual, with no gaps.
}

// The methods of Joint return the log-density, or NaN if the covariance cannot be
// factorised, and overwrite Residual. With gradient set, they overwrite Residual,
// Features and Noise with the gradients for the mean, the features and the noise.

// Linear takes K = F·Fᵀ. It needs positive noise if F has fewer columns than rows.
func (j Joint) Linear(s *Scratch, gradient bool) float64 {
	defer s.Release(s.Mark())
	f := j.Features
	if f.Cols < f.Rows {
		return j.woodbury(s, gradient)
	}
	cov := View(s.F64.Zeros(f.Rows*f.Rows), f.Rows, f.Rows)
	AddGram(s, cov, f)
	logDensity := j.dense(s, cov, gradient)
	if gradient {
		dFeatures := s.Matrix64(f.Rows, f.Cols)
		Product(dFeatures, 2, cov, f)
		copy(f.Data, dFeatures.Data)
	}
	return logDensity
}

// dense takes K in the upper triangle of cov, and leaves its gradient there.
func (j Joint) dense(s *Scratch, cov Matrix[float64], gradient bool) float64 {
	u := s.Matrix64(cov.Rows, cov.Rows)
	copy(u.Data, cov.Data)
	for i, v := range j.Noise {
		*u.At(i, i) += v
	}
	if !Cholesky(u) {
		return j.fail()
	}
	logDensity := LogNormal(u, j.Residual)
	if gradient {
		LogNormalGrad(s, cov, u, j.Residual)
		mirror(cov)
		for i := range j.Noise {
			j.Noise[i] = *cov.At(i, i)
		}
	}
	return logDensity
}

func (j Joint) fail() float64 {
	for i := range j.Residual {
		j.Residual[i] = math.NaN()
	}
	return math.NaN()
}

// woodbury takes O(n·rank²) time. With D = diag(Noise), B = I + FᵀD⁻¹F and the
// posterior weights w = B⁻¹FᵀD⁻¹r, the quadratic form is eᵀD⁻¹e + wᵀw for
// e = r − F·w. Unlike the usual difference, that stays accurate as D vanishes.
func (j Joint) woodbury(s *Scratch, gradient bool) float64 {
	f, r := j.Features, View(j.Residual, j.Features.Rows, 1)
	scaled, b, w := s.Matrix64(f.Rows, f.Cols), s.Matrix64(f.Cols, f.Cols), s.Matrix64(f.Cols, 1)
	for i, noise := range j.Noise {
		floats.ScaleTo(scaled.Row(i), 1/noise, f.Row(i))
	}
	ProductT(b, 1, f, scaled)
	for k := range f.Cols {
		*b.At(k, k)++
	}
	if !Cholesky(b) {
		return j.fail()
	}
	ProductT(w, 1, scaled, r)
	Whiten(b, w)
	BackSolve(b, w)
	AddProduct(r, -1, f, w)
	var sum float64
	for k, weight := range w.Data {
		sum += 0.5*weight*weight + math.Log(*b.At(k, k))
	}
	for i, noise := range j.Noise {
		sum += 0.5*(r.Data[i]*r.Data[i]/noise+math.Log(noise)) + HalfLog2Pi
	}
	if gradient {
		Product(f, -1, scaled, inverse(s, b)) // This is −Σ⁻¹F.
		for i, noise := range j.Noise {
			alpha := r.Data[i] / noise
			r.Data[i], j.Noise[i] = alpha, 0.5*(alpha*alpha-1/noise-floats.Dot(f.Row(i), scaled.Row(i)))
			floats.AddScaled(f.Row(i), alpha, w.Data)
		}
	}
	return -sum
}

// KVV takes K_ij = v_i·v_j·exp(−‖g_i − g_j‖²/2), where row i of the features is v_i
// and then g_i.
func (j Joint) KVV(s *Scratch, gradient bool) float64 {
	defer s.Release(s.Mark())
	f, n := j.Features, j.Features.Rows
	similarity, cov := s.Matrix64(n, n), s.Matrix64(n, n)
	KVV(cov, similarity, f)
	logDensity := j.dense(s, cov, gradient)
	if gradient {
		dFeatures := View(s.F64.Zeros(n*f.Cols), n, f.Cols)
		for i := range n {
			own, d := f.Row(i), dFeatures.Row(i)
			for k := range n {
				other := f.Row(k)
				weight := 2 * *cov.At(i, k) * *similarity.At(min(i, k), max(i, k)) * other[0]
				d[0] += weight
				for c := 1; c < f.Cols; c++ {
					d[c] += weight * own[0] * (other[c] - own[c])
				}
			}
		}
		copy(f.Data, dFeatures.Data)
	}
	return logDensity
}

// KVV sets the upper triangle of cov to the K of [Joint.KVV], and that of
// similarity, which may be cov, to its exponential factor.
func KVV(cov, similarity, features Matrix[float64]) {
	for i := range features.Rows {
		own, row := features.Row(i), similarity.Row(i)[i:]
		for k := range row {
			var square float64
			for c, g := range features.Row(i + k)[1:] {
				square += (g - own[c+1]) * (g - own[c+1])
			}
			row[k] = -square / 2
		}
		Exp64(row)
		for k, e := range row {
			*cov.At(i, i+k) = own[0] * *features.At(i+k, 0) * e
		}
	}
}
