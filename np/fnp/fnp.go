// Package fnp provides the functional neural process (Louizos et al. 2019).
//
// Unlike the models of package np it is no meta-learner, but a Bayesian model of
// one data set. Points are embedded, each picks parents among nearby reference
// points, and its latent variable is drawn around theirs. A point with no parents
// gets a standard normal, which is why uncertainty grows away from the data.
package fnp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// Config describes a model and its training. Start from [Regression] or
// [Classification].
type Config struct {
	// Classes is zero for regression. Otherwise each y is a class, counted from 0.
	Classes int `json:"classes"`
	// Plus gives the FNP⁺, whose output sees the embedding as well as the latent.
	Plus bool `json:"plus"`
	// References is the size of the reference set, but at most half the data.
	References int `json:"references"`
	Hidden     int `json:"hidden"`    // The width of the trunk and of the regression head.
	Embedding  int `json:"embedding"` // The size of u.
	Latent     int `json:"latent"`    // The size of z.
	// FreeBits is the divergence per latent dimension, in nats, that training aims for.
	FreeBits float64 `json:"freeBits"`

	Steps   int     `json:"steps"`
	Batch   int     `json:"batch"`   // Points in a step, besides the references.
	Rate    float64 `json:"rate"`    // Of Adam.
	Samples int     `json:"samples"` // Draws that a prediction averages.
	Seed    uint64  `json:"seed"`
}

// Regression returns the paper's settings for its toy regression.
func Regression(plus bool) Config {
	c := Config{Plus: plus, References: 10, Hidden: 100, Embedding: 3, Latent: 50, FreeBits: 1, Steps: 2000, Batch: 100, Rate: 1e-3, Samples: 100}
	if plus {
		c.FreeBits = 3
	}
	return c
}

// Classification returns the paper's settings for MNIST, with a dense trunk.
func Classification(classes int, plus bool) Config {
	return Config{
		Classes: classes, Plus: plus, References: 300, Hidden: 500, Embedding: 32, Latent: 64, FreeBits: 1,
		Steps: 2000, Batch: 100, Rate: 1e-3, Samples: 100,
	}
}

const maxReferences = 4096

func (c Config) check() error {
	if min(c.References, c.Steps, c.Batch, c.Samples) < 1 || c.References > maxReferences || c.Classes < 0 || c.Classes == 1 || !(c.Rate > 0) {
		return fmt.Errorf("fnp: %+v needs positive sizes, 0 or at least 2 classes, and at most %d references; start from fnp.Regression or fnp.Classification", c, maxReferences)
	}
	return nil
}

// Model is a trained FNP. It is safe for concurrent use.
type Model struct {
	design
	params  *nn.Params
	predict *program
	loss    []float32
}

// design is all that a checkpoint holds besides the weights.
type design struct {
	Config     Config      `json:"config"`
	Scaling    np.Scaling  `json:"scaling"`
	References process.Set `json:"references"` // Scaled.
}

func (d design) build() (m *Model, err error) {
	if err := errors.Join(d.Config.check(), d.References.Check()); err != nil {
		return nil, err
	}
	m = &Model{design: d, params: nn.NewParams(d.Config.Seed)}
	if m.predict, err = m.compile(false); err != nil {
		return nil, fmt.Errorf("fnp: %w", err)
	}
	return m, nil
}

// Loss returns the loss of each training step.
func (m *Model) Loss() []float32 { return m.loss }

// Params returns the model's weights.
func (m *Model) Params() *nn.Params { return m.params }

// Train fits a model to a data set with one output. Inputs, and the outputs of a
// regression, are standardised.
func Train(ctx context.Context, data process.Set, c Config) (*Model, error) {
	m, rest, err := untrained(data, c)
	if err != nil {
		return nil, err
	}
	p, err := m.compile(true)
	if err != nil {
		return nil, fmt.Errorf("fnp: %w", err)
	}
	optimiser, gradient, weight := nn.NewOptimiser(nn.Adam(c.Rate), m.params, c.Steps), m.params.NewVector(), 1e-8
	var machine nn.Machine
	for step := range c.Steps {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rng, batch := seed.Rand(c.Seed, seed.Key("step"), uint64(step)), rest
		if rest.Len() > c.Batch {
			points := make([]int, c.Batch)
			for i := range points {
				points[i] = rng.IntN(rest.Len())
			}
			batch = rest.Pick(points)
		}
		out, err := p.run(&machine, feed{m.References, batch, rest.Len(), weight, rng.Uint64()}, gradient)
		if err == nil {
			err = optimiser.Update(gradient)
		}
		if err != nil {
			return nil, fmt.Errorf("fnp: training stopped at step %d: %w", step+1, err)
		}
		m.loss = append(m.loss, out[0].Data[0])
		// Soft free bits: the divergence gains weight while it is above its aim.
		if perDimension := float64(out[1].Data[0]) / float64(c.Latent*(m.References.Len()+batch.Len())); perDimension > 1.05*c.FreeBits {
			weight = min(1.1*weight, 1)
		} else if perDimension < c.FreeBits {
			weight = max(0.9*weight, 1e-8)
		}
	}
	return m, nil
}

// untrained returns a model with its reference set, and the other points, scaled.
func untrained(data process.Set, c Config) (*Model, process.Set, error) {
	if err := errors.Join(c.check(), data.Check()); err != nil {
		return nil, data, err
	}
	notClass := func(y float64) bool { return c.Classes > 0 && (y < 0 || y >= float64(c.Classes) || y > math.Floor(y)) }
	if i := slices.IndexFunc(data.Y, notClass); i >= 0 {
		return nil, data, fmt.Errorf("fnp: row %d: y is %v; a class is a whole number from 0 to %d", i+1, data.Y[i], c.Classes-1)
	}
	if data = data.Observed(); data.Len() == 0 || data.YDim > 1 {
		return nil, data, fmt.Errorf("fnp: it needs at least one point and one output, but has %d and %d", data.Len(), max(data.YDim, 1))
	}
	scaling := np.Standardise(data)
	if c.Classes > 0 {
		scaling.Y = nil
	}
	data.X, data.Y = scaling.X.Apply(data.X), scaling.Y.Apply(data.Y)
	split, err := data.Split(min(c.References, (data.Len()+1)/2), seed.Rand(c.Seed, seed.Key("references")))
	if err != nil {
		return nil, data, err
	}
	m, err := design{c, scaling, split.Context}.build()
	return m, split.Target, err
}

var _ process.Predictor = Config{}

// Predict trains a regression on the observations, and predicts at x.
func (c Config) Predict(ctx context.Context, observed process.Set, x []float64) (process.Prediction, error) {
	m, err := Train(ctx, observed, c)
	if err != nil {
		return process.Prediction{}, err
	}
	prediction, err := m.At(ctx, x)
	prediction.Context = observed
	return prediction, err
}
