package experiments

import (
	"cmp"

	"github.com/nplab/nplab/np"
)

// entrant is a model in a study, with its compact shapes and budgets. All were
// chosen on validation tasks.
type entrant struct {
	name            string // Of the row, and of the model unless that is given.
	model           string
	quick, standard effort
}

// effort is what a compact model gets in a preset.
type effort struct {
	spec         np.Spec
	steps, batch int
	targets      int     // In a training task, if the study lets it choose.
	rate         float64 // Multiplies the model's own learning rates.
	seconds      float64 // For the whole job, roughly, on one core.
}

var (
	plain    = np.Spec{}
	harmonic = np.Spec{Harmonics: 12}
	wide     = np.Spec{Harmonics: 12, Capacity: 1.5}
	tokens   = np.Spec{Harmonics: 6}
	far      = np.Spec{ReceptiveField: 4}
	farWide  = np.Spec{ReceptiveField: 4, Capacity: 1.5, Depth: 1.5}
	spectral = np.Spec{Summary: np.SpectralSummary, Harmonics: 24}
)

func withKVV(s np.Spec) np.Spec {
	s.Covariance = np.KVVCovariance
	return s
}

var regressionEntrants = []entrant{
	{"cnp", "", effort{harmonic, 3000, 16, 32, 0.5, 3}, effort{wide, 30_000, 32, 32, 0.5, 90}},
	{"np", "", effort{harmonic, 1500, 16, 48, 0.5, 5}, effort{harmonic, 16_000, 32, 48, 0.5, 130}},
	{"acnp", "", effort{tokens, 1200, 16, 32, 0.5, 3}, effort{tokens, 20_000, 16, 32, 0.5, 50}},
	{"anp", "", effort{tokens, 1200, 16, 16, 0.5, 4}, effort{tokens, 20_000, 16, 16, 0.5, 75}},
	{"convcnp", "", effort{far, 3000, 8, 48, 1, 5}, effort{np.Spec{ReceptiveField: 5, Capacity: 2, Depth: 2, MultiScale: true}, 64_000, 16, 48, 1, 560}},
	{"convnp", "", effort{far, 1800, 8, 32, 1, 4}, effort{np.Spec{ReceptiveField: 4, Capacity: 1.5, Resolution: 1.5}, 16_000, 8, 32, 1, 100}},
	{"gnp", "", effort{plain, 1800, 4, 48, 1, 5}, effort{np.Spec{Resolution: 1.5}, 14_000, 8, 48, 1, 170}},
	{"gnp-lowrank", "", effort{harmonic, 2000, 16, 24, 0.5, 3}, effort{harmonic, 30_000, 32, 24, 0.5, 70}},
	{"agnp", "", effort{tokens, 1200, 16, 24, 0.5, 3}, effort{tokens, 20_000, 16, 24, 0.5, 50}},
	{"convgnp", "", effort{far, 2400, 8, 24, 1, 3}, effort{farWide, 12_000, 16, 24, 1, 55}},
	{"convgnp-kvv", "convgnp", effort{withKVV(far), 2400, 8, 24, 1, 3}, effort{withKVV(farWide), 12_000, 16, 24, 1, 60}},
	{"tnp-d", "", effort{tokens, 800, 16, 32, 0.5, 5}, effort{tokens, 14_000, 16, 32, 0.4, 80}},
	{"tnp-a", "", effort{tokens, 800, 16, 16, 0.5, 6}, effort{tokens, 16_000, 16, 32, 0.4, 160}},
	{"tnp-nd", "", effort{tokens, 800, 16, 0, 0.5, 5}, effort{tokens, 14_000, 16, 0, 0.4, 80}},
}

var switchingEntrants = []entrant{
	{"cnp", "", effort{harmonic, 2000, 16, 0, 0.5, 3}, effort{harmonic, 20_000, 16, 0, 0.5, 35}},
	{"convcnp", "", effort{far, 1500, 8, 0, 1, 2}, effort{far, 12_000, 8, 0, 1, 20}},
}

var thompsonEntrants = []entrant{
	{"np", "", effort{spectral, 1200, 16, 16, 0.5, 3}, effort{spectral, 24_000, 32, 16, 0.5, 85}},
	{"np-mean", "np", effort{harmonic, 800, 16, 16, 0.5, 2}, effort{harmonic, 10_000, 32, 16, 0.5, 35}},
	{"convnp", "", effort{plain, 2000, 4, 50, 1, 2}, effort{plain, 12_000, 8, 50, 1, 20}},
	{"gnp", "", effort{plain, 1200, 4, 50, 1, 3}, effort{plain, 6000, 8, 50, 1, 35}},
}

