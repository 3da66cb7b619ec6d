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

// Run is the training of a model.
type Run struct {
	Model
	Optimiser *nn.Optimiser
	Steps     int
	// State, if set, points to what else is carried from step to step. It is kept as JSON.
	State any
	// Checkpoint, if set, is the file from which a new run continues if it exists. The run
	// saves there every SaveEvery, and when it ends or is cancelled.
	Checkpoint string
	SaveEvery  time.Duration
}

// Finish calls step, which updates the weights and adds a loss, until all are made. If that
// fails, the last checkpoint is left alone.
func (r Run) Finish(ctx context.Context, step func() error) error {
	if r.Checkpoint != "" && r.Optimiser.Step == 0 {
		if err := r.resume(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot resume from checkpoint %s: %w", r.Checkpoint, err)
		}
	}
	var saved time.Time // The first save finds out if the file cannot be written.
	for {
		over, stopped := r.unlessOver() == nil, ctx.Err()
		if r.Checkpoint != "" && (over || stopped != nil || time.Since(saved) >= r.SaveEvery) {
			if err := r.save(r.Checkpoint, r.unlessOver(), r.State); err != nil {
				return err
			}
			saved = time.Now()
		}
		if over {
			return nil
		}
		if stopped != nil {
			return stopped
		}
		if err := step(); err != nil {
			return err
		}
	}
}

// unlessOver returns the optimiser, or nil: the checkpoint of a finished run is just the model.
func (r Run) unlessOver() *nn.Optimiser {
	if r.Optimiser.Step >= r.Steps {
		return nil
	}
	return r.Optimiser
}

func (r Run) resume() error {
	data, err := os.ReadFile(r.Checkpoint)
	if err != nil {
		return err
	}
	f, err := checkpoint.Open(data, r.Kind)
	if err != nil {
		return err
	}
	own, err := r.describe()
	if err != nil {
		return err
	}
	if own != f.Description() {
		return errors.New("it belongs to another model or other settings; move it away, or choose another file")
	}
	if state, ok := f.Metadata[stateKey]; ok {
		if err := json.Unmarshal([]byte(state), r.State); err != nil {
			return err
		}
	}
	*r.Loss, r.Optimiser.Step = f.Loss(), len(f.Loss())
	return f.Get(r.Params, r.vectors(r.unlessOver()))
}

// Options say how a run is followed and kept. They do not change its outcome.
type Options struct {
	// Progress, if set, is called after each step with the losses so far.
	Progress func(loss []float32, steps int)
	// Checkpoint is as in [Run], with a save every five seconds.
	Checkpoint string
}

// Descend finishes a run whose steps each have one gradient, which differentiate
// overwrites. It returns the step's loss.
func (r Run) Descend(ctx context.Context, options Options, differentiate func(step int, gradient []float32) (float32, error)) error {
	r.Checkpoint, r.SaveEvery = options.Checkpoint, 5*time.Second
	gradient := r.Params.NewVector()
	return r.Finish(ctx, func() error {
		loss, err := differentiate(len(*r.Loss), gradient)
		if err == nil && (math.IsNaN(float64(loss-loss)) || r.Optimiser.Update(gradient) != nil) {
			err = fmt.Errorf("the loss is %v, or its gradient is not finite; scale the data or lower the learning rate", loss)
		}
		if err != nil {
			return fmt.Errorf("training stopped at step %d: %w", len(*r.Loss)+1, err)
		}
		if *r.Loss = append(*r.Loss, loss); options.Progress != nil {
			options.Progress(*r.Loss, r.Steps)
		} else {
			progress.WatcherOf(ctx)(progress.Training{Model: r.Params, Name: r.Kind, Loss: *r.Loss, Steps: r.Steps})
		}
		return nil
	})
}
