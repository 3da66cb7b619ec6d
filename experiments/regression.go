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
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

var regressionStudy = Study{
	Name:    "regression",
	Title:   "One-dimensional regression",
	Summary: "Every one-dimensional model, trained on EQ functions of varying scale and tested on three kernels, as in Nguyen and Grover (2022).",
	Jobs:    regressionJobs,
	Report:  regressionReport,
}

// regressionMetrics are in the order in which scoreRegression returns them.
var regressionMetrics = []string{"loglik", "loglik-marginal", "rmse", "crps", "coverage95"}

// marginalSamples bounds the latent draws behind the marginal scores, because the
// CRPS of a mixture costs their square.
const marginalSamples = 64

// fittedOptions put a prior around the middle of each family. Without one, a
// fit to three points is sure of itself and scores far worse.
var fittedOptions = gp.FitOptions{KeepMean: true, PriorSD: 0.4}

// periodCandidates is how many random starts are screened when there is a period to fit.
const periodCandidates = 1000

func regressionJobs(preset Preset) ([]Job, error) {
	base := trial{Scoring: scoringFor(preset), TestTasks: byPreset(preset, 256, 3000, 48_000)}
	baseline := func(name string, settings any, cost float64, choose func(data.Family, gp.Process) process.Predictor) Job {
		return Job{Dataset: "eq", Model: name, Settings: settings, Cost: cost * float64(base.TestTasks), Run: func(ctx context.Context, w *Workspace) error {
			return base.evaluateRegression(ctx, w, name, 1, choose)
		}}
	}
	jobs := []Job{
		baseline("gp", base, 1e-4, func(_ data.Family, truth gp.Process) process.Predictor { return truth }),
		baseline("gp-fitted", struct {
			trial
			Fit              gp.FitOptions
			PeriodCandidates int
		}{base, fittedOptions, periodCandidates}, 3e-2, func(f data.Family, _ gp.Process) process.Predictor {
			fitted := gp.Fitted{Process: f.Process(0.5, 0.3, 0.25), Options: fittedOptions}
			if f.Name == "periodic" {
				fitted.Options.Candidates = periodCandidates
			}
			return fitted
		}),
	}
	for _, e := range slices.Concat(regressionEntrants, switchingEntrants) {
		t, switching := base, len(jobs) >= 2+len(regressionEntrants)
		plan, cost, err := e.plan(preset, "eq", np.Spec{})
		if err != nil {
			return nil, err
		}
		if t.Plan = plan; preset == Paper {
			t.Training.Optimiser.Schedule = nn.Schedule{Decay: 1, Cosine: true}
		}
		if switching {
			t.TestTasks, t.Training.Data = 0, "switching"
			jobs = append(jobs, t.job("switching", e.name, t, cost, data.Function(data.Switching).Tasks(50), illustrateSwitching))
			continue
		}
		var source process.Source = data.Families()[0]
		if t.TrainingTargets > 0 {
			source = data.Families()[0].WithTargets(t.TrainingTargets)
		}
		jobs = append(jobs, t.job("eq", e.name, t, cost, source, func(ctx context.Context, w *Workspace, m *np.Model, share float64) error {
			return t.evaluateRegression(ctx, w, e.name, share, func(data.Family, gp.Process) process.Predictor { return m })
		}))
	}
	return jobs, nil
}

// evaluateRegression scores a row on every family. choose returns its predictor
// for a task, given the process behind that.
func (t trial) evaluateRegression(ctx context.Context, w *Workspace, model string, share float64, choose func(data.Family, gp.Process) process.Predictor) error {
	for _, family := range data.Families() {
		w.Stage(share / float64(len(data.Families())))
		var keys []Key
		for _, metric := range regressionMetrics {
			keys = append(keys, Key{family.Name, "test", model, metric})
		}
		if model == "convcnp" {
			keys = append(keys, Key{family.Name, "test", "convcnp-ar", "loglik"})
		}
		if err := w.Score(ctx, keys, t.TestTasks, func(i int) ([]float64, error) {
			task, truth, err := family.DrawWithTruth(data.Test.Rand("regression "+family.Name, i))
			if err != nil {
				return nil, err
			}
			return t.scoreRegression(ctx, choose(family, truth), task, i, len(keys) > len(regressionMetrics))
		}); err != nil {
			return err
		}
	}
	eq := data.Families()[0]
	if err := t.calibrate(ctx, w, func(truth gp.Process) process.Predictor { return choose(eq, truth) }); err != nil {
		return err
	}
	truth := eq.Process(0.7, 0.3, 1)
	return t.illustrateGrowth(ctx, w, truth, choose(eq, truth))
}

// marginals returns the predictive distribution of each target of task i.
func (s Scoring) marginals(ctx context.Context, p process.Predictor, task process.Task, i int) (process.Prediction, []process.Marginal, error) {
	s.Samples = min(s.Samples, marginalSamples)
	p, _ = s.predictor(p, i)
	prediction, err := p.Predict(ctx, task.Context, task.Target.X)
	if err != nil {
		return prediction, nil, err
	}
	return prediction, process.Marginals(prediction), nil
}

func (s Scoring) scoreRegression(ctx context.Context, p process.Predictor, task process.Task, i int, rollOut bool) ([]float64, error) {
	if fitted, ok := p.(gp.Fitted); ok { // Fit once for all the metrics.
		var err error
		if p, err = fitted.Process.Fit(ctx, task.Context, fitted.Options); err != nil {
			return nil, err
		}
	}
	joint, err := s.PerTarget(ctx, p, task, i)
	if err != nil {
		return nil, err
	}
	prediction, marginals, err := s.marginals(ctx, p, task, i)
	if err != nil {
		return nil, err
	}
	y, n := task.Target.Y, float64(len(marginals))
	var logDensity, crps, covered float64
	for j, marginal := range marginals {
		logDensity, crps = logDensity+marginal.LogDensity(y[j]), crps+marginal.CRPS(y[j])
		if math.Abs(marginal.CDF(y[j])-0.5) <= 0.475 {
			covered++
		}
	}
	scores := []float64{joint, logDensity / n, floats.Distance(prediction.Mean(), y, 2) / math.Sqrt(n), crps / n, covered / n}
	if s.Autoregressive = rollOut; rollOut {
		joint, err = s.PerTarget(ctx, p, task, i)
		scores = append(scores, joint)
	}
	return scores, err
}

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
