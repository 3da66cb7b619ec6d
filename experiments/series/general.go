package series

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"

	"gonum.org/v1/gonum/stat"

	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

// General predicts a series of one input and one output, of any length and in any
// units, with a network that was trained on [Prior].
//
// The network sees windows of 255 cells, each standardised by its own points. The width
// of a cell is one of a ladder of scales, and those that best predict held-out points of
// the context are mixed. Where a scale has no data in view a coarser one takes over,
// and past the coarsest the variance grows with the distance.
type General struct{ Network *np.Model }

// Predict implements [process.Predictor]. The prediction's values are independent, but
// its samples are rolled out autoregressively, and so are coherent.
func (g General) Predict(ctx context.Context, observed process.Set, x []float64) (process.Prediction, error) {
	if dx, dy := observed.Dims(); dx != 1 || dy != 1 {
		return process.Prediction{}, fmt.Errorf("the general model takes one input and one output, not %d and %d", dx, dy)
	}
	if err := cmp.Or(observed.Check(), process.CheckInputs(x, 1)); err != nil {
		return process.Prediction{}, err
	}
	f, err := g.fit(ctx, observed.Observed())
	if err != nil {
		return process.Prediction{}, err
	}
	near, drift := f.reach(x)
	p, err := f.Predict(ctx, process.Set{}, near)
	if err != nil {
		return p, err
	}
	d := rolledOut{process.Independent{Means: f.Y.Restore(p.Mean()), NoiseVariance: p.Variance()}, ctx, f, near, drift}
	for i, v := range d.NoiseVariance {
		d.NoiseVariance[i] = min((v+drift[i]*drift[i])*f.Y[0].Scale*f.Y[0].Scale, math.MaxFloat64)
	}
	return process.Prediction{Distribution: d, Context: observed, X: x}, nil
}

// fitted is a series in standard units, with the scales that suit it.
type fitted struct {
	np.Scaling // To x in [0, 1], and y of zero mean and unit deviation.

	network process.Predictor
	data    process.Set // Sorted.
	slope   float64     // Of its least-squares line.
	// weights has one for each rung of the ladder, from the coarsest. It is empty if x
	// or y does not vary, and then there is nothing for the network to see.
	weights []float64
	gain    float64  // Of the network's variances.
	views   sync.Map // From a place to its view, for roll-outs.
}

// cells returns how many cells the series spans on a rung of the ladder. The
// fraction keeps evenly spaced inputs off the borders of cells and windows.
func cells(rung int) float64 { return math.Ldexp(16.1803, rung) }

func (g General) fit(ctx context.Context, observed process.Set) (*fitted, error) {
	f := &fitted{Scaling: np.Standardise(observed), network: g.Network.With(np.Options{TrainingGrid: true}), gain: 1}
	data, n := sorted(observed), observed.Len()
	varies := n > 0 && data.X[n-1] > data.X[0]
	if varies {
		f.X[0] = np.Unit{Centre: data.X[0], Scale: data.X[n-1] - data.X[0]}
	}
	if math.IsInf(f.X[0].Scale, 0) || !(f.Y[0].Scale < 1e150 && f.Y[0].Scale > 1e-150) {
		return nil, fmt.Errorf("x spans %g and y varies by %g, past what can be squared; change their units", f.X[0].Scale, f.Y[0].Scale)
	}
	f.data = process.Set{X: f.X.Apply(data.X), Y: f.Y.Apply(data.Y)}
	if !varies || stat.PopVariance(f.data.Y, nil) < 0.5 {
		return f, nil
	}
	_, f.slope = stat.LinearRegression(f.data.X, f.data.Y, nil, false)
	return f, f.chooseScales(ctx)
}

