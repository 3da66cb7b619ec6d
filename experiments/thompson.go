package experiments

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

var thompsonStudy = Study{
	Name:    "thompson",
	Title:   "Thompson sampling",
	Summary: "Minimising functions drawn from a GP by evaluating, at each step, the minimiser of one function drawn from the model (Garnelo et al. 2018).",
	Cites:   []string{"garnelo2018np"},
	Jobs:    thompsonJobs,
	Report:  thompsonReport,
}

var (
	thompsonScales = []float64{0.1, 0.25, 0.5}
	thompsonGrid   = floats.Span(make([]float64, 100), -2, 2)
)

// The figure shows this many steps at this length scale, after three observations.
const headlineScale, shownSteps, hiddenSteps = 0.25, 4, 3

func scaleSetting(scale float64) string { return fmt.Sprint("scale-", scale) }

// search is the minimisation of functions of one length scale.
type search struct {
	trial
	Scale float64 `json:"scale"`
}

func thompsonJobs(preset Preset) (jobs []Job, err error) {
	for _, scale := range thompsonScales {
		base := search{trial{Scoring: Scoring{Samples: 1}, TestTasks: byPreset(preset, 128, 2000, 10_000), PriorSamples: true}, scale}
		for model, p := range []process.Predictor{nil, base.prior()} {
			name := []string{"random", "gp"}[model]
			jobs = append(jobs, Job{
				Dataset: scaleSetting(scale), Model: name, Settings: base, Cost: 1e-3 * float64(base.TestTasks),
				Run: func(ctx context.Context, w *Workspace) error { return base.evaluate(ctx, w, name, p, 1) },
			})
		}
		for _, e := range thompsonEntrants {
			s := base
			plan, cost, err := e.plan(preset, "eq "+scaleSetting(scale), np.Spec{})
			if err != nil {
				return nil, err
			}
			if s.Plan = plan; s.Architecture.Name != "np" { // A grid should see the same number of cells in a length scale.
				s.Scaling.X, cost = np.Units{{Scale: scale / headlineScale}}, cost*headlineScale/scale
			}
			jobs = append(jobs, s.job(scaleSetting(scale), e.name, s, cost, s, func(ctx context.Context, w *Workspace, m *np.Model, share float64) error {
				return s.evaluate(ctx, w, e.name, m, share)
			}))
		}
	}
	return jobs, nil
}

// prior is the noiseless process that the functions come from.
func (s search) prior() gp.Process { return gp.Process{Kernel: gp.EQ(s.Scale)} }

// Draw returns a training task with up to 24 context points. As in a
// search, the context gathers near its own best point: each further point is a
// neighbour of that, with a probability that is drawn for the task. The choice uses
// no unseen value. A little noise keeps the likelihood of such smooth values bounded.
func (s search) Draw(rng *rand.Rand) (process.Task, error) {
	noisy := s.prior()
	noisy.NoiseVariance = 0.01 * 0.01
	y, err := noisy.Sample(thompsonGrid, rng)
	if err != nil {
		return process.Task{}, err
	}
	order, n, greed := rng.Perm(len(y)), rng.IntN(25), 0.7*rng.Float64()
	for i, best := 1, order[0]; i < n; i++ {
		neighbour := best + int(math.Round(rng.NormFloat64()*s.Scale/2/(thompsonGrid[1]-thompsonGrid[0])))
		if j := slices.Index(order, neighbour); j > i && rng.Float64() < greed {
			order[i], order[j] = order[j], order[i]
		}
		if y[order[i]] < y[best] {
			best = order[i]
		}
	}
	points := process.Set{X: thompsonGrid, Y: y}.Pick(order)
	return process.Task{Context: points.Slice(0, n), Target: points.Slice(n, n+cmp.Or(s.TrainingTargets, 50))}, nil
}

// minimise returns the number of evaluations, the last included, up to the grid's
// minimiser of f. A nil predictor searches at random. watch, if set, sees each step.
func (s search) minimise(ctx context.Context, p process.Predictor, f []float64, rng *rand.Rand, watch func(observed process.Set, draw []float64, next int) error) (int, error) {
	var observed process.Set
	for order, best := rng.Perm(len(f)), floats.MinIdx(f); ; {
		next, draw := order[observed.Len()], []float64(nil)
		var err error
		if p != nil {
			fresh, _ := s.predictor(p, rng.Int())
			next, draw, err = process.Thompson(ctx, fresh, observed, thompsonGrid, rng)
		}
		if err == nil && watch != nil {
			err = watch(observed, draw, next)
		}
		if err != nil || next == best {
			return observed.Len() + 1, err
		}
		observed.X, observed.Y = append(observed.X, thompsonGrid[next]), append(observed.Y, f[next])
	}
}

