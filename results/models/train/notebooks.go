package main

import (
	"context"

	"github.com/nplab/nplab/experiments"
	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/np"
)

// The notebooks' models of one input, named MODEL-TASK. They have the shapes of the
// studies' compact models, and shorter budgets than preset standard.
func init() {
	for _, m := range []struct {
		model, task  string
		spec         np.Spec
		steps, batch int
		rate         float64 // Multiplies the model's own learning rates.
	}{
		{"cnp", "eq", np.Spec{Harmonics: 12}, 20_000, 32, 0.5},
		{"np", "eq", np.Spec{Summary: np.SpectralSummary, Harmonics: 24}, 12_000, 32, 0.5},
		{"convcnp", "eq", np.Spec{}, 8000, 8, 1},
		{"convnp", "eq", np.Spec{Capacity: 2}, 16_000, 8, 1},
		{"gnp", "eq", np.Spec{}, 8000, 8, 1},
		{"convnp", "sawtooth", np.Spec{Capacity: 2}, 12_000, 8, 1},
		{"gnp", "sawtooth", np.Spec{}, 5000, 4, 1},
	} {
		recipes[m.model+"-"+m.task] = func(ctx context.Context, j job) error {
			generator, err := data.Find(m.task)
			if err != nil {
				return err
			}
			plan, err := experiments.DefaultPlan(m.model, m.spec, generator)
			if err == nil && m.spec.Harmonics > 0 { // The default plan would leave them out.
				plan.Recipe, err = np.Named(m.model, m.spec)
			}
			if err != nil {
				return err
			}
			t := &plan.Training
			t.Seed, t.Data, t.Steps, t.Batch = 1, m.task, m.steps, m.batch
			t.Optimiser.Rate *= m.rate
			t.Optimiser.MuonRate *= m.rate
			return j.train(ctx, plan.Recipe, plan.Source(generator))
		}
	}
}