// sorted returns a copy of a set of one input and one output, in order of x and then y.
func sorted(s process.Set) process.Set {
	points := make([][2]float64, s.Len())
	for i := range points {
		points[i] = [2]float64{s.X[i], s.Y[i]}
	}
	slices.SortFunc(points, func(a, b [2]float64) int {
		if a[0] != b[0] {
			return cmp.Compare(a[0], b[0])
		}
		return cmp.Compare(a[1], b[1])
	})
	s = process.Set{X: make([]float64, len(points)), Y: make([]float64, len(points))}
	for i, p := range points {
		s.X[i], s.Y[i] = p[0], p[1]
	}
	return s
}

// farthest is how many spans past an end of the series the network is asked.
const farthest = 2

// A few points can miss a sharp turn altogether, most of all just past an end. These
// variances, over n³ everywhere and over n² past an end, allow for that. They were chosen
// on synthetic series of 3 to 18 points.
const doubtAmong, doubtBeyond = 2, 30

// reach returns, for inputs in the user's units, the nearest that the network is asked
// at, and the deviation of what the series may do beside what that says: turn at its
// end and, from there on, wander by its own deviation in each span and continue its trend.
func (f *fitted) reach(x []float64) (near, drift []float64) {
	near, drift = f.X.Apply(x), make([]float64, len(x))
	for i, u := range near {
		near[i] = min(max(u, -farthest), 1+farthest)
		if len(f.weights) == 0 {
			near[i] = min(max(u, 0), 1)
		}
		if n := float64(f.data.Len()); n > 0 {
			past, turn := min(math.Abs(u-near[i]), 1e100), doubtBeyond*min(math.Sqrt(n*max(-u, u-1, 0)), 1)/(n*n)
			drift[i] = math.Sqrt(turn + past + 2*past*past*f.slope*f.slope)
		}
	}
	return near, drift
}

// trust returns how much of its weight a rung keeps at x: all if a handful of points are
// well within its windows, and none if they are out of view.
func (f *fitted) trust(rung int, x float64) float64 {
	if rung == 0 {
		return 1
	}
	all := f.data.X
	right := sort.SearchFloat64s(all, x)
	left, distance := right-1, 0.0
	for range min(6, len(all)) {
		if right == len(all) || left >= 0 && x-all[left] < all[right]-x {
			distance, left = x-all[left], left-1
		} else {
			distance, right = all[right]-x, right+1
		}
	}
	return min(max((stride-4-distance*cells(rung))/20, 0), 1)
}

// place names a window by its rung and anchor.
type place struct {
	rung   int
	anchor float64
}

// query is what one window is asked: some of the inputs, each with a weight.
type query struct {
	place
	inputs         []int
	weights        []float64
	mean, variance []float64 // The answers.
}

// queries collects the inputs that each window is asked for.
type queries struct {
	list  []*query
	index map[place]*query
}

func (qs *queries) add(at place, input int, weight float64) {
	if weight == 0 {
		return
	}
	// Anchors past an end share a window.
	at.anchor = windowAt(at.anchor, cells(at.rung)).X[0].Centre
	q := qs.index[at]
	if q == nil {
		q = &query{place: at}
		qs.index[at], qs.list = q, append(qs.list, q)
	}
	q.inputs, q.weights = append(q.inputs, input), append(q.weights, weight)
}

// view returns the points of a sorted set that a window sees, with x in cells.
func (p place) view(s process.Set) process.Set {
	w, scale := windowAt(p.anchor, cells(p.rung)), np.Units{{Scale: 1 / cells(p.rung)}}
	s = window{lo: w.lo * scale[0].Scale, hi: w.hi * scale[0].Scale}.cut(s)
	return thin(process.Set{X: scale.Apply(s.X), Y: s.Y})
}

// answer runs the network on a window's view, at the query's share of the inputs x.
func (q *query) answer(ctx context.Context, network process.Predictor, view process.Set, x []float64) error {
	w := windowAt(q.anchor, cells(q.rung))
	w.standardise(view.Y)
	at := []float64{w.lo, w.hi} // With these the grid is the same whatever else is asked.
	for _, i := range q.inputs {
		at = append(at, x[i]*cells(q.rung))
	}
	p, err := network.Predict(ctx, w.apply(view), w.X.Apply(at))
	if err != nil {
		return err
	}
	q.mean, q.variance = w.Y.Restore(p.Mean()[2:]), p.Variance()[2:]
	for i := range q.variance {
		q.variance[i] *= w.Y[0].Scale * w.Y[0].Scale
	}
	return nil
}

