package experiments

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

// saveEvery bounds the work that a killed job loses.
const saveEvery = 5 * time.Second

// Workspace is where a job works. Training and scoring through it are saved as
// they go, so a job that is run again continues where it stopped.
type Workspace struct {
	dir      string
	store    data.Store
	record   *Record
	saved    time.Time
	progress func(fraction float64)
	// The current stage covers this part of the job.
	stageStart, stageShare float64
	// limit bounds the steps and the test tasks. Only tests lower it.
	limit int
}

// Data returns the store of real data sets.
func (w *Workspace) Data() data.Store { return w.store }

// Stage starts a part of the job that takes about the given share of its time.
// Progress within the next call of Train or Score is reported against it.
func (w *Workspace) Stage(share float64) {
	w.stageStart, w.stageShare = w.stageStart+w.stageShare, share
}

// advance reports progress through the stage, and saves the record if it is due.
func (w *Workspace) advance(done, total int) error {
	w.progress(min(w.stageStart+w.stageShare*float64(done)/float64(total), 1))
	if time.Since(w.saved) < saveEvery {
		return nil
	}
	return w.save()
}

func (w *Workspace) recordPath() string { return filepath.Join(w.dir, "record.json") }

func (w *Workspace) save() error {
	w.record.Seconds = math.Round(1000*(w.record.Seconds+time.Since(w.saved).Seconds())) / 1000
	w.saved = time.Now()
	return w.record.Save(w.recordPath())
}

// Train builds and trains the job's model, and records its size and learning curve.
func (w *Workspace) Train(ctx context.Context, recipe np.Recipe, source process.Source) (*np.Model, error) {
	recipe.Training.Steps, recipe.Training.Seed = w.adjust(recipe.Training.Steps, recipe.Training.Seed)
	model, err := recipe.Build()
	if err != nil {
		return nil, err
	}
	trainer, err := np.NewTrainer(model, source, recipe.Training)
	if err != nil {
		return nil, err
	}
	trainer.Checkpoint, trainer.SaveEvery = w.checkpoint(), saveEvery
	trainer.Progress = func(h np.History) { w.follow(h.Loss, h.Config.Steps) }
	if err := trainer.Run(ctx); err != nil {
		return nil, err
	}
	w.keepTraining(model.Params(), model.History().Loss)
	return model, nil
}

// adjust returns the steps and the seed of this run of the job.
func (w *Workspace) adjust(steps int, seed uint64) (int, uint64) {
	return min(steps, w.limit), seed + uint64(w.record.Repeat)
}

func (w *Workspace) checkpoint() string { return filepath.Join(w.dir, "model.safetensors") }

func (w *Workspace) follow(loss []float32, steps int) {
	_ = w.advance(len(loss), steps) // If the folder cannot be written, the checkpoint says so.
}

func (w *Workspace) keepTraining(params *nn.Params, loss []float32) {
	w.record.Parameters = params.Count()
	steps, objective := reports.LearningCurve(loss, 40)
	w.Keep("curve/step", steps)
	w.Keep("curve/objective", objective)
}

// Keep stores numbers in the record, for figures.
func (w *Workspace) Keep(name string, values []float64) {
	if w.record.Series == nil {
		w.record.Series = map[string][]float32{}
	}
	w.record.Series[name] = make([]float32, len(values))
	for i, v := range values {
		w.record.Series[name][i] = shorten(v)
	}
}

// shorten keeps five significant digits, far more than any interval resolves,
// which halves the size of a record.
func shorten(v float64) float32 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 4, 64), 32) // Out of range it is infinite, and saving says so.
	return float32(short)
}

// Score records, for tasks 0 to n−1, a value for each key. score is called on
// several goroutines.
func (w *Workspace) Score(ctx context.Context, keys []Key, n int, score func(task int) ([]float64, error)) error {
	n, scores := min(n, w.limit), &w.record.Scores
	first := slices.IndexFunc(*scores, func(s Score) bool { return s.Key == keys[0] })
	if first < 0 {
		first = len(*scores)
		for _, key := range keys {
			*scores = append(*scores, Score{Key: key})
		}
	}
	own := (*scores)[first:][:len(keys)]
	for done := len(own[0].Values); done < n; done = len(own[0].Values) {
		block := make([][]float64, min(64, n-done))
		if err := parallel.For(len(block), func(i int) (err error) {
			if err = ctx.Err(); err == nil {
				block[i], err = score(done + i)
			}
			return err
		}); err != nil {
			return fmt.Errorf("scoring %s on %s, %s: %w", keys[0].Model, keys[0].Dataset, keys[0].Setting, err)
		}
		for _, values := range block {
			for m := range own {
				own[m].Values = append(own[m].Values, shorten(values[m]))
			}
		}
		if err := w.advance(done+len(block), n); err != nil {
			return err
		}
	}
	return nil
}
