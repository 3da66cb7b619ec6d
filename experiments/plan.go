package experiments

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/internal/progress"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

// Plan is a recipe, with the way in which its training tasks are drawn.
type Plan struct {
	np.Recipe
	// UniformContexts draws context sizes as the paper does. See [data.Generator.Training].
	UniformContexts bool `json:"uniformContexts,omitzero"`
	// TrainingTargets, if set, replaces a study's own number of targets in training.
	TrainingTargets int `json:"trainingTargets,omitzero"`
}

// shapes fits compact models to the generators that need finer or wider views
// than the default. They were chosen on validation tasks.
var shapes = map[string]map[string]np.Spec{
	"eq":     {"convnp": {Resolution: 0.75}},
	"matern": {},
	"weakly-periodic": {
		"gnp": {Resolution: 2}, "convcnp": {Resolution: 1.5, ReceptiveField: 4}, "convnp": {Resolution: 3, ReceptiveField: 3}, "anp": {Harmonics: 36},
	},
	"sawtooth": {
		"gnp": {Resolution: 2}, "convcnp": {Resolution: 1.5, ReceptiveField: 6}, "convnp": {Resolution: 4, ReceptiveField: 4}, "anp": {Harmonics: 42},
	},
	"mixture": {
		"gnp": {Resolution: 2}, "convcnp": {Resolution: 1.5, ReceptiveField: 4}, "convnp": {Resolution: 2, ReceptiveField: 3},
	},
}

// relatives says whose shape a model takes, if not its own.
var relatives = map[string]string{"convgnp": "convcnp", "acnp": "anp", "agnp": "anp"}

// paperReceptiveFields are those of Bruinsma et al. (2021), where they are not 2.
var paperReceptiveFields = map[string]float64{"weakly-periodic": 4, "sawtooth": 16, "mixture": 16}

// DefaultPlan returns how `nplab train` trains a named model on a generator.
// The generator decides the spec's resolution, receptive field and harmonics.
func DefaultPlan(model string, spec np.Spec, g data.Generator) (Plan, error) {
	entry, err := np.Find(model)
	if err != nil {
		return Plan{}, err
	}
	if entry.Inputs() > 1 {
		return Plan{}, fmt.Errorf("%s needs sequences, and %s has one input; `nplab reproduce snp` trains it", entry.Name, g.Name)
	}
	if spec.Size, err = np.FindSize(string(cmp.Or(spec.Size, np.Compact))); err != nil {
		return Plan{}, err
	}
	shape := shapes[g.Name][cmp.Or(relatives[entry.Name], entry.Name)]
	if spec.Size == np.Paper {
		shape = np.Spec{ReceptiveField: paperReceptiveFields[g.Name]}
	}
	spec.Resolution, spec.ReceptiveField, spec.Harmonics = shape.Resolution, shape.ReceptiveField, shape.Harmonics
	recipe, err := np.Named(model, spec)
	recipe.Training.Seed, recipe.Training.Data = 1, g.Name
	return Plan{Recipe: recipe, UniformContexts: spec.Size == np.Paper}, err
}

// FurtherPlan returns how a model is trained further: as it was before, or by
// default if it is untrained.
func FurtherPlan(model *np.Model, g data.Generator) Plan {
	config := cmp.Or(model.History().Config, np.Training(3000))
	config.SettleSteps, config.Data = 0, g.Name
	return Plan{Recipe: np.Recipe{Architecture: model.Architecture(), Training: config}}
}

// Source returns the plan's training tasks.
func (p Plan) Source(g data.Generator) process.Source {
	if p.UniformContexts {
		return g.Uniform()
	}
	return g.Training()
}

// CheckOutput tells, before any training, if a path cannot name a checkpoint.
func CheckOutput(path string) error {
	info, err := os.Stat(path)
	if path == "" || os.IsPathSeparator(path[len(path)-1]) || err == nil && !info.Mode().IsRegular() || err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("cannot write the model to %q; name a file", path)
	}
	return nil
}

// TrainToFile trains a model, or a new one if it is nil, and saves it. Until it is
// finished the run is kept beside the file, under a name made from all that
// decides it, and the same call continues it. Progress goes to out, which may be nil.
func (p Plan) TrainToFile(ctx context.Context, model *np.Model, g data.Generator, path string, out io.Writer) (_ *np.Model, err error) {
	if err := CheckOutput(path); err != nil {
		return nil, err
	}
	if model == nil {
		if model, err = p.Build(); err != nil {
			return nil, err
		}
	}
	trainer, err := np.NewTrainer(model, p.Source(g), p.Training)
	if err != nil {
		return nil, err
	}
	key := sha256.New()
	if err := json.NewEncoder(key).Encode([]any{np.Numerics, p, model.Params().Weights()}); err != nil {
		return nil, err
	}
	trainer.Checkpoint, trainer.SaveEvery = fmt.Sprintf("%s.%x.partial", path, key.Sum(nil)[:4]), saveEvery
	if err := progress.Follow(out, "training "+p.Architecture.Name, func(report func(float64)) error {
		trainer.Progress = func(h np.History) { report(float64(len(h.Loss)) / float64(h.Config.Steps)) }
		return trainer.Run(ctx)
	}); err != nil {
		return nil, err
	}
	if err := model.Save(path); err != nil {
		return nil, err
	}
	if err := os.Remove(trainer.Checkpoint); !errors.Is(err, os.ErrNotExist) {
		return model, err
	}
	return model, nil
}
