package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

var imagesStudy = Study{
	Name:    "images",
	Title:   "Image completion",
	Summary: "Predicting every pixel of an image from some of them (Garnelo et al. 2018; Gordon et al. 2020).",
	Cites:   []string{"garnelo2018cnp", "gordon2020convcnp", "foong2020convnp", "dubois2020family", "lecun1998mnist", "liu2015celeba"},
	Jobs:    imagesJobs,
	Report:  imagesReport,
}

const (
	leastPixelSD = 0.01 // As in Dubois et al. (2020).
	gpThinning   = 4    // The GP is slow, so it is tested on this many times fewer images.
	shareSetting = "random-30pct"
)

// errorSetting is a column of the CNP paper's table.
type errorSetting struct {
	order  string
	pixels int
}

var errorSettings = []errorSetting{{"random", 10}, {"random", 100}, {"random", 1000}, {"ordered", 10}, {"ordered", 100}, {"ordered", 1000}}

func (s errorSetting) key(dataset, model string) Key {
	return Key{dataset, fmt.Sprint(s.order, "-", s.pixels), model, "mse"}
}

func (s errorSetting) mask() data.Mask {
	if s.order == "ordered" {
		return data.FirstPixels(s.pixels)
	}
	return data.RandomPixels(s.pixels)
}

// completing is the settings of a job that completes images.
type completing struct {
	trial
	// Images thins CelebA to about so many. Zero keeps them all.
	Images int `json:"images,omitzero"`
	// Tuning is the number of images on which a baseline is fitted.
	Tuning int `json:"tuning,omitzero"`
	// Focus is the share of training contexts that are drawn as in the test of likelihood,
	// beside the usual mixture.
	Focus float64 `json:"focus,omitzero"`
}

func imagesJobs(preset Preset) (jobs []Job, err error) {
	for _, source := range append(withStandIn(preset, "mnist"), &imageSource{name: "celeba", most: byPreset(preset, 2000, 60_000, 0)}) {
		c := completing{trial: trial{Scoring: Scoring{Samples: byPreset(preset, 8, 16, 512)}, TestTasks: byPreset(preset, 32, 1000, 10_000)}, Images: source.most}
		side, channels, entrants := 28, 1, digitEntrants
		if source.name == "celeba" {
			side, channels, entrants = 32, 3, faceEntrants
		}
		baseline := c
		baseline.Scoring, baseline.Tuning = Scoring{}, byPreset(preset, 8, 64, 256)
		perTask := float64(channels * c.TestTasks)
		jobs = append(jobs, source.job(Job{Model: "knn", Settings: baseline, Cost: 0.004 * perTask}, baseline.runNeighbours))
		baseline.TestTasks /= gpThinning
		jobs = append(jobs, source.job(Job{Model: "gp", Settings: baseline, Cost: 2 + 0.02*perTask}, baseline.runGP))
		for _, e := range entrants {
			var cost float64
			if c.Plan, cost, err = imagePlan(preset, e, source.name, side, channels); err != nil {
				return nil, err
			}
			if c.Focus = 0; channels == 1 && e.name == "convcnp" {
				c.Focus = 2.0 / 3
			}
			run := c.runModel
			if e.name == canvasModel {
				c.TestTasks, run = 0, c.runCanvas
			}
			jobs = append(jobs, source.job(Job{Model: e.name, Seed: c.Training.Seed, Settings: c, Cost: cost}, run))
		}
	}
	return jobs, nil
}

// imagePlan returns an entrant's plan for square images. Its scaling brings the values
// to order one and, for a model without a grid, the positions to ±2.
func imagePlan(preset Preset, e entrant, dataset string, side, channels int) (Plan, float64, error) {
	value := np.Unit{Scale: 0.25} // Most of a digit is black.
	if channels > 1 {
		value.Centre = 0.5
	}
	entry, err := np.Find(e.catalogued())
	if err != nil {
		return Plan{}, 0, err
	}
	onGrid := entry.Traits.Has(np.Equivariant)
	plan, cost, err := e.plan(preset, dataset, np.Spec{XDim: 2, YDim: channels, Pixels: onGrid, NoiseFloor: leastPixelSD / value.Scale})
	for range channels {
		plan.Scaling.Y = append(plan.Scaling.Y, value)
	}
	if position := (np.Unit{Centre: float64(side-1) / 2, Scale: float64(side) / 4}); !onGrid {
		plan.Scaling.X = np.Units{position, position}
	}
	if t := &plan.Training; preset != Paper {
		t.Objective = np.Objective{Estimator: np.ByELBO, Samples: 1}
		if !onGrid { // Left to itself, a perceptron learns the flat background and calls the rest noise.
			t.SettleSteps = t.Steps / 4
		}
	}
	return plan, cost, err
}

// imageTask returns task i of a setting, which is on image i.
func imageTask(set data.ImageSet, split data.Split, setting string, mask data.Mask, i int) process.Task {
	return data.Completion(set.Part(split).At(i), mask, split.Rand("images "+setting, i))
}

func squaredError(mean, truth []float64) float64 {
	return math.Pow(floats.Distance(mean, truth, 2), 2) / float64(len(truth))
}

// completer is a way to complete images: a mean for task i of a setting and, unless it is
// nil, the log-likelihood of a task per value.
type completer struct {
	mean          func(s errorSetting, task process.Task, i int) ([]float64, error)
	logLikelihood func(task process.Task, i int) (float64, error)
}

// score fills the job's row of both tables.
func (c completing) score(ctx context.Context, w *Workspace, set data.ImageSet, by completer, share float64) error {
	dataset, model := w.record.Dataset, w.record.Model
	var keys []Key
	for _, s := range errorSettings {
		keys = append(keys, s.key(dataset, model))
	}
	if by.logLikelihood != nil {
		keys = append(keys, Key{dataset, shareSetting, model, "loglik"})
	}
	w.Stage(share)
	return w.Score(ctx, keys, min(c.TestTasks, set.Test.Len()), func(i int) (scores []float64, err error) {
		for j, s := range errorSettings {
			task := imageTask(set, data.Test, keys[j].Setting, s.mask(), i)
			mean, err := by.mean(s, task, i)
			if err != nil {
				return nil, err
			}
			scores = append(scores, squaredError(mean, task.Target.Y))
		}
		if by.logLikelihood == nil {
			return scores, nil
		}
		perValue, err := by.logLikelihood(imageTask(set, data.Test, shareSetting, data.RandomShare(0.3), i), i)
		return append(scores, perValue*float64(set.Test.Channels)), err
	})
}

func (c completing) runModel(ctx context.Context, w *Workspace, set data.ImageSet) error {
	w.Stage(0.8)
	m, err := w.Train(ctx, c.Recipe, set.Training.Completions(func(pixels int, rng *rand.Rand) []int {
		if rng.Float64() < c.Focus {
			return data.RandomShare(0.3)(pixels, rng)
		}
		return data.MixedPixels(pixels, rng)
	}, c.TrainingTargets))
	if err != nil {
		return err
	}
	if err := c.score(ctx, w, set, completer{
		mean: func(_ errorSetting, task process.Task, i int) ([]float64, error) {
			p, _ := c.predictor(m, i)
			prediction, err := p.Predict(ctx, task.Context, task.Target.X)
			if err != nil {
				return nil, err
			}
			return prediction.Mean(), nil
		},
		logLikelihood: func(task process.Task, i int) (float64, error) { return c.PerTarget(ctx, m, task, i) },
	}, 0.2); err != nil {
		return err
	}
	return c.illustrate(ctx, w, m, set)
}
