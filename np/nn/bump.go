package nn

import (
	"math"
	"sort"

	"github.com/nplab/nplab/internal/compute"
)

// Gaussian bumps are cut off this many length scales from their centres.
const (
	// writeCutoff leaves 10⁻¹² of the peak. Data is divided by density + 10⁻⁸
	// after it is written to a grid, so its tails count that far down.
	writeCutoff = 7.5
	// ReadCutoff leaves 3·10⁻⁷ of the peak, which float32 no longer sees.
	ReadCutoff = 5.5
)

// bump holds the weights exp(−d²/2ℓ²) between one point and the cells of a grid
// that are near it: a rectangle, stored row after row.
type bump struct {
	grid          *layout
	scale, cutoff float64

	rows, cols span
	weights    []float32
	slopes     []float32 // The weights' derivatives by log ℓ.
	across     []float32 // d²/ℓ² along the grid's columns.
}

type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

// newBump returns a bump on all the axes of a grid, or on one axis of pairs.
func newBump(s *compute.Scratch, grid *layout, logScale float32, cutoff float64) bump {
	if grid.axes[1] == nil && grid.n > 0 {
		panic("the points are not on a grid")
	}
	cells := max(len(grid.axes[0]), 1) * len(grid.axes[1])
	if grid.pairs {
		cells = len(grid.axes[1])
	}
	b := bumpOn(grid, logScale, cutoff)
	b.weights, b.slopes, b.across = s.F32.Take(cells), s.F32.Take(cells), s.F32.Take(len(grid.axes[1]))
	return b
}

// bumpOn returns a bump that can be placed, but has no room for weights.
func bumpOn(grid *layout, logScale float32, cutoff float64) bump {
	return bump{grid: grid, scale: math.Exp(float64(logScale)), cutoff: cutoff}
}

func (b *bump) near(axis []float64, x float64) span {
	radius := b.cutoff * b.scale
	lo := sort.SearchFloat64s(axis, x-radius)
	return span{lo, lo + sort.SearchFloat64s(axis[lo:], x+radius)}
}

// place finds the cells that are near x.
func (b *bump) place(x []float64) {
	b.rows, b.cols = span{0, 1}, b.near(b.grid.axes[1], x[len(x)-1])
	if len(x) == 2 {
		b.rows = b.near(b.grid.axes[0], x[0])
	}
}

// centre moves the bump to x. Differences are taken in float64, so the inputs
// may lie far from the origin.
func (b *bump) centre(x []float64, withSlopes bool) {
	b.place(x)
	last, inverse := x[len(x)-1], 1/b.scale
	n := b.rows.len() * b.cols.len()
	b.weights, b.slopes, b.across = b.weights[:n], b.slopes[:n], b.across[:b.cols.len()]
	squares := b.slopes
	if len(x) == 2 {
		squares = b.across
	}
	for j, cell := range b.grid.axes[1][b.cols.lo:b.cols.hi] {
		u := (cell - last) * inverse
		squares[j] = float32(u * u)
	}
	for i := 0; len(x) == 2 && i < b.rows.len(); i++ {
		u := (b.grid.axes[0][b.rows.lo+i] - x[0]) * inverse
		for j, square := range squares {
			b.slopes[i*len(squares)+j] = square + float32(u*u)
		}
	}
	compute.Scale(b.weights, -0.5, b.slopes)
	compute.Exp(b.weights)
	if withSlopes {
		compute.Mul(b.slopes, b.slopes, b.weights)
	}
}

// under returns row i of the bump: its part of w, and the rows of cells beneath.
func (b *bump) under(i int, w []float32, cells matrix) ([]float32, matrix) {
	n, first := b.cols.len(), (b.rows.lo+i)*b.grid.shape.Cols+b.cols.lo
	return w[i*n : (i+1)*n], cells.RowRange(first, first+n)
}

// read adds to dst the sum of the cells, weighted by w: the weights or the slopes.
func (b *bump) read(dst, w []float32, cells matrix) {
	for i := range b.rows.len() {
		w, cells := b.under(i, w, cells)
		compute.AddWeightedRows(dst, w, cells)
	}
}

// write adds the weighted value to the cells. It is the adjoint of read.
func (b *bump) write(cells matrix, value []float32) {
	for i := range b.rows.len() {
		w, cells := b.under(i, b.weights, cells)
		compute.AddOuter(cells, w, value)
	}
}
