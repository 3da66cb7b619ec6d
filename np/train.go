package np

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/internal/progress"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np/internal/training"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// Numerics is the revision of everything that decides a trained model's weights
// and scores, given its settings. Saved work of another revision is not resumed.
const Numerics = 1

// TrainConfig fixes a training run, given the model and the source of tasks.
type TrainConfig struct {
	Steps     int                `json:"steps"`
	Batch     int                `json:"batch"` // Tasks in a step.
	Seed      uint64             `json:"seed"`  // Of the tasks and the latent noise.
	Objective Objective          `json:"objective"`
	Optimiser nn.OptimiserConfig `json:"optimiser"`
	// SettleSteps is the number of first steps, but at most a quarter of them all,
	// with the papers' aids: an independent likelihood has its deviation pinned to
	// 0.01, so that a latent model cannot call everything noise, and one with a
	// covariance root gets a ridge, so that it cannot call everything covariance.
	SettleSteps int `json:"settleSteps"`
	// Data names the source. It is stored with the model, and a run resumes only
	// from a checkpoint with the same name.
	Data string `json:"data"`
}

// Training returns a configuration that suits most small models.
func Training(steps int) TrainConfig {
	return TrainConfig{Steps: steps, Batch: 16, Objective: MaximumLikelihood(), Optimiser: nn.Muon()}
}

// History is how a model was trained. It is empty for an untrained one.
type History struct {
	Config TrainConfig
	// Loss has, for each step made, minus the objective per target value.
	Loss []float32
}

// Losses returns Loss, for code that does not import this package.
func (h History) Losses() []float32 { return h.Loss }

// Train trains the model from its present weights. If ctx ends, the steps made so
// far are kept. In nplab's Jupyter kernel it shows a live learning curve. For other
// progress reports, for checkpoints, or to finish a run later, use a [Trainer].
func (m *Model) Train(ctx context.Context, source process.Source, config TrainConfig) error {
	t, err := NewTrainer(m, source, config)
	if err != nil {
		return err
	}
	return t.Run(ctx)
}

// Trainer trains a model on all cores. Each task is drawn from its own stream,
// named by its step and its place in the batch, so nothing else that happens
// between steps can change the result.
type Trainer struct {
	// Progress, if set, is called after each step, in place of a notebook's own display.
	Progress func(History)
	// Checkpoint, if set, is the file from which Run resumes if it exists. Run
	// saves there every SaveEvery (zero means 10 s), and when it ends or is cancelled.
	Checkpoint string
	SaveEvery  time.Duration

	model     *Model
	source    process.Source
	config    TrainConfig
	objective Objective
	optimiser *nn.Optimiser
	tasks     []scaledTask
	memory    []taskMemory // One for each task.
	losses    []float32
	gradients [][]float32 // One for each shard of the batch.
}

const maxBatch = 1 << 16

// NewTrainer starts a run, and with it the model's history.
func NewTrainer(m *Model, source process.Source, config TrainConfig) (*Trainer, error) {
	if source == nil || config.Steps < 1 || config.Batch < 1 || config.Batch > maxBatch {
		return nil, fmt.Errorf("np: training needs a source, at least 1 step and 1 to %d tasks a batch, not %d and %d; start from np.Training",
			maxBatch, config.Steps, config.Batch)
	}
	objective, err := config.Objective.checked(m, maxTrainingSamples)
	if err != nil {
		return nil, err
	}
	if err := config.Optimiser.Check(); err != nil {
		return nil, fmt.Errorf("np: %w", err)
	}
	if _, err := m.program(programKey{estimator: objective.Estimator, training: true}); err != nil {
		return nil, err
	}
	m.history = History{Config: config}
	return &Trainer{
		model: m, source: source, config: config, objective: objective,
		optimiser: nn.NewOptimiser(config.Optimiser, m.params, config.Steps),
		tasks:     make([]scaledTask, config.Batch), memory: make([]taskMemory, config.Batch), losses: make([]float32, config.Batch),
	}, nil
}

