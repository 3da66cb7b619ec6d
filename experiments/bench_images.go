package experiments

import (
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/np/fewshot"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// The benchmarks on images, which take the built-in glyphs. Their tasks are drawn
// beforehand, so that only the networks are timed.
const (
	// BenchGrid is an on-grid ConvCNP of 8 blocks, 64 channels and 7×7 filters. A step
	// completes 16 images of 28×28 pixels from 100 each, and a prediction one.
	BenchGrid = "convcnp-grid"
	// BenchOmniglot is the few-shot encoder of four blocks, in Matching Networks. A step
	// learns from 40 classes of one example and two queries, and a prediction
	// classifies those queries.
	BenchOmniglot = "omniglot"
)

func benchGrid() (np.Recipe, process.Source, error) {
	recipe, err := np.Named("convcnp", np.Spec{Pixels: true, Capacity: 2, Depth: 8.0 / 6, ReceptiveField: 48, NoiseFloor: 0.01})
	recipe.Architecture.Name, recipe.Training.Batch = BenchGrid, 16
	images, tasks := data.Glyphs().Training, make([]process.Task, 64)
	for i := range tasks {
		tasks[i] = data.Completion(images.At(i*data.Drawings), data.RandomPixels(100), seed.Rand(uint64(i)))
	}
	return recipe, process.SourceFunc(func(rng *rand.Rand) (process.Task, error) { return tasks[rng.IntN(len(tasks))], nil }), err
}

// oneEpisode is a source that always gives the same episode.
type oneEpisode process.Episode

func (e oneEpisode) Draw(*rand.Rand) (process.Episode, error) { return process.Episode(e), nil }

func benchEpisode() (fewshot.Config, oneEpisode, error) {
	config := fewshot.Default(fewshot.Matching)
	config.Steps, config.Optimiser = 1<<30, nn.Adam(1e-5)
	episode, err := data.Episodes{Characters: data.Glyphs().Training, Ways: 40, Shots: 1, Queries: 2}.Draw(seed.Rand(1))
	return config, oneEpisode(episode), err
}

// trainUntil trains until done, which is asked after each step.
func trainUntil(ctx context.Context, episode oneEpisode, config fewshot.Config, checkpoint string, done func() bool) (*fewshot.Model, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	model, err := fewshot.Train(running, episode, config, fewshot.TrainOptions{Checkpoint: checkpoint, Progress: func([]float32, int) {
		if done() {
			stop()
		}
	}})
	if errors.Is(err, context.Canceled) {
		err = ctx.Err()
	}
	return model, err
}

func benchOmniglot(ctx context.Context, duration time.Duration) (Timing, error) {
	config, episode, err := benchEpisode()
	if err != nil {
		return Timing{}, err
	}
	watch := stopwatch{duration: duration, least: 3, last: time.Now()}
	model, err := trainUntil(ctx, episode, config, "", watch.lap)
	if err != nil {
		return Timing{}, err
	}
	t := Timing{Model: BenchOmniglot, Parameters: model.Params().Count(), Step: watch.median()}
	var queries []process.Image
	for _, query := range episode.Queries {
		queries = append(queries, query.Image)
	}
	t.Predict, err = median(ctx, duration/4, 3, func() error {
		_, err := model.Classify(ctx, episode.Support, queries)
		return err
	})
	return t, err
}

// exportOmniglot is [ExportBench] for a new classifier.
func exportOmniglot(ctx context.Context, dir string) error {
	config, episode, err := benchEpisode()
	if err != nil {
		return err
	}
	config.Optimiser.Beta1 = 0
	stem, batch := filepath.Join(dir, BenchOmniglot), tensors{}
	for part, examples := range map[string][]process.Example{"support": episode.Support, "queries": episode.Queries} {
		for _, e := range examples {
			batch.add(part, e.Image.Values)
			batch.add(part+".classes", []float64{float64(e.Class)})
		}
	}
	model, err := fewshot.New(config)
	if err != nil {
		return err
	}
	if err := errors.Join(model.Save(stem+".safetensors"), batch.write(stem+".batch.safetensors"), forget(stem+".step.safetensors")); err != nil {
		return err
	}
	_, err = trainUntil(ctx, episode, config, stem+".step.safetensors", func() bool { return true })
	return err
}
