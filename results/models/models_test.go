package models_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/results/models"
)

func ExampleLoad() {
	model, err := models.Load("gnp-eq")
	if err != nil {
		log.Fatal(err)
	}
	prediction, err := model.Predict(context.Background(), process.Set{X: []float64{0}, Y: []float64{1}}, []float64{0, 5})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Variance %.1f at the observation, and %.0f far away\n", prediction.Variance()[0], prediction.Variance()[1])
	// Output: Variance 0.0 at the observation, and 1 far away
}

func ExampleLoadClassifier() {
	model, err := models.LoadClassifier("fewshot-glyphs")
	if err != nil {
		log.Fatal(err)
	}
	episode, err := data.Episodes{Characters: data.Glyphs().Test, Ways: 5, Shots: 1, Queries: 1}.Draw(rand.New(rand.NewPCG(1, 2)))
	if err != nil {
		log.Fatal(err)
	}
	probabilities, err := model.Classify(context.Background(), episode.Support, episode.QueryImages())
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range probabilities {
		fmt.Print(floats.MaxIdx(p), " ")
	}
	// Output: 0 1 2 3 4
}

func TestEveryShippedModelLoadsTrained(t *testing.T) {
	for _, name := range models.Names() {
		if m, err := models.Load(name); strings.HasPrefix(name, "fewshot") {
			if err == nil || !strings.Contains(err.Error(), "another kind of model") {
				t.Errorf("%s as a neural process gave %v", name, err)
			}
		} else if err != nil || len(m.History().Loss) != m.History().Config.Steps {
			t.Errorf("%s is not fully trained, or gave %v", name, err)
		}
	}
}
