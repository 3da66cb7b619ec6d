package experiments

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/internal/progress"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

// Scoring says how a joint log-likelihood is computed.
type Scoring struct {
	// Samples is the number of draws of a latent variable.
	Samples        int  `json:"samples,omitzero"`
	TrainingGrid   bool `json:"trainingGrid,omitzero"` // See [np.Options].
	Autoregressive bool `json:"autoregressive,omitzero"`
}

// EstimatorFor returns the estimator by which a model trained on an objective is
// scored. Importance weights need an encoder that was trained as a posterior.
func EstimatorFor(trained np.Objective) np.Estimator {
	if trained.Estimator == np.ByELBO || trained.Estimator == np.ByImportance {
		return np.ByImportance
	}
	return np.ByPrior
}

// predictor returns p with this scoring's options, and the noise of task i.
func (s Scoring) predictor(p process.Predictor, i int) (process.Predictor, np.Options) {
	options := np.Options{Samples: s.Samples, Seed: seed.Mix(seed.Key("latent"), uint64(i)), TrainingGrid: s.TrainingGrid}
	if model, ok := p.(*np.Model); ok {
		return model.With(options), options
	}
	return p, options
}

// forDrawing returns p with enough latent samples for a smooth band.
func (s Scoring) forDrawing(p process.Predictor) process.Predictor {
	s.Samples = 512
	p, _ = s.predictor(p, 0)
	return p
}

// PerTarget returns the joint log-likelihood of a task's targets divided by their
// number. The task's index i seeds the latent draws and the order of a roll-out.
func (s Scoring) PerTarget(ctx context.Context, p process.Predictor, task process.Task, i int) (float64, error) {
	if task.Target.Values() == 0 {
		return 0, errors.New("the task has no targets")
	}
	var sum float64
	var err error
	configured, options := s.predictor(p, i)
	switch model, ok := p.(*np.Model); {
	case s.Autoregressive:
		sum, err = process.Autoregressive{Predictor: configured}.LogLikelihood(ctx, task, seed.Rand(seed.Key("order"), uint64(i)))
	case ok:
		sum, err = model.LogLikelihood(ctx, task, EstimatorFor(model.History().Config.Objective), options)
	default:
		sum, err = process.LogLikelihood(ctx, p, task)
	}
	return sum / float64(task.Target.Values()), err
}

// Evaluate scores tasks 0 to n−1 on all cores, and returns the mean per target.
// Progress goes to out, which may be nil.
func (s Scoring) Evaluate(ctx context.Context, p process.Predictor, n int, tasks func(i int) (process.Task, error), out io.Writer) (reports.Cell, error) {
	scores := make([]float64, n)
	var done atomic.Int64
	err := progress.Follow(out, "scoring", func(report func(float64)) error {
		return parallel.For(n, func(i int) error {
			task, err := tasks(i)
			if err == nil {
				scores[i], err = s.PerTarget(ctx, p, task, i)
			}
			if err != nil {
				return fmt.Errorf("task %d: %w", i+1, err)
			}
			report(float64(done.Add(1)) / float64(n))
			return ctx.Err()
		})
	})
	return reports.Measured(scores), err
}

// Method says in words how a predictor is scored.
func (s Scoring) Method(p process.Predictor) string {
	switch model, ok := p.(*np.Model); {
	case s.Autoregressive:
		return "autoregressive"
	case ok && model.Latent():
		return "a lower bound from " + describeEstimator(model.History().Config.Objective, s.Samples)
	}
	return "exact"
}