// blend holds the moments of a mixture of normals.
type blend struct{ weight, mean, squares float64 }

func (b *blend) add(weight, mean, variance float64) {
	b.weight += weight
	step := mean - b.mean
	b.mean += step * weight / b.weight
	b.squares += weight * (variance + step*(mean-b.mean))
}

func (b blend) variance() float64 { return b.squares / b.weight }

// Predict implements [process.Predictor] in standard units, for the series together with
// some more points. Those change neither the scales nor the windows.
func (f *fitted) Predict(ctx context.Context, more process.Set, x []float64) (process.Prediction, error) {
	d := process.Independent{Means: make([]float64, len(x)), NoiseVariance: make([]float64, len(x))}
	prediction := process.Prediction{Distribution: d, Context: more, X: x}
	if len(f.weights) == 0 {
		n := float64(max(f.data.Len(), 1))
		for i := range x {
			d.NoiseVariance[i] = 1 / n // That of a constant, which its spread cannot tell.
			if n > 1 && f.data.Y[0] != f.data.Y[f.data.Len()-1] {
				d.NoiseVariance[i] = (n + 1) / (n - 1)
			}
		}
		return prediction, nil
	}
	qs := queries{index: map[place]*query{}}
	for i, u := range x {
		for rung, owed := len(f.weights)-1, 0.0; rung >= 0; rung-- {
			if owed += f.weights[rung]; owed == 0 {
				continue
			}
			weight := owed * f.trust(rung, u)
			owed -= weight
			before := math.Floor(u * cells(rung) / stride)
			after := u*cells(rung)/stride - before
			if more.Len() > 0 { // A roll-out needs no smooth seams.
				after = math.Round(after)
			}
			qs.add(place{rung, before * stride}, i, weight*(1-after))
			qs.add(place{rung, (before + 1) * stride}, i, weight*after)
		}
	}
	more = sorted(more)
	err := parallel.For(len(qs.list), func(i int) error {
		q := qs.list[i]
		if more.Len() == 0 {
			return q.answer(ctx, f.network, q.view(f.data), x)
		}
		view, known := f.views.Load(q.place)
		if !known {
			view, _ = f.views.LoadOrStore(q.place, q.view(f.data))
		}
		return q.answer(ctx, f.network, view.(process.Set).Union(q.view(more)), x)
	})
	if err != nil {
		return process.Prediction{}, err
	}
	blends := make([]blend, len(x))
	for _, q := range qs.list {
		for j, i := range q.inputs {
			blends[i].add(q.weights[j], q.mean[j], f.gain*q.variance[j])
		}
	}
	for i, b := range blends {
		d.Means[i], d.NoiseVariance[i] = b.mean, b.variance()+doubtAmong/math.Pow(float64(f.data.Len()), 3)
	}
	return prediction, nil
}

// rollOutSteps bounds the targets of a sample that are drawn one by one.
const rollOutSteps = 256

// rolledOut is a prediction of the general model.
type rolledOut struct {
	process.Independent
	ctx         context.Context
	fitted      *fitted
	near, drift []float64
}

// Sample implements [process.Distribution].
func (d rolledOut) Sample(rng *rand.Rand) ([]float64, error) {
	y, _, err := process.Autoregressive{Predictor: d.fitted, MaxSteps: rollOutSteps}.Sample(d.ctx, process.Set{}, d.near, rng)
	before, after := rng.NormFloat64(), rng.NormFloat64()
	for i := range y {
		if d.near[i] > 0 {
			y[i] += after * d.drift[i]
		} else {
			y[i] += before * d.drift[i]
		}
	}
	return d.fitted.Y.Restore(y), err
}
