// Command train makes the shipped models: those that it is given by name, or all.
// Run it in the root of the repository. A run that was stopped continues.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"

	"github.com/nplab/nplab/internal/names"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/internal/progress"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

// job is where one model is made.
type job struct {
	name   string
	report func(fraction float64)
}

// recipes has a function for each shipped model, which trains it and saves it at
// the job's path. Each file of this package adds its own.
var recipes = map[string]func(context.Context, job) error{}

func (j job) path() string {
	return filepath.Join("results", "models", "shipped", j.name+".safetensors")
}

// checkpoint names the work in progress on a recipe.
func (j job) checkpoint(recipe any) (string, error) {
	text, err := json.Marshal([]any{np.Numerics, recipe})
	return filepath.Join("runs", "models", fmt.Sprintf("%s-%.6x.safetensors", j.name, sha256.Sum256(text))), err
}

// train makes a neural process.
func (j job) train(ctx context.Context, recipe np.Recipe, source process.Source) error {
	model, err := recipe.Build()
	if err != nil {
		return err
	}
	trainer, err := np.NewTrainer(model, source, recipe.Training)
	if err != nil {
		return err
	}
	if trainer.Checkpoint, err = j.checkpoint(recipe); err != nil {
		return err
	}
	trainer.Progress = func(h np.History) { j.report(float64(len(h.Loss)) / float64(h.Config.Steps)) }
	if err := trainer.Run(ctx); err != nil {
		return err
	}
	return model.Save(j.path())
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(chosen []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	all := slices.Sorted(maps.Keys(recipes))
	if len(chosen) == 0 {
		chosen = all
	}
	board := progress.NewBoard(os.Stderr, len(chosen), float64(len(chosen)))
	defer board.Close()
	return parallel.For(len(chosen), func(i int) error {
		name, err := names.Parse("shipped model", chosen[i], all...)
		if err != nil {
			return err
		}
		bar := board.Start(name, 1)
		err = recipes[name](ctx, job{name, bar.Set})
		bar.Finish(err)
		return err
	})
}
