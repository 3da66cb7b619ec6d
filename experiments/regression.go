package experiments

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

var regressionStudy = Study{
	Name:    "regression",
	Title:   "One-dimensional regression",
	Summary: "Every one-dimensional model, trained on EQ functions of varying scale and tested on three kernels, as in Nguyen and Grover (2022).",
	Cites:   []string{"nguyen2022tnp", "garnelo2018cnp", "garnelo2018np", "kim2019anp", "gordon2020convcnp", "markou2021gnp", "rasmussen2006gp"},
	Jobs:    regressionJobs,
	Report:  regressionReport,
}

// regressionMetrics are in the order in which scoreRegression returns them.
var regressionMetrics = []string{"loglik", "loglik-marginal", "rmse", "crps", "coverage95"}

// marginalSamples bounds the latent draws behind the marginal scores, because the
// CRPS of a mixture costs their square.
const marginalSamples = 64

// learner is the settings of a GP that is told the family of a task's kernel, and
// has a prior around the middle of it. Without one, a fit to three points is sure of
// itself and scores far worse.
type learner struct {
	trial
	Averaged bool    `json:"averaged"`
	PriorSD  float64 `json:"priorSD"`
	// Draws from the prior, without a period to find and with one.
	Draws         int `json:"draws"`
	PeriodicDraws int `json:"periodicDraws"`
}

func (l learner) choose(f data.Family, _ gp.Process) process.Predictor {
	centre, draws := f.Process(0.5, 0.3, 0.25), l.Draws
	if f.Name == "periodic" {
		draws = l.PeriodicDraws
	}
	if l.Averaged {
		return gp.Averaged{Process: centre, PriorSD: l.PriorSD, Draws: draws}
	}
	return gp.Fitted{Process: centre, Options: gp.FitOptions{KeepMean: true, PriorSD: l.PriorSD, Candidates: draws}}
}

var regressionBaselines = []string{"gp", "gp-fitted", "gp-averaged"}

func regressionJobs(preset Preset) ([]Job, error) {
	base := trial{Scoring: scoringFor(preset), TestTasks: byPreset(preset, 256, 3000, 48_000)}
	baseline := func(name string, settings any, cost float64, choose func(data.Family, gp.Process) process.Predictor) Job {
		return Job{Dataset: "eq", Model: name, Settings: settings, Cost: cost * float64(base.TestTasks), Run: func(ctx context.Context, w *Workspace) error {
			return base.evaluateRegression(ctx, w, name, 1, choose)
		}}
	}
	fitted, averaged := learner{base, false, 0.4, 12, 1000}, learner{base, true, 0.7, 300, 1000}
	jobs := []Job{
		baseline("gp", base, 1e-4, func(_ data.Family, truth gp.Process) process.Predictor { return truth }),
		baseline("gp-fitted", fitted, 3e-2, fitted.choose),
		baseline("gp-averaged", averaged, 3e-2, averaged.choose),
	}
	for i, e := range slices.Concat(regressionEntrants, switchingEntrants) {
		t, switching := base, i >= len(regressionEntrants)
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
	prediction, marginals, err := s.marginals(ctx, p, task, i)
	if err != nil {
		return nil, err
	}
	if _, ok := p.(*np.Model); !ok { // A GP's one prediction serves every score.
		p = answered(prediction)
	}
	joint, err := s.PerTarget(ctx, p, task, i)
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

// answered is a predictor that has been asked already.
type answered process.Prediction

func (a answered) Predict(context.Context, process.Set, []float64) (process.Prediction, error) {
	return process.Prediction(a), nil
}
