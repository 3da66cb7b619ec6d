package np

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/internal/names"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// Estimator is a way to estimate the log-likelihood of the targets. With l(z)
// their log-density given the latent z, p the encoder's distribution given the
// context and q the one given context and targets, each is a lower bound in
// expectation. Without a latent variable all are exact, and equal.
type Estimator string

// The estimators.
const (
	ByPrior      Estimator = "prior"      // log mean exp l(z), for z from p.
	ByELBO       Estimator = "elbo"       // mean l(z) − KL(q ‖ p), for z from q.
	ByImportance Estimator = "importance" // log mean exp(l(z) + log p(z) − log q(z)), for z from q.
)

func (e Estimator) usesPosterior() bool { return e == ByELBO || e == ByImportance }

// Objective is what training maximises, per target value.
type Objective struct {
	Estimator Estimator `json:"estimator"`
	Samples   int       `json:"samples"` // Draws of the latent variable.
	// IncludeContext scores the context points along with the targets, as the
	// CNP paper does.
	IncludeContext bool `json:"includeContext"`
}

// MaximumLikelihood returns the exact objective of a conditional model. For a
// latent-variable model it is [NPML] with 20 samples.
func MaximumLikelihood() Objective { return NPML(20) }

// NPML returns the sampled likelihood of Foong et al. (2020).
func NPML(samples int) Objective { //nolint:revive // The method's published name.
	return Objective{Estimator: ByPrior, Samples: samples}
}

// ELBO returns the variational bound of Garnelo et al. (2018), which covers the
// context too.
func ELBO(samples int) Objective { return Objective{ByELBO, samples, true} }

// ImportanceWeighted returns the importance-weighted bound.
func ImportanceWeighted(samples int) Objective {
	return Objective{Estimator: ByImportance, Samples: samples}
}

// Limits on the draws of a latent variable. Training holds them all at once.
const (
	maxTrainingSamples = 1 << 10
	maxSamples         = 1 << 20
	sampleChunk        = 16 // The most that are drawn at a time outside training.
)

// checked returns the objective as it applies to a model.
func (o Objective) checked(m *Model, limit int) (_ Objective, err error) {
	if o.Estimator, err = names.Parse("estimator", string(o.Estimator), ByPrior, ByELBO, ByImportance); err != nil {
		return o, fmt.Errorf("np: %w", err)
	}
	if !m.Latent() {
		return Objective{ByPrior, 1, o.IncludeContext}, nil
	}
	if o.Samples < 1 || o.Samples > limit {
		return o, fmt.Errorf("np: cannot draw %d latent samples; use 1 to %d", o.Samples, limit)
	}
	return o, nil
}

// prepare returns a task in the model's units, as the objective sees it.
func (m *Model) prepare(task process.Task, o Objective, seed uint64) (scaledTask, error) {
	return new(taskMemory).prepare(m, task, o, seed)
}

// LogLikelihood returns the joint log-likelihood of a task's targets in nats, by
// the given estimator. Memory does not grow with the number of samples.
func (m *Model) LogLikelihood(ctx context.Context, task process.Task, estimator Estimator, options Options) (float64, error) {
	o, err := Objective{Estimator: estimator, Samples: options.samples()}.checked(m, maxSamples)
	if err != nil {
		return 0, err
	}
	t, err := m.prepare(task, o, options.Seed)
	if err != nil {
		return 0, err
	}
	p, err := m.program(programKey{estimator: o.Estimator})
	if err != nil {
		return 0, err
	}
	terms := make([]float64, o.Samples)
	err = parallel.For(chunks(o.Samples, sampleChunk), func(c int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		settings := options.chunk(c, o.Samples)
		return p.run([]scaledTask{t}, settings, nil, func(outputs []nn.Tensor) {
			for sample := range settings.samples {
				terms[settings.firstSample+sample] = float64(outputs[0].Block(0, sample)[0])
			}
		})
	})
	if err != nil {
		return 0, fmt.Errorf("np: %w", err)
	}
	estimate := floats.LogSumExp(terms) - math.Log(float64(o.Samples))
	if o.Estimator == ByELBO {
		estimate = floats.Sum(terms) / float64(o.Samples)
	}
	if math.IsNaN(estimate) {
		return 0, errNotFinite
	}
	return estimate + m.Scaling.Y.logJacobian(t.target.Y), nil
}