var banditEntrants = []entrant{
	{"cnp", "", effort{tokens, 2500, 8, 0, 1, 3}, effort{tokens, 16_000, 8, 0, 0.5, 30}},
	{"np", "", effort{tokens, 1200, 8, 0, 1, 4}, effort{tokens, 10_000, 8, 0, 0.5, 45}},
	{"tnp-d", "", effort{np.Spec{Harmonics: 6, Capacity: 0.5, Depth: 0.7}, 1500, 8, 0, 1, 5}, effort{np.Spec{Harmonics: 6, Capacity: 0.5, Depth: 0.7}, 14_000, 8, 0, 0.5, 100}},
}

// The SNP and its baseline get the same sequences.
var snpEntrants = []entrant{
	{"snp", "", effort{tokens, 1000, 4, 0, 2, 8}, effort{tokens, 5000, 8, 0, 1, 75}},
	{"pooling-np", "", effort{tokens, 1000, 4, 0, 2, 5}, effort{tokens, 5000, 8, 0, 1, 45}},
}

var (
	coarse = np.Spec{Harmonics: 8, Shrinkage: 100}
	medium = np.Spec{Harmonics: 8, Shrinkage: 100, Capacity: 1.5}
	fine   = np.Spec{Harmonics: 8, Capacity: 2}
	deep   = np.Spec{Capacity: 2, Depth: 1.34, ReceptiveField: 48}
	whole  = np.Spec{Capacity: 2, Depth: 1.34, ReceptiveField: 64} // Sees one corner of a face from the other.
	local  = np.Spec{ReceptiveField: 12}
)

var digitEntrants = []entrant{
	{"cnp", "", effort{coarse, 1500, 8, 128, 0.5, 3}, effort{medium, 12_000, 8, 256, 0.5, 70}},
	{"np", "", effort{coarse, 1000, 8, 128, 0.5, 4}, effort{medium, 12_000, 8, 256, 0.5, 150}},
	{"anp", "", effort{coarse, 600, 8, 128, 0.5, 6}, effort{coarse, 12_000, 8, 256, 0.5, 190}},
	{"convcnp", "", effort{plain, 1500, 4, 0, 1, 5}, effort{deep, 16_000, 16, 0, 0.5, 450}},
	{"convnp", "", effort{plain, 800, 4, 0, 1, 7}, effort{np.Spec{Capacity: 1.5}, 8000, 8, 0, 0.7, 260}},
	{canvasModel, "convcnp", effort{local, 600, 4, 0, 1, 2}, effort{local, 4000, 8, 0, 1, 20}},
}

var faceEntrants = []entrant{
	{"cnp", "", effort{coarse, 1500, 8, 128, 0.5, 3}, effort{fine, 14_000, 16, 256, 0.5, 220}},
	{"np", "", effort{coarse, 1000, 8, 128, 0.5, 4}, effort{medium, 8000, 8, 256, 0.5, 120}},
	{"anp", "", effort{coarse, 600, 8, 128, 0.5, 7}, effort{coarse, 8000, 8, 256, 0.5, 190}},
	{"convcnp", "", effort{plain, 1200, 4, 0, 1, 5}, effort{whole, 16_000, 8, 0, 0.5, 400}},
	{"convnp", "", effort{plain, 600, 4, 0, 1, 7}, effort{plain, 6000, 8, 0, 0.7, 170}},
}

// catalogued returns the name of the entrant's model.
func (e entrant) catalogued() string { return cmp.Or(e.model, e.name) }

func namesOf(entrants []entrant) (names []string) {
	for _, e := range entrants {
		names = append(names, e.name)
	}
	return names
}

// plan returns the entrant's recipe and cost. base holds what the data decide. In
// the paper preset it has the published size and optimiser, and 100,000 steps.
func (e entrant) plan(preset Preset, dataset string, base np.Spec) (Plan, float64, error) {
	chosen := byPreset(preset, e.quick, e.standard, e.standard)
	if preset == Paper {
		chosen = effort{np.Spec{Size: np.Paper, Covariance: chosen.spec.Covariance, Summary: chosen.spec.Summary}, 100_000, 16, 0, 1, 100 * chosen.seconds}
	}
	chosen.spec.XDim, chosen.spec.YDim, chosen.spec.TimeSteps = base.XDim, base.YDim, base.TimeSteps
	chosen.spec.Pixels, chosen.spec.NoiseFloor = base.Pixels, base.NoiseFloor
	recipe, err := np.Named(e.catalogued(), chosen.spec)
	t := &recipe.Training
	t.Seed, t.Data, t.Steps, t.Batch = 1, dataset, chosen.steps, chosen.batch
	t.Optimiser.Rate *= chosen.rate
	t.Optimiser.MuonRate *= chosen.rate
	return Plan{Recipe: recipe, TrainingTargets: chosen.targets}, chosen.seconds, err
}
