package compute

import "math"

// strip is the height of the products that update a symmetric matrix, so that
// little of its lower triangle is computed.
const strip = 48

// Cholesky overwrites the upper triangle of the symmetric matrix a with U such
// that a = UᵀU, and reports whether a was positive definite. It reads only the
// upper triangle, and leaves arbitrary values in the lower.
func Cholesky(a Matrix[float64]) bool { return a.Rows == 0 || factorRows(a, 0, a.Rows) }

// factorRows finishes rows [lo, hi), from which earlier rows have already been
// eliminated. Halving turns nearly all the work into large products.
func factorRows(a Matrix[float64], lo, hi int) bool {
	n := a.Cols
	if hi-lo == 1 {
		row := a.Row(lo)[lo:]
		if !(row[0] > 0) || math.IsInf(row[0], 1) {
			return false
		}
		scale64(row, 1/math.Sqrt(row[0]))
		return true
	}
	mid := split(lo, hi)
	if !factorRows(a, lo, mid) {
		return false
	}
	for i := mid; i < hi; i += strip {
		k := min(i+strip, hi)
		AddProductT(a.Slice(i, k, i, n), -1, a.Slice(lo, mid, i, k), a.Slice(lo, mid, i, n))
	}
	return factorRows(a, mid, hi)
}

// split returns a point near the middle of [lo, hi) that leaves whole tiles.
func split(lo, hi int) int {
	half := (hi - lo) / 2
	if half > 4 {
		half = roundUp(half, 4)
	}
	return lo + half
}

func scale64(x []float64, a float64) {
	for i := range x {
		x[i] *= a
	}
}

// Whiten overwrites b with U⁻ᵀb, for a factor U from Cholesky.
func Whiten(u, b Matrix[float64]) {
	n := u.Rows
	if n <= 1 {
		divideRow(u, b)
		return
	}
	mid := split(0, n)
	Whiten(u.Slice(0, mid, 0, mid), b.RowRange(0, mid))
	AddProductT(b.RowRange(mid, n), -1, u.Slice(0, mid, mid, n), b.RowRange(0, mid))
	Whiten(u.Slice(mid, n, mid, n), b.RowRange(mid, n))
}

// BackSolve overwrites b with U⁻¹b. After Whiten, that solves UᵀU·x = b.
func BackSolve(u, b Matrix[float64]) {
	n := u.Rows
	if n <= 1 {
		divideRow(u, b)
		return
	}
	mid := split(0, n)
	BackSolve(u.Slice(mid, n, mid, n), b.RowRange(mid, n))
	AddProduct(b.RowRange(0, mid), -1, u.Slice(0, mid, mid, n), b.RowRange(mid, n))
	BackSolve(u.Slice(0, mid, 0, mid), b.RowRange(0, mid))
}

// divideRow solves a system of one equation, or of none.
func divideRow(u, b Matrix[float64]) {
	if u.Rows == 1 {
		scale64(b.Row(0), 1/u.Data[0])
	}
}

// Colour sets dst to Uᵀz, which has covariance UᵀU when z is standard normal.
func Colour(dst []float64, u Matrix[float64], z []float64) {
	clear(dst)
	for i, weight := range z {
		tail := dst[i:]
		for j, v := range u.Row(i)[i:] {
			tail[j] += weight * v
		}
	}
}

// LogNormal returns the log-density of N(0, UᵀU) at r, and overwrites r with U⁻ᵀr.
func LogNormal(u Matrix[float64], r []float64) float64 {
	Whiten(u, View(r, len(r), 1))
	var sum float64
	for i, white := range r {
		sum -= 0.5*white*white + math.Log(u.Row(i)[i]) + HalfLog2Pi
	}
	return sum
}

// HalfLog2Pi is ½ log 2π.
const HalfLog2Pi = 0.91893853320467274178032973640562

// leastPivot is the smallest part of a variance that may remain after conditioning
// on earlier points. Less is mostly rounding error.
const leastPivot = 1e-12

// CholeskyWithJitter is Cholesky for a matrix that may be singular, as the
// covariance of close or repeated noiseless points is. When rounding error would
// decide the factor, it adds to the diagonal the least of 10⁻¹⁰, 10⁻⁹, … times the
// diagonal's mean that avoids this, and returns the amount. It gives up past 10⁻⁶
// times that mean or the given scale: the size of the terms whose difference a is.
func CholeskyWithJitter(a Matrix[float64], scale float64) (jitter float64, ok bool) {
	n, s := a.Rows, Borrow()
	defer s.Return()
	// A failed attempt is undone from a copy of the upper triangle.
	saved, mean := s.F64.Take(n * (n + 1) / 2)[:0], 0.0
	for i := range n {
		saved = append(saved, a.Row(i)[i:]...)
		mean += a.Row(i)[i] / float64(n)
	}
	most := 1e-6 * max(mean, scale, 1e-100) // The last is for a point mass.
	for ; jitter < 2*most; jitter = max(10*jitter, 1e-10*mean, 1e-10*most) {
		for i, rest := 0, saved; i < n && jitter > 0; i++ {
			rest = rest[copy(a.Row(i)[i:], rest):]
			a.Row(i)[i] += jitter
		}
		ok = Cholesky(a)
		for i, rest := 0, saved; i < n && ok; i, rest = i+1, rest[n-i:] {
			ok = a.Row(i)[i]*a.Row(i)[i] > leastPivot*rest[0]
		}
		if ok {
			break
		}
	}
	return jitter, ok
}