// Run makes the remaining steps. It may be called again after ctx has ended.
// If the loss stops being finite it fails, and leaves the last checkpoint alone.
func (t *Trainer) Run(ctx context.Context) error {
	m, watch := t.model, progress.WatcherOf(ctx)
	run := training.Run{Model: m.stored(), Optimiser: t.optimiser, Steps: t.config.Steps, Checkpoint: t.Checkpoint, SaveEvery: cmp.Or(t.SaveEvery, 10*time.Second)}
	return run.Finish(ctx, func() error {
		err := t.Step()
		if err == nil && t.Progress == nil {
			watch(progress.Training{Model: m, Name: m.arch.Name, Loss: m.history.Loss, Steps: t.config.Steps})
		}
		return err
	})
}

// Step draws a batch and updates the weights. After an error they are unchanged.
func (t *Trainer) Step() error {
	step := t.optimiser.Step
	if step >= t.config.Steps {
		return fmt.Errorf("np: all %d steps have been made", step)
	}
	loss, shards, err := t.gradient(step)
	if err == nil && math.IsNaN(loss-loss) {
		err = fmt.Errorf("the loss is %v", loss)
	}
	if err == nil {
		err = t.optimiser.Update(t.gradients[:shards]...)
	}
	if math.IsNaN(loss-loss) || errors.Is(err, nn.ErrNotFinite) {
		err = fmt.Errorf("%w; scale the data or lower the learning rate", err)
	}
	if err != nil {
		return fmt.Errorf("training stopped at step %d: %w", step+1, err)
	}
	t.model.history.Loss = append(t.model.history.Loss, float32(loss))
	if t.Progress != nil {
		t.Progress(t.model.history)
	}
	return nil
}

// gradient draws the batch of a step, and leaves its gradient in the first shards.
func (t *Trainer) gradient(step int) (loss float64, shards int, err error) {
	p, err := t.model.program(programKey{t.objective.Estimator, true, step < min(t.config.SettleSteps, t.config.Steps/4)})
	if err != nil {
		return 0, 0, err
	}
	if err := parallel.For(len(t.tasks), func(i int) error { return t.draw(step, i) }); err != nil {
		return 0, 0, err
	}
	shards = t.shards(p)
	for len(t.gradients) < shards {
		t.gradients = append(t.gradients, t.model.params.NewVector())
	}
	err = parallel.For(shards, func(s int) error {
		lo, hi := s*len(t.tasks)/shards, (s+1)*len(t.tasks)/shards
		return p.run(t.tasks[lo:hi], runSettings{training: true, samples: t.objective.Samples}, t.gradients[s], func(outputs []nn.Tensor) {
			copy(t.losses[lo:hi], outputs[0].Data)
		})
	})
	for _, share := range t.losses {
		loss += float64(share)
	}
	return loss, shards, err
}

func (t *Trainer) draw(step, i int) error {
	rng := t.memory[i].generator(t.config.Seed, seed.Key("training"), uint64(step), uint64(i))
	task, err := t.source.Draw(rng)
	if err == nil {
		t.tasks[i], err = t.memory[i].prepare(t.model, task, t.objective, rng.Uint64())
	}
	if err != nil {
		return fmt.Errorf("task %d: %w", i+1, err)
	}
	t.tasks[i].weight = -1 / float64(len(t.tasks)*max(t.tasks[i].target.Values(), 1))
	return nil
}

// shards returns into how many parts the batch is cut. Each has a gradient of its
// own to write and add, so it needs enough rows to repay that. The number of
// cores plays no part, which keeps the order of every sum fixed.
func (t *Trainer) shards(p *program) int {
	const most = 16
	rows, rowsPerShard := 0, max(256, p.Len()/2) // A long program has more to repay.
	for i := range t.tasks {
		rows += t.tasks[i].context.Len() + t.tasks[i].target.Len()*t.objective.Samples
	}
	if p.gridded() {
		rows += rowsPerShard * len(t.tasks)
	}
	return min(1<<(bits.Len(uint(max(rows/rowsPerShard, 1)))-1), most, len(t.tasks))
}
