// Package training runs the steps of a model that is no np.Model, so that a run can
// be stopped and continued, and stores such models.
package training

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/nplab/nplab/internal/progress"
	"github.com/nplab/nplab/np/internal/checkpoint"
	"github.com/nplab/nplab/np/nn"
)

// Options say how a run is followed and kept. They do not change its outcome.
type Options struct {
	// Progress, if set, is called after each step with the losses so far.
	Progress func(loss []float32, steps int)
	// Checkpoint, if set, is the file from which the run continues if it exists. The
	// run saves there every few seconds, and when it ends or is cancelled.
	Checkpoint string
}

const (
	saveEvery = 5 * time.Second
	stateKey  = "nplab.state"
)

// Model is what a checkpoint holds.
type Model struct {
	Kind        string // The package that can load it.
	Description any    // In JSON, all that it takes to build the model again.
	Params      *nn.Params
	Loss        []float32
}

func (m *Model) vectors(o *nn.Optimiser) checkpoint.Vectors {
	if o == nil {
		return checkpoint.Vectors{"": m.Params.Weights()}
	}
	return checkpoint.Vectors{"": m.Params.Weights(), "optimiser.first.": o.First, "optimiser.second.": o.Second}
}

// Save writes the model atomically.
func (m *Model) Save(path string) error { return m.save(path, nil, nil) }

func (m *Model) save(path string, o *nn.Optimiser, state any) error {
	description, err := json.Marshal(m.Description)
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	f := checkpoint.New(m.Kind, string(description), m.Loss)
	if f.Put(m.Params, m.vectors(o)); o != nil && state != nil {
		text, err := json.Marshal(state)
		if err != nil {
			return fmt.Errorf("cannot save %s: %w", path, err)
		}
		f.Metadata[stateKey] = string(text)
	}
	return f.Write(path)
}

// Decode reads a checkpoint's description, and fills the model that build makes of it.
func Decode[Description any](data []byte, kind string, build func(Description) (*Model, error)) error {
	f, err := checkpoint.Open(data, kind)
	if err != nil {
		return err
	}
	var d Description
	if err := json.Unmarshal([]byte(f.Description()), &d); err != nil {
		return err
	}
	m, err := build(d)
	if err != nil {
		return err
	}
	m.Loss = f.Loss()
	return f.Get(m.Params, m.vectors(nil))
}

// Load decodes a file.
func Load[M any](path string, decode func([]byte) (*M, error)) (m *M, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		m, err = decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load checkpoint %s: %w", path, err)
	}
	return m, nil
}

// Run is the training of a model from its present weights.
type Run struct {
	*Model
	Options
	Optimiser nn.OptimiserConfig
	Steps     int
	// State, if set, points to what Gradient carries from step to step. It is kept as JSON.
	State any
	// Gradient returns the loss of a step, and overwrites the gradient.
	Gradient func(step int, gradient []float32) (float32, error)
}

// Finish makes the steps that remain. If the loss stops being finite it fails, and
// leaves the last checkpoint alone.
func (r Run) Finish(ctx context.Context) error {
	optimiser, gradient := nn.NewOptimiser(r.Optimiser, r.Params, r.Steps), r.Params.NewVector()
	r.Loss = nil
	if err := r.resume(optimiser); err != nil {
		return fmt.Errorf("cannot resume from checkpoint %s: %w", r.Checkpoint, err)
	}
	var saved time.Time // The first save finds out if the file cannot be written.
	for {
		over := len(r.Loss) == r.Steps
		if r.Checkpoint != "" && (over || ctx.Err() != nil || time.Since(saved) >= saveEvery) {
			if err := r.save(r.Checkpoint, r.unlessOver(optimiser), r.State); err != nil {
				return err
			}
			saved = time.Now()
		}
		if over {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		loss, err := r.Gradient(len(r.Loss), gradient)
		if err == nil && (math.IsNaN(float64(loss-loss)) || optimiser.Update(gradient) != nil) {
			err = fmt.Errorf("the loss is %v, or its gradient is not finite; scale the data or lower the learning rate", loss)
		}
		if err != nil {
			return fmt.Errorf("training stopped at step %d: %w", len(r.Loss)+1, err)
		}
		if r.Loss = append(r.Loss, loss); r.Progress != nil {
			r.Progress(r.Loss, r.Steps)
		} else {
			progress.WatcherOf(ctx)(progress.Training{Model: r.Model, Name: r.Kind, Loss: r.Loss, Steps: r.Steps})
		}
	}
}

// unlessOver returns the optimiser, or nil: the checkpoint of a finished run is just the model.
func (r Run) unlessOver(o *nn.Optimiser) *nn.Optimiser {
	if len(r.Loss) == r.Steps {
		return nil
	}
	return o
}

func (r Run) resume(o *nn.Optimiser) error {
	data, err := os.ReadFile(r.Checkpoint)
	if r.Checkpoint == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	f, err := checkpoint.Open(data, r.Kind)
	if err != nil {
		return err
	}
	if own, err := json.Marshal(r.Description); err != nil || string(own) != f.Description() {
		return errors.New("it belongs to another model or other settings; move it away, or choose another file")
	}
	if state, ok := f.Metadata[stateKey]; ok {
		if err := json.Unmarshal([]byte(state), r.State); err != nil {
			return err
		}
	}
	r.Loss, o.Step = f.Loss(), len(f.Loss())
	return f.Get(r.Params, r.vectors(r.unlessOver(o)))
}
