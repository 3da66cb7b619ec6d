package experiments

import (
	"math"
	"slices"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/np/nn"
)

// gnpBudget is what a compact model gets in a preset.
type gnpBudget struct {
	capacity float64
	batch    int
	steps    [5]int // For each generator.
}

var gnpBudgets = map[Preset]map[string]gnpBudget{
	Quick: {
		"gnp":     {1, 4, [5]int{3000, 2800, 1100, 1000, 1000}},
		"convcnp": {1, 8, [5]int{2500, 2500, 3000, 3000, 3000}},
		"convnp":  {1, 4, [5]int{3000, 3000, 2500, 2500, 2500}},
		"anp":     {1, 16, [5]int{1200, 1200, 1000, 300, 600}},
	},
	Standard: {
		"gnp":     {1, 8, [5]int{12_000, 12_000, 12_000, 12_000, 12_000}},
		"convcnp": {2, 16, [5]int{10_000, 10_000, 20_000}},
		"convnp":  {2, 8, [5]int{16_000, 16_000, 16_000, 16_000, 16_000}},
		"anp":     {1.5, 16, [5]int{16_000, 16_000, 16_000, 8000, 12_000}},
	},
}

// deeperConvCNPs has the steps of the standard ConvCNP on the data with a sawtooth, where it
// gains from twice the blocks, a finer grid and half the rates.
var deeperConvCNPs = map[string]int{"sawtooth": 36_000, "mixture": 48_000}

func gnpPlan(preset Preset, model string, g data.Generator) (Plan, error) {
	if preset == Paper {
		return DefaultPlan(model, np.Spec{Size: np.Paper}, g)
	}
	b := gnpBudgets[preset][model]
	plan, err := DefaultPlan(model, np.Spec{Capacity: b.capacity}, g)
	if steps, ok := deeperConvCNPs[g.Name]; ok && preset == Standard && model == "convcnp" {
		plan.Recipe, err = np.Named(model, np.Spec{Capacity: b.capacity, Depth: 2, Resolution: 2, ReceptiveField: 8})
		t := &plan.Training
		t.Seed, t.Data, t.Batch, t.Steps, t.Optimiser = 1, g.Name, b.batch, steps, nn.Muon()
		return plan, err
	}
	plan.Training.Batch = b.batch
	plan.Training.Steps = b.steps[slices.IndexFunc(data.Generators(), func(other data.Generator) bool { return other.Name == g.Name })]
	return plan, err
}

// cost guesses the seconds of a job's two stages, from the seconds that a compact
// model takes for one training task.
func (s gnpSettings) cost(g data.Generator) (training, scoring float64) {
	name := s.Architecture.Name
	perTask := map[string]float64{"gnp": 6e-4, "convcnp": 1.6e-4, "convnp": 2e-4, "anp": 2.5e-4 * float64(g.Points) / 50}[name]
	perTask *= math.Pow(max(shapes[g.Name][name].Resolution, 1), map[string]float64{"gnp": 2.3, "convcnp": 1, "convnp": 0.6}[name])
	passes := 0.5 // In scoring a task, counted in training tasks.
	switch name {
	case "convcnp":
		passes = float64(g.Points) / 5
	case "convnp", "anp":
		passes = float64(s.Samples) / float64(4*s.Training.Objective.Samples)
	}
	return perTask * float64(s.Training.Steps*s.Training.Batch), perTask * passes * float64(len(data.Settings())*s.TestTasks)
}
