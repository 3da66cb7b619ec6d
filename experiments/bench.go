package experiments

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// Timing is the median time of a model's training step and of one prediction.
type Timing struct {
	Model         string
	Parameters    int
	Step, Predict time.Duration
}

func (t Timing) String() string {
	return fmt.Sprintf("%-8s parameters %7d step_ms %9.2f predict_ms %8.3f", t.Model, t.Parameters, 1e3*t.Step.Seconds(), 1e3*t.Predict.Seconds())
}

// BenchModels lists the models that are timed by default.
func BenchModels() []string {
	return []string{"cnp", "np", "acnp", "anp", "convcnp", "convnp", "gnp", "tnp-d"}
}

// Bench times a model at its paper size on EQ tasks of 25 context points and 50
// targets, with 20 latent samples. A step draws 16 tasks, and runs the forward
// pass, the backward pass and Adam. Steps are timed for the given duration, and
// predictions for a quarter of it. It also takes [BenchGrid] and [BenchOmniglot].
func Bench(ctx context.Context, name string, duration time.Duration) (Timing, error) {
	if name == BenchOmniglot {
		return benchOmniglot(ctx, duration)
	}
	model, config, source, err := benchModel(name)
	if err != nil {
		return Timing{}, err
	}
	trainer, err := np.NewTrainer(model, source, config)
	if err != nil {
		return Timing{}, err
	}
	t := Timing{Model: model.Architecture().Name, Parameters: model.Params().Count()}
	if t.Step, err = median(ctx, duration, 3, trainer.Step); err != nil {
		return t, err
	}
	task, err := source.Draw(seed.Rand(0))
	if err != nil {
		return t, err
	}
	predictor := model.With(np.Options{Samples: 20, TrainingGrid: true})
	t.Predict, err = median(ctx, duration/4, 3, func() error {
		_, err := predictor.Predict(ctx, task.Context, task.Target.X)
		return err
	})
	return t, err
}

func benchModel(name string) (_ *np.Model, _ np.TrainConfig, source process.Source, err error) {
	var plan Plan
	if name == BenchGrid {
		plan.Recipe, source, err = benchGrid()
	} else {
		source = benchSource()
		plan, err = DefaultPlan(name, np.Spec{Size: np.Paper}, data.Generators()[0])
	}
	if err != nil {
		return nil, np.TrainConfig{}, nil, err
	}
	config := plan.Training
	config.Steps, config.SettleSteps, config.Optimiser = 1<<30, 0, nn.Adam(1e-5)
	model, err := plan.Build()
	return model, config, source, err
}

// benchSource draws tasks that span all of [−2, 2], so that every grid has its full size.
func benchSource() process.Source {
	eq := data.Generators()[0].Truth
	return process.SourceFunc(func(rng *rand.Rand) (task process.Task, err error) {
		all := process.Set{X: make([]float64, 75)}
		for i := range all.X {
			all.X[i] = float64(float32(-2 + 4*rng.Float64())) // So that an export holds it exactly.
		}
		all.X[73], all.X[74] = -2, 2
		if all.Y, err = eq.Sample(all.X, rng); err != nil {
			return task, err
		}
		return process.Task{Context: all.Slice(0, 25), Target: all.Slice(25, 75)}, nil
	})
}

// stopwatch times laps: two that warm up, and then at least some for a duration.
type stopwatch struct {
	duration, timed time.Duration
	least           int
	last            time.Time
	laps            []time.Duration
}

const warmUps = 2

// lap ends one, and reports whether there are enough.
func (s *stopwatch) lap() bool {
	elapsed := time.Since(s.last)
	if s.laps = append(s.laps, elapsed); len(s.laps) > warmUps {
		s.timed += elapsed
	}
	s.last = time.Now()
	return len(s.laps) >= warmUps+s.least && s.timed >= s.duration
}

func (s *stopwatch) median() time.Duration {
	times := slices.Sorted(slices.Values(s.laps[warmUps:]))
	return times[len(times)/2]
}

// median times work with a stopwatch.
func median(ctx context.Context, duration time.Duration, least int, work func() error) (time.Duration, error) {
	watch := stopwatch{duration: duration, least: least, last: time.Now()}
	for done := false; !done; done = watch.lap() {
		if err := work(); err != nil || ctx.Err() != nil {
			return 0, cmp.Or(err, ctx.Err())
		}
	}
	return watch.median(), nil
}
