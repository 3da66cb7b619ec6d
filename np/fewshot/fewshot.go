// Package fewshot classifies images from a few labelled examples of each class.
//
//	model, err := fewshot.Train(ctx, episodes, fewshot.Default(fewshot.CNP), fewshot.TrainOptions{})
//	probabilities, err := model.Classify(ctx, examples, images)
//
// A query's answer depends on the examples and on nothing else: batch normalisation
// uses the statistics that training has stored.
package fewshot

import (
	"context"
	"fmt"
	"sync"

	"github.com/nplab/nplab/internal/names"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np/internal/training"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// Method is a way from the embedded examples and a query to its class.
type Method string

// The methods. With n examples and m queries, the CNPs take O(n + m) time, and
// Matching O(nm).
const (
	// CNP averages the examples of each class into r, and scores a query q against
	// each with one perceptron on [|q − r|; q·r]. That decoder is ours.
	CNP Method = "cnp"
	// ConcatCNP gives one perceptron all the averages side by side, and the query
	// (Garnelo et al. 2018).
	ConcatCNP Method = "cnp-concat"
	// Matching attends to the examples by the cosine of their embeddings (Vinyals et al. 2016).
	Matching Method = "matching"
	// MANN reads the examples in order into an external memory (Santoro et al. 2016).
	MANN Method = "mann"
)

// Config describes a model and its training. Start from [Default].
type Config struct {
	Method Method        `json:"method"`
	Image  nn.ImageShape `json:"image"`
	// The encoder has Blocks of a 3×3 convolution, batch normalisation, ReLU and
	// 2×2 max-pooling. With none, the pixels are the embedding.
	Blocks  int `json:"blocks"`
	Filters int `json:"filters"`
	// Hidden is the width of a CNP's decoder, or of MANN's controller.
	Hidden int `json:"hidden,omitzero"`
	// Classes is the number that ConcatCNP and MANN are built for. The others take any.
	Classes int `json:"classes,omitzero"`
	// Sharpness multiplies the cosines of Matching.
	Sharpness float64   `json:"sharpness,omitzero"`
	Memory    nn.Memory `json:"memory,omitzero"`
	// Guided makes MANN read with a key of the image, and write the key of the image before
	// it plus its label. The paper's controller has to discover that, which takes very long.
	Guided bool `json:"guided,omitzero"`

	Steps     int                `json:"steps"`
	Batch     int                `json:"batch"` // Episodes in a step.
	Optimiser nn.OptimiserConfig `json:"optimiser"`
	Seed      uint64             `json:"seed"`
	// Data names the source. A run resumes only from a checkpoint with the same name.
	Data string `json:"data"`
}

// Default returns settings for grey images of 28×28 pixels and, where it matters,
// five classes.
func Default(method Method) Config {
	c := Config{Method: method, Image: nn.ImageShape{Height: 28, Width: 28, Channels: 1}, Blocks: 4, Filters: 64, Steps: 4000, Batch: 1, Optimiser: nn.Muon(), Seed: 1}
	switch method {
	case CNP:
		c.Hidden = 64
	case ConcatCNP:
		c.Hidden, c.Classes, c.Batch = 256, 5, 6
	case Matching:
		c.Sharpness = 20
	case MANN:
		c.Hidden, c.Classes, c.Batch, c.Memory = 128, 5, 4, nn.Memory{Slots: 128, Width: 40, Heads: 4, Sharpness: 10}
		c.Guided = true
	}
	return c
}

// Limits on what one call holds at once.
const (
	maxClasses  = 1000
	maxBatch    = 1 << 12 // Images in a training step.
	maxSequence = 256     // Images in one of MANN's training episodes.
)

func (c Config) check() error {
	if method, err := names.Parse("method", string(c.Method), CNP, ConcatCNP, Matching, MANN); err != nil || method != c.Method {
		return fmt.Errorf("there is no method %q; use %s, %s, %s or %s", c.Method, CNP, ConcatCNP, Matching, MANN)
	}
	side := min(c.Image.Height, c.Image.Width, c.Image.Channels)
	if min(c.Steps, c.Batch, side, c.Blocks+1) < 1 || c.Batch > maxBatch || max(c.Image.Height, c.Image.Width, c.Image.Channels, c.Image.Len()) > nn.MaxWidth ||
		c.fixed() && (c.Classes < 2 || c.Classes > maxClasses) || c.Method == Matching && !(c.Sharpness > 0) {
		return fmt.Errorf("%+v needs positive sizes, and images of at most %d values; start from fewshot.Default", c, nn.MaxWidth)
	}
	return c.Optimiser.Check()
}

// fixed reports whether the model is built for one number of classes.
func (c Config) fixed() bool { return c.Method == ConcatCNP || c.Method == MANN }

// Model is a few-shot classifier. It is safe for concurrent use.
type Model struct {
	config   Config
	stored   training.Model
	features int      // In an embedding.
	programs sync.Map // From a stage to a function that compiles it once.
}

const checkpointKind = "fewshot"

// New returns an untrained model.
func New(c Config) (*Model, error) {
	if err := c.check(); err != nil {
		return nil, fmt.Errorf("fewshot: %w", err)
	}
	m := &Model{config: c, stored: training.Model{Kind: checkpointKind, Description: c, Params: nn.NewParams(c.Seed), Loss: new([]float32)}}
	b := m.builder()
	m.features = nn.Width(b.encode(b.Input(c.Image.Len()), nn.StoredStatistics))
	// This names every other parameter, so that later compilations only read.
	if _, err := m.program(stage{learning, max(c.Classes, 2), 2}); err != nil {
		return nil, err
	}
	return m, nil
}

// Config returns what the model was built from.
func (m *Model) Config() Config { return m.config }

// Params returns the model's weights, and its stored statistics.
func (m *Model) Params() *nn.Params { return m.stored.Params }

// Loss returns the cross-entropy of each training step.
func (m *Model) Loss() []float32 { return *m.stored.Loss }

// Save writes the model to a safetensors file, atomically.
func (m *Model) Save(path string) error { return m.stored.Save(path) }

// Load reads a model that [Model.Save] or [Train] wrote.
func Load(path string) (*Model, error) { return training.Load(path, Decode) }

// Decode is [Load] for the content of a file.
func Decode(data []byte) (m *Model, err error) {
	if err := training.Decode(data, checkpointKind, func(c Config) (training.Model, error) {
		if m, err = New(c); err != nil {
			return training.Model{}, err
		}
		return m.stored, nil
	}); err != nil {
		return nil, err
	}
	return m, nil
}

// TrainOptions say how a run is followed and kept: Progress, if set, is called after
// each step, and Checkpoint, if set, is a file in which the run is saved as it goes, and
// from which it continues.
type TrainOptions = training.Options

// Train returns a model that has learned from the source's episodes. All those of one
// step must have equally many classes, and MANN's equally many images. If ctx ends, it
// returns the model as far as it has come, with the error.
func Train(ctx context.Context, source process.EpisodeSource, c Config, options TrainOptions) (*Model, error) {
	m, err := New(c)
	if err != nil {
		return nil, err
	}
	var machine nn.Machine
	run := training.Run{Model: m.stored, Optimiser: nn.NewOptimiser(c.Optimiser, m.Params(), c.Steps), Steps: c.Steps}
	return m, run.Descend(ctx, options, func(step int, gradient []float32) (float32, error) {
		episodes := make([]process.Episode, c.Batch)
		for i := range episodes {
			if episodes[i], err = source.Draw(seed.Rand(c.Seed, seed.Key("episode"), uint64(step), uint64(i))); err != nil {
				return 0, err
			}
		}
		return m.gradient(&machine, episodes, seed.Mix(c.Seed, uint64(step)), gradient)
	})
}