// score returns the evaluations for function i of a split, relative to the number
// that random search needs on average.
func (s search) score(ctx context.Context, p process.Predictor, split data.Split, i int) (float64, error) {
	f, err := s.prior().Sample(thompsonGrid, split.Rand("thompson "+scaleSetting(s.Scale), i))
	if err != nil {
		return 0, err
	}
	n, err := s.minimise(ctx, p, f, seed.Rand(seed.Key("search"), uint64(i)), nil)
	return float64(n) / (float64(len(f)+1) / 2), err
}

func (s search) evaluate(ctx context.Context, w *Workspace, model string, p process.Predictor, share float64) error {
	w.Stage(share)
	if err := w.Score(ctx, []Key{{"eq", scaleSetting(s.Scale), model, "evaluations"}}, s.TestTasks, func(i int) ([]float64, error) {
		score, err := s.score(ctx, p, data.Test, i)
		return []float64{score}, err
	}); err != nil || p == nil || s.Scale != headlineScale {
		return err
	}
	rng := data.Illustration.Rand("thompson", 0)
	f, err := s.prior().Sample(thompsonGrid, rng)
	if err != nil {
		return err
	}
	w.Keep("function", f)
	_, err = s.minimise(ctx, p, f, rng, func(observed process.Set, draw []float64, next int) error {
		if n := observed.Len(); n < hiddenSteps || n >= hiddenSteps+shownSteps {
			return nil
		}
		name := fmt.Sprint("step-", observed.Len()+1)
		w.Keep(name+"/draw", draw)
		w.Keep(name+"/next", []float64{thompsonGrid[next], draw[next]})
		return w.sketch(ctx, name, s.forDrawing(p), observed, thompsonGrid, 0)
	})
	return err
}

func thompsonReport(preset Preset, records Records) ([]reports.Table, []reports.Figure, error) {
	notes, err := methodNotes(preset, records, "functions")
	table := reports.Table{Name: "thompson", Title: "Evaluations to reach the minimum, relative to random search", Notes: append(notes,
		"Functions are noiseless EQ draws on 100 even points of [−2, 2]. No point is evaluated twice, and a search stops at the grid's minimiser. "+
			"Counts are divided by 50.5, the mean for random search. Each model is trained for its length scale, on values with noise of deviation 0.01 and "+
			"contexts that gather near their best point.",
		"The NP departs from the paper's: its deep set sums a spectrum of the context, which its decoder turns to each input. "+
			"The row marked mean summary has the usual perceptron on [x; y] and mean pooling.",
		"Published values are from the replication poster of Findeis, Langer and Ovsianas (10000 functions). It states neither kernel nor grid, "+
			"so placing them under length scale 0.25 is our choice, and they are not strictly comparable.")}
	var keys []Key
	for _, scale := range thompsonScales {
		table.Columns = append(table.Columns, reports.Column{Title: fmt.Sprint("Length scale ", scale), Better: reports.Lower, Digits: 3})
		keys = append(keys, Key{"eq", scaleSetting(scale), "", "evaluations"})
	}
	published := func(label string, value float64) reports.Row {
		return reports.Row{Label: label, Cells: []reports.Cell{{}, reports.Given(value, 0)}}
	}
	table.Groups = []reports.Group{
		{Title: "Baselines", Role: reports.Reference, Rows: records.Rows(keys, "random", "gp")},
		{Title: "Trained here", Rows: records.Rows(keys, namesOf(thompsonEntrants)...)},
		{Title: "Published", Role: reports.Published, Rows: []reports.Row{published("GP", 0.13), published("NP", 0.27)}},
	}
	return []reports.Table{table}, []reports.Figure{thompsonFigure(records)}, err
}

func thompsonFigure(records Records) reports.Figure {
	f := reports.Figure{
		Name: "thompson-steps", Title: "Four iterations of Thompson sampling", Columns: shownSteps, Aspect: 0.8,
		Caption: "Each model draws one function, and evaluates the true one where that is lowest. A row ends early if the minimum has been found.",
	}
	for _, model := range []string{"gp", "np", "convnp", "gnp"} {
		r := records.Find(scaleSetting(headlineScale), model)
		for step := hiddenSteps + 1; step <= hiddenSteps+shownSteps && r != nil; step++ {
			name, panel := fmt.Sprint("step-", step), reports.Panel{Title: title(model) + ": found"}
			if next := r.series(name + "/next"); len(next) > 0 {
				s := r.sketch(name)
				s.Samples = [][]float64{r.series(name + "/draw")}
				panel = s.Panel(fmt.Sprintf("%s, step %d", title(model), step), nil)
				panel.Series = append(panel.Series, reports.Series{Label: "Next", Style: reports.Dots, Colour: reports.Colour(1), X: next[:1], Y: next[1:]})
			}
			panel.Series = append(panel.Series, reports.Series{Label: "Function", Style: reports.Dashed, X: thompsonGrid, Y: r.series("function")})
			f.Panels = append(f.Panels, panel)
		}
	}
	f.ShareY()
	f.LabelAxes("x", "y")
	return f
}
