package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

// calibrationLevels are the probabilities of the central intervals that are checked.
var calibrationLevels = floats.Span(make([]float64, 21), 0, 1)

// calibrate records the share of EQ test targets inside each central interval.
func (t trial) calibrate(ctx context.Context, w *Workspace, choose func(gp.Process) process.Predictor) error {
	levels := make([][]float64, min(t.TestTasks, 1000)) // For each target, the least level that covers it.
	if err := parallel.For(len(levels), func(i int) error {
		task, truth, err := data.Families()[0].DrawWithTruth(data.Test.Rand("regression eq", i))
		if err != nil {
			return err
		}
		_, marginals, err := t.marginals(ctx, choose(truth), task, i)
		for j, marginal := range marginals {
			levels[i] = append(levels[i], 2*math.Abs(marginal.CDF(task.Target.Y[j])-0.5))
		}
		return err
	}); err != nil {
		return err
	}
	all, coverage := slices.Concat(levels...), make([]float64, len(calibrationLevels))
	for i, level := range calibrationLevels {
		coverage[i] = float64(floats.Count(func(needed float64) bool { return needed <= level+1e-12 }, all)) / float64(len(all))
	}
	w.Keep("calibration", coverage)
	return nil
}

var (
	growingContexts = []int{3, 10, 30}
	drawingGrid     = floats.Span(make([]float64, 161), -2, 2)
)

func (t trial) illustrateGrowth(ctx context.Context, w *Workspace, truth gp.Process, p process.Predictor) error {
	task, err := data.Fixed(data.Function(truth.Sample).Tasks(30), data.Illustration, "regression", 0)
	for _, n := range growingContexts {
		if err == nil {
			err = w.sketch(ctx, fmt.Sprint("context-", n), t.forDrawing(p), task.Target.Slice(0, n), drawingGrid, 3)
		}
	}
	return err
}

var switchingContexts = []int{5, 50}

func illustrateSwitching(ctx context.Context, w *Workspace, m *np.Model, _ float64) error {
	rng := data.Illustration.Rand("switching", 0)
	y, err := data.Switching(drawingGrid, rng)
	if err != nil {
		return err
	}
	w.Keep("function", y)
	points := process.Set{X: drawingGrid, Y: y}.Pick(rng.Perm(len(y)))
	for _, n := range switchingContexts {
		if err := w.sketch(ctx, fmt.Sprint("context-", n), m, points.Slice(0, n), drawingGrid, 0); err != nil {
			return err
		}
	}
	return nil
}
