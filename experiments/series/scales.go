package series

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/internal/seed"
)

// rungs returns the length of the ladder. On its last rung neighbouring inputs are
// typically 3 to 6 cells apart.
func rungs(x []float64) int {
	var gaps []float64
	for i := 1; i < len(x); i += 1 + len(x)/4096 {
		// The next larger input, since repeats say nothing of the spacing.
		if next, _ := slices.BinarySearch(x, x[i-1]+1e-12); next < len(x) {
			gaps = append(gaps, x[next]-x[i-1])
		}
	}
	slices.Sort(gaps)
	return 1 + min(max(int(math.Log2(6/cells(0)/gaps[len(gaps)/2])), 0), 30)
}

// heldOut returns the folds by which scales are chosen, as ascending indices. A fold has
// one of every six neighbouring points. A long series has fewer folds, and a very long one
// a single fold in evenly spread runs, so that few windows need to be computed.
func heldOut(n int) [][]int {
	const block, run = 6, 32
	wanted, blocks := min(max(n/16, 640), 4096), (n+block-1)/block
	folds, rng := make([][]int, min((wanted+blocks-1)/blocks, block, n)), seed.Rand(seed.Key("scales"))
	for b := range min(blocks, wanted) {
		if blocks > wanted {
			b += b / run * (blocks - wanted) / ((wanted - 1) / run)
		}
		for fold, i := range rng.Perm(min(block, n-b*block)) {
			if fold < len(folds) {
				folds[fold] = append(folds[fold], b*block+i)
			}
		}
	}
	return folds
}

// validate returns what each rung predicts for held-out points, and their values.
func (f *fitted) validate(ctx context.Context, rungs int) (predicted [][]blend, y []float64, err error) {
	predicted = make([][]blend, rungs)
	for _, fold := range heldOut(f.data.Len()) {
		task, qs := divide(f.data, func(i int) bool { _, held := slices.BinarySearch(fold, i); return held }), queries{index: map[place]*query{}}
		rest, held := task.Context, task.Target
		for rung := range predicted {
			predicted[rung] = append(predicted[rung], make([]blend, len(fold))...)
			for i, x := range held.X { // Every other window is enough here.
				qs.add(place{rung, math.Round(x*cells(rung)/(2*stride)) * 2 * stride}, i, f.trust(rung, x))
			}
		}
		if err := parallel.For(len(qs.list), func(i int) error {
			return qs.list[i].answer(ctx, f.network, qs.list[i].view(rest), held.X)
		}); err != nil {
			return nil, nil, err
		}
		for _, q := range qs.list {
			for j, i := range q.inputs {
				predicted[q.rung][len(y)+i].add(q.weights[j], q.mean[j], q.variance[j])
			}
		}
		y = append(y, held.Y...)
	}
	for rung := 1; rung < rungs; rung++ {
		for i, coarser := range predicted[rung-1] {
			b := &predicted[rung][i]
			b.add(1-b.weight, coarser.mean, coarser.variance())
		}
	}
	return predicted, y, nil
}

// These were chosen on synthetic series.
const (
	// A rung's weight falls by a factor e for each shortfall of so many standard errors,
	// or of mostTolerance/√n nats a point if that is less.
	tolerance, mostTolerance = 1.5, 0.6
	// leastWeight is taken off every rung's, so that few have to be computed.
	leastWeight = 0.15
	// The variances' factor starts as if gainPoints had been predicted as well as they should be.
	gainPoints, leastGain, mostGain = 30.0, 0.8, 4
)

// chooseScales weighs the rungs by their likelihood on held-out points, and then matches
// the variances to the errors that their mixture makes there.
func (f *fitted) chooseScales(ctx context.Context) error {
	if f.weights = []float64{1}; f.data.Len() < 4 {
		return nil
	}
	predicted, y, err := f.validate(ctx, rungs(f.data.X))
	if err != nil {
		return err
	}
	// Past five deviations an error counts only by its logarithm, so no outlier decides.
	misfit := func(b blend, y float64) float64 {
		z2 := (y - b.mean) * (y - b.mean) / b.variance()
		return min(z2, 25) * (1 + math.Log(max(z2/25, 1)))
	}
	n, scores, totals := float64(len(y)), make([][]float64, len(predicted)), make([]float64, len(predicted))
	for rung := range scores {
		for i, b := range predicted[rung] {
			scores[rung] = append(scores[rung], -(misfit(b, y[i])+math.Log(b.variance()))/2)
		}
		totals[rung] = floats.Sum(scores[rung])
	}
	// Near ties are mixed, which beats either.
	f.weights = make([]float64, len(scores))
	best, differences := scores[floats.MaxIdx(totals)], make([]float64, len(y))
	for rung := range scores {
		mean, sd := stat.MeanStdDev(floats.SubTo(differences, scores[rung], best), nil)
		f.weights[rung] = max(math.Exp(mean*math.Sqrt(n)/min(tolerance*sd+1e-6, mostTolerance))-leastWeight, 0)
	}
	floats.Scale(1/floats.Sum(f.weights), f.weights)
	total := gainPoints
	for i := range y {
		var mixed blend
		for rung, weight := range f.weights {
			if weight > 0 {
				mixed.add(weight, predicted[rung][i].mean, predicted[rung][i].variance())
			}
		}
		total += misfit(mixed, y[i])
	}
	f.gain = min(max(total/(n+gainPoints), leastGain), mostGain)
	return nil
}
