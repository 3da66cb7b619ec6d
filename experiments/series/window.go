package series

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat"

	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

// The general model's network sees a series through windows. Lengths are in cells of
// its grid, and training and prediction cut windows with the same code.
const (
	cellsPerUnit = 32    // Of the network's input.
	halfWindow   = 127.5 // Off the lattice, so that rounding never adds a cell.
	// stride is the distance between windows, the distance from its anchor at which a
	// window stops answering, and how far one extends past the end of the series.
	stride = 64
)

// window is a stretch of a series, with the scaling that brings it to the network.
type window struct {
	lo, hi float64
	np.Scaling
}

// windowAt returns the window that answers around an anchor, for a series that runs
// from 0 to span. Near an end it moves inwards, to see more of the data.
func windowAt(anchor, span float64) window {
	inset := min(stride, span/2)
	centre := min(max(anchor, inset), span-inset)
	return window{
		max(centre-halfWindow, 0.5-stride), min(centre+halfWindow, span+stride-0.5),
		np.Scaling{X: np.Units{{Centre: centre, Scale: cellsPerUnit}}},
	}
}

// cut returns the points of a sorted set that lie in the window.
func (w window) cut(s process.Set) process.Set {
	return s.Slice(sort.SearchFloat64s(s.X, w.lo), sort.SearchFloat64s(s.X, w.hi))
}

// leastSpread, times the deviation of the whole series, bounds that of a window from
// below: a flat stretch is no proof that the series stays flat.
const leastSpread = 0.01

// standardise fits the window's output scaling to its points. The whole series has
// unit deviation.
func (w *window) standardise(y []float64) {
	mean, variance := stat.PopMeanVariance(y, nil)
	w.Y = np.Units{{Centre: mean, Scale: math.Sqrt(max(variance, 0) + leastSpread*leastSpread)}}
}

func (w window) apply(s process.Set) process.Set {
	return process.Set{X: w.X.Apply(s.X), Y: w.Y.Apply(s.Y)}
}

// eachCell calls f with the range of points in each occupied cell of sorted inputs.
func eachCell(x []float64, f func(i, j int)) {
	const offset = 0.382 // Keeps round inputs off the borders.
	for i := 0; i < len(x); {
		j, end := i+1, math.Floor(x[i]+offset)+1-offset
		for j < len(x) && x[j] < end {
			j++
		}
		f(i, j)
		i = j
	}
}

// thin bounds the sorted points of a window, to about a thousand. A crowded cell keeps a few of its
// points, moved so that they have the means and the variance of them all.
func thin(s process.Set) process.Set {
	occupied := 0
	eachCell(s.X, func(_, _ int) { occupied++ })
	most := min(max(768/max(occupied, 1), 4), 64)
	kept := process.Set{X: make([]float64, 0, min(s.Len(), most*occupied)), Y: make([]float64, 0, min(s.Len(), most*occupied))}
	eachCell(s.X, func(i, j int) {
		if j-i <= most {
			kept.X, kept.Y = append(kept.X, s.X[i:j]...), append(kept.Y, s.Y[i:j]...)
			return
		}
		for k := range most {
			pick := i + (2*k+1)*(j-i)/(2*most)
			kept.X, kept.Y = append(kept.X, s.X[pick]), append(kept.Y, s.Y[pick])
		}
		x, y := kept.X[kept.Len()-most:], kept.Y[kept.Len()-most:]
		shift := stat.Mean(s.X[i:j], nil) - stat.Mean(x, nil)
		mean, sd := stat.PopMeanStdDev(s.Y[i:j], nil)
		own, ownSD := stat.PopMeanStdDev(y, nil)
		for k := range most {
			x[k] = min(max(x[k]+shift, s.X[i]), s.X[j-1])
			z := float64(k%2*2 - 1) // If the picks are all alike.
			if ownSD > 1e-6*sd {
				z = (y[k] - own) / ownSD
			}
			if y[k] = mean; sd > 0 {
				y[k] += sd * z
			}
		}
	})
	return kept
}
