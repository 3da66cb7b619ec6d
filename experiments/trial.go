package experiments

import (
	"context"

	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

// trial is the settings of a job that trains a model and scores it. A baseline that
// needs no training has no plan.
type trial struct {
	Plan
	Scoring
	TestTasks int `json:"testTasks"`
	// PriorSamples says that a latent model is judged by its predictions alone, and
	// not by a bound that sees the targets.
	PriorSamples bool `json:"priorSamples,omitzero"`
}

func scoringFor(preset Preset) Scoring {
	return Scoring{Samples: byPreset(preset, 32, 256, 4096), TrainingGrid: preset == Paper}
}

// entrant is a model in a study, with its compact shape and budgets. They are
// chosen on validation tasks.
type entrant struct {
	name            string // Of the row. It is also the model's, unless that is given.
	model           string
	quick, standard effort
}

// effort is what a compact model gets in a preset.
type effort struct {
	spec         np.Spec
	steps, batch int
	seconds      float64 // Roughly, on one core.
}

func namesOf(entrants []entrant) (names []string) {
	for _, e := range entrants {
		names = append(names, e.name)
	}
	return names
}

// plan returns the entrant's recipe and cost. base holds what the data decide. In
// the paper preset it has the published size and optimiser, for the given steps.
func (e entrant) plan(preset Preset, dataset string, base np.Spec, paperSteps int) (Plan, float64, error) {
	chosen := byPreset(preset, e.quick, e.standard, e.standard)
	spec := chosen.spec
	if preset == Paper {
		spec, chosen.seconds = np.Spec{Size: np.Paper, Covariance: spec.Covariance}, 100*chosen.seconds
	}
	spec.XDim, spec.YDim, spec.TimeSteps = base.XDim, base.YDim, base.TimeSteps
	if e.model == "" {
		e.model = e.name
	}
	recipe, err := np.Named(e.model, spec)
	recipe.Training.Seed, recipe.Training.Data, recipe.Training.Steps = 1, dataset, paperSteps
	if preset != Paper {
		recipe.Training.Steps, recipe.Training.Batch = chosen.steps, chosen.batch
	}
	return Plan{Recipe: recipe}, chosen.seconds, err
}

// job returns the job that trains the trial's model and then evaluates it, in the
// share of the time that is left to evaluate.
func (t trial) job(dataset, model string, settings any, cost float64, source process.Source,
	evaluate func(ctx context.Context, w *Workspace, m *np.Model, share float64) error,
) Job {
	const trainingShare = 0.85
	return Job{Dataset: dataset, Model: model, Seed: t.Training.Seed, Settings: settings, Cost: cost, Run: func(ctx context.Context, w *Workspace) error {
		w.Stage(trainingShare)
		m, err := w.Train(ctx, t.Recipe, source)
		if err != nil {
			return err
		}
		return evaluate(ctx, w, m, 1-trainingShare)
	}}
}
