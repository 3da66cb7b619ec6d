package series

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/process"
)

// sample returns at most n points of a set, drawn at random but in their order.
func sample(s process.Set, n int, rng *rand.Rand) process.Set {
	if s.Len() <= n {
		return s
	}
	points := make([]int, n)
	for i := range points { // One from each of n equal runs.
		from, to := i*s.Len()/n, (i+1)*s.Len()/n
		points[i] = from + rng.IntN(to-from)
	}
	return s.Pick(points)
}

// divide makes a task whose targets are the points that held chooses.
func divide(s process.Set, held func(i int) bool) process.Task {
	var context, targets []int
	for i := range s.Len() {
		if held(i) {
			targets = append(targets, i)
		} else {
			context = append(context, i)
		}
	}
	return process.Task{Context: s.Pick(context), Target: s.Pick(targets)}
}

// before returns how many points of a sorted set have a first input below x.
func before(s process.Set, x float64) int {
	dx, _ := s.Dims()
	return sort.Search(s.Len(), func(i int) bool { return s.X[i*dx] >= x })
}

// box is a range for each input.
type box [][2]float64

// cut returns the points of a sorted set that lie in the box.
func (b box) cut(s process.Set) process.Set {
	if s = s.Slice(before(s, b[0][0]), before(s, b[0][1])); len(b) == 1 {
		return s
	}
	return divide(s, func(i int) bool {
		for input, v := range s.X[i*len(b):][:len(b)] {
			if v < b[input][0] || v >= b[input][1] {
				return false
			}
		}
		return true
	}).Target
}

// cutter draws training tasks from sorted series: a window of one, divided at random, or at
// a point as for a forecast, or around a gap.
type cutter struct {
	series []process.Set
	ends   []int     // The number of points up to the end of each series.
	widths []float64 // Of a window, for each input.
	most   int       // Points in a context.
}

func newCutter(series []process.Set, widths []float64, most int) cutter {
	c, total := cutter{series: series, widths: widths, most: most}, 0
	for _, s := range series {
		total += s.Len()
		c.ends = append(c.ends, total)
	}
	return c
}

// window returns a series, and a box around one of its points.
func (c cutter) window(rng *rand.Rand) (process.Set, box) {
	row := rng.IntN(c.ends[len(c.ends)-1])
	i := sort.SearchInts(c.ends, row+1)
	s, b := c.series[i], make(box, len(c.widths))
	for input, v := range s.X[(c.ends[i]-1-row)*len(b):][:len(b)] {
		share := 0.25 + rng.Float64()/2
		b[input] = [2]float64{v - share*c.widths[input], v + (1-share)*c.widths[input]}
	}
	return s, b
}

const mostTargets = 256

// Draw implements [process.Source].
func (c cutter) Draw(rng *rand.Rand) (process.Task, error) {
	s, b := c.window(rng)
	s = sample(b.cut(s), c.most, rng)
	n, u := s.Len(), rng.Float64()
	from, to, rate := 0, n, 1.0 // The targets are a share of a run of points.
	switch kind := rng.Float64(); {
	case kind < 0.25:
		from = before(s, s.X[int(float64(n)*math.Sqrt(u))*len(b)])
	case kind < 0.35:
		from = rng.IntN(n)
		to = from + 1 + int(u*u*float64(n-from))
	case len(c.series) == 1: // Its predictions will see all of it.
		rate = 0.05 + 0.45*u*u
	default:
		rate = u
	}
	certain := from + rng.IntN(to-from)
	task := divide(s, func(i int) bool { return i == certain || i >= from && i < to && rng.Float64() < rate })
	task.Target = sample(task.Target, mostTargets, rng)
	return task, nil
}

// extent returns the least and the greatest of an input.
func extent(s process.Set, input int) (lo, hi float64) {
	dx, _ := s.Dims()
	x := column(s.X, input, dx)
	return floats.Min(x), floats.Max(x)
}

// spacing returns, for each input, the span of a typical series and the width of a grid's
// cell that suits it. For one input that is the scale at which the general model predicts
// it best, and for two the distance between points.
func spacing(ctx context.Context, general General, series []process.Set) (spans, widths []float64, err error) {
	dx, dy := series[0].Dims()
	series = slices.Clone(series)
	slices.SortStableFunc(series, func(a, b process.Set) int { return b.Len() - a.Len() })
	for input := range dx {
		var ownSpans, ownWidths []float64
		for i := 0; i <= len(series)/2; i += 1 + len(series)/10 { // A few of the longer half.
			s := series[i]
			lo, hi := extent(s, input)
			count := max(math.Sqrt(float64(s.Len())), 12)
			if dx == 1 {
				f, err := general.fit(ctx, process.Set{X: s.X, Y: column(s.Y, 0, dy)}.Observed())
				if err != nil {
					return nil, nil, err
				}
				// Fine enough for what only many series reveal, and for a window to hold every point.
				if count = max(64, float64(s.Len())/4); len(f.weights) > 0 {
					count = max(count, cells(floats.MaxIdx(f.weights)))
				}
			}
			if hi > lo {
				ownSpans, ownWidths = append(ownSpans, hi-lo), append(ownWidths, (hi-lo)/count)
			}
		}
		if len(ownSpans) == 0 {
			ownSpans, ownWidths = []float64{1}, []float64{1.0 / 16}
		}
		slices.Sort(ownSpans)
		slices.Sort(ownWidths)
		spans, widths = append(spans, ownSpans[len(ownSpans)/2]), append(widths, ownWidths[len(ownWidths)/2])
	}
	return spans, widths, nil
}
