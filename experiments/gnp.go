package experiments

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

var gnpStudy = Study{
	Name:    "gnp",
	Title:   "GNP against ConvNP",
	Summary: "One-dimensional regression on five data sets in three settings, as in The Gaussian Neural Process (Bruinsma et al. 2021).",
	Cites:   []string{"bruinsma2021gnp", "gordon2020convcnp", "foong2020convnp", "kim2019anp", "bruinsma2023ar", "jordan2024muon"},
	Jobs:    gnpJobs,
	Report:  gnpReport,
}

// gnpModels are the trained models of the study, in the paper's order.
var gnpModels = []string{"gnp", "convcnp", "convnp", "anp"}

// gnpSettings decide a job of the study.
type gnpSettings struct{ trial }

func gnpJobs(preset Preset) (jobs []Job, err error) {
	tasks := byPreset(preset, 512, 2048, 5000)
	for _, g := range data.Generators() {
		if g.Truth != nil {
			jobs = append(jobs, gnpSettings{trial{TestTasks: tasks}}.truthJob(g))
		}
		for _, model := range gnpModels {
			s := gnpSettings{trial{Scoring: scoringFor(preset), TestTasks: tasks}}
			if s.Plan, err = gnpPlan(preset, model, g); err != nil {
				return nil, err
			}
			jobs = append(jobs, s.modelJob(g))
		}
	}
	return jobs, nil
}

func (s gnpSettings) truthJob(g data.Generator) Job {
	return Job{Dataset: g.Name, Model: "gp", Settings: s, Cost: float64(s.TestTasks) / 2000, Run: func(ctx context.Context, w *Workspace) error {
		return s.evaluate(ctx, w, g, 1, contender{"gp", g.Truth, Scoring{}}, contender{"gp-diagonal", gp.Diagonal{Process: *g.Truth}, Scoring{}})
	}}
}

func (s gnpSettings) modelJob(g data.Generator) Job {
	name := s.Architecture.Name
	training, scoring := s.cost(g)
	s.trainingShare = training / (training + scoring)
	return s.job(g.Name, name, s, training+scoring, s.Source(g), func(ctx context.Context, w *Workspace, m *np.Model, share float64) error {
		contenders := []contender{{name, m, s.Scoring}}
		if name == "convcnp" {
			rolledOut := s.Scoring
			rolledOut.Autoregressive = true
			contenders = append(contenders, contender{"convcnp-ar", m, rolledOut})
		}
		return s.evaluate(ctx, w, g, share, contenders...)
	})
}

// contender is a row of the table.
type contender struct {
	name      string
	predictor process.Predictor
	scoring   Scoring
}

// evaluate scores the contenders in every setting, and sketches the first.
func (s gnpSettings) evaluate(ctx context.Context, w *Workspace, g data.Generator, share float64, contenders ...contender) error {
	for _, setting := range data.Settings() {
		for _, c := range contenders {
			w.Stage(share / float64(len(data.Settings())*len(contenders)))
			if err := w.Score(ctx, []Key{{g.Name, string(setting), c.name, "loglik"}}, s.TestTasks, func(i int) ([]float64, error) {
				task, err := data.Fixed(g.Test(setting), data.Test, g.Name, i)
				if err != nil {
					return nil, err
				}
				score, err := c.scoring.PerTarget(ctx, c.predictor, task, i)
				return []float64{score}, err
			}); err != nil {
				return err
			}
		}
	}
	return illustrate(ctx, w, g, contenders[0])
}

// The covariance figure shows this stretch, given these observations.
const covarianceRange, covariancePoints = 1.0, 64

var covarianceContext = process.Set{X: []float64{-0.5, 0.3}, Y: []float64{0.3, 0.6}}

func illustrate(ctx context.Context, w *Workspace, g data.Generator, c contender) error {
	task, err := data.Fixed(g.Source(data.Interpolation, data.Exactly(8)), data.Illustration, g.Name, 0)
	if err != nil {
		return err
	}
	predictor := c.scoring.forDrawing(c.predictor)
	if err := w.sketch(ctx, "prediction", predictor, task.Context, floats.Span(make([]float64, 4*g.Points+41), -2, 2), 2); err != nil {
		return err
	}
	if c.name != "gp" && c.name != "gnp" || g.Truth == nil {
		return nil
	}
	for name, observed := range map[string]process.Set{"covariance/prior": {}, "covariance/posterior": covarianceContext} {
		prediction, err := predictor.Predict(ctx, observed, floats.Span(make([]float64, covariancePoints), -covarianceRange, covarianceRange))
		if err != nil {
			return err
		}
		cov, err := prediction.Signal().Covariance()
		if err != nil {
			return err
		}
		var values []float64
		for i := range covariancePoints * covariancePoints { // From the top, and only as precise as a colour.
			values = append(values, math.Round(1000*cov.At(covariancePoints-1-i/covariancePoints, i%covariancePoints))/1000)
		}
		w.Keep(name, values)
	}
	return nil
}
