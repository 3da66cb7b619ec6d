package experiments

import (
	"cmp"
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

	trainingShare float64 // Of the job's time, for its progress bar. Zero means 0.85.
}

func scoringFor(preset Preset) Scoring {
	return Scoring{Samples: byPreset(preset, 32, 256, 4096), TrainingGrid: preset == Paper}
}

// job returns the job that trains the trial's model and then evaluates it, in the
// share of the time that is left to evaluate.
func (t trial) job(dataset, model string, settings any, cost float64, source process.Source,
	evaluate func(ctx context.Context, w *Workspace, m *np.Model, share float64) error,
) Job {
	trainingShare := cmp.Or(t.trainingShare, 0.85)
	return Job{Dataset: dataset, Model: model, Seed: t.Training.Seed, Settings: settings, Cost: cost, Run: func(ctx context.Context, w *Workspace) error {
		w.Stage(trainingShare)
		m, err := w.Train(ctx, t.Recipe, source)
		if err != nil {
			return err
		}
		return evaluate(ctx, w, m, 1-trainingShare)
	}}
}
