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
	"github.com/nplab/nplab/np/internal/training"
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
	// Image, if set, says that each x is an image with values from 0 to 1, and begins the
	// trunk with the paper's two blocks of convolution and pooling.
	Image nn.ImageShape `json:"image,omitzero"`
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

// Classification returns the paper's settings for MNIST. For its trunk too, set Image.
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

func (c Config) takesImages() bool { return c.Image != nn.ImageShape{} }

// Model is a trained FNP. It is safe for concurrent use.
type Model struct {
	design
	stored  training.Model
	predict *program
	trunk   *program // Of a model of images, where it is too dear to repeat for each draw.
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
	m = &Model{design: d, stored: training.Model{Kind: checkpointKind, Description: d, Params: nn.NewParams(d.Config.Seed), Loss: new([]float32)}}
	if d.Config.takesImages() {
		m.trunk, err = m.compileTrunk()
	}
	if err == nil {
		m.predict, err = m.compile(false)
	}
	if err != nil {
		return nil, fmt.Errorf("fnp: %w", err)
	}
	return m, nil
}

// Loss returns the loss of each training step.
func (m *Model) Loss() []float32 { return *m.stored.Loss }

// Params returns the model's weights.
func (m *Model) Params() *nn.Params { return m.stored.Params }

// Train fits a model to a data set with one output. Inputs that are not images, and
// the outputs of a regression, are standardised.
func Train(ctx context.Context, data process.Set, c Config) (*Model, error) {
	return TrainWith(ctx, data, c, TrainOptions{})
}

// TrainOptions say how a run is followed and kept: Progress, if set, is called after
// each step, and Checkpoint, if set, is a file in which the run is saved as it goes, and
// from which it continues.
type TrainOptions = training.Options

// TrainWith is [Train] for a long run.
func TrainWith(ctx context.Context, data process.Set, c Config, options TrainOptions) (*Model, error) {
	m, data, rest, err := untrained(data, c)
	if err != nil {
		return nil, err
	}
	p, err := m.compile(true)
	if err != nil {
		return nil, fmt.Errorf("fnp: %w", err)
	}
	var machine nn.Machine
	weight := 1e-8
	run := training.Run{Model: m.stored, Optimiser: nn.NewOptimiser(nn.Adam(c.Rate), m.Params(), c.Steps), Steps: c.Steps, State: &weight}
	if err := run.Descend(ctx, options, func(step int, gradient []float32) (float32, error) {
		rng, batch := seed.Rand(c.Seed, seed.Key("step"), uint64(step)), rest
		if len(rest) > c.Batch {
			batch = make([]int, c.Batch)
			for i := range batch {
				batch[i] = rest[rng.IntN(len(rest))]
			}
		}
		out, err := p.run(&machine, feed{m.References, data.Pick(batch), len(rest), weight, rng.Uint64()}, gradient)
		if err != nil {
			return 0, err
		}
		// Soft free bits: the divergence gains weight while it is above its aim.
		if perDimension := float64(out[1].Data[0]) / float64(c.Latent*(m.References.Len()+len(batch))); perDimension > 1.05*c.FreeBits {
			weight = min(1.1*weight, 1)
		} else if perDimension < c.FreeBits {
			weight = max(0.9*weight, 1e-8)
		}
		return out[0].Data[0], nil
	}); err != nil {
		return nil, fmt.Errorf("fnp: %w", err)
	}
	return m, nil
}

// untrained returns a model with its reference set, the data in its units, and the
// points that are not references.
func untrained(data process.Set, c Config) (m *Model, scaled process.Set, rest []int, err error) {
	if err := errors.Join(c.check(), data.Check()); err != nil {
		return nil, data, nil, err
	}
	notClass := func(y float64) bool { return c.Classes > 0 && (y < 0 || y >= float64(c.Classes) || y > math.Floor(y)) }
	if i := slices.IndexFunc(data.Y, notClass); i >= 0 {
		return nil, data, nil, fmt.Errorf("fnp: row %d: y is %v; a class is a whole number from 0 to %d", i+1, data.Y[i], c.Classes-1)
	}
	if data = data.Observed(); data.Len() == 0 || data.YDim > 1 {
		return nil, data, nil, fmt.Errorf("fnp: it needs at least one point and one output, but has %d and %d", data.Len(), max(data.YDim, 1))
	}
	var scaling np.Scaling
	if !c.takesImages() {
		scaling = np.Standardise(data)
	} else if c.Classes == 0 {
		scaling.Y = np.Standardise(process.Set{Y: data.Y}).Y
	}
	if c.Classes > 0 {
		scaling.Y = nil
	}
	data.X, data.Y = scaling.X.Apply(data.X), scaling.Y.Apply(data.Y)
	order, n := seed.Rand(c.Seed, seed.Key("references")).Perm(data.Len()), min(c.References, (data.Len()+1)/2)
	m, err = design{c, scaling, data.Pick(order[:n])}.build()
	return m, data, order[n:], err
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
