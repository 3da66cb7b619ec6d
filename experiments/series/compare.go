package series

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/internal/progress"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

// Names that a comparison takes, beside those of [Open] and of [np.Catalogue].
const (
	TunedName    = "tuned"    // The general model, trained further on each fold.
	ConstantName = "constant" // The mean and the deviation of each fold's training data.
)

// Comparison says how models are cross-validated. The zero value is the default.
type Comparison struct {
	// Models are compared with the GP and the constant. Those in [np.Catalogue] are trained
	// anew on each fold. Nil means the general model and a new ConvCNP, as far as they take
	// the inputs, and else a new TNP.
	Models []string `json:"-"`
	// Forecast holds out what comes later in the first input, and not points at random.
	Forecast bool      `json:"forecast"`
	Folds    int       `json:"folds"` // Zero means 5.
	Steps    int       `json:"steps"` // The most for each training. Zero means 1,000, or 600 if tuned.
	Seed     uint64    `json:"seed"`
	Progress io.Writer `json:"-"` // May be nil.
}

// Scores are a model's mean scores on each held-out group or, without groups, row.
type Scores struct {
	LogLikelihood []float64 // Of each value on its own.
	SquaredError  []float64
	CRPS          []float64
	Coverage      []float64 // Of the central 95% interval.
}

// Limits on what is scored in each fold. More would hardly narrow the intervals.
const (
	mostScoredRows   = 2000
	mostScoredGroups = 200
)

// fold is what models may learn from, and the tasks on which they are then scored.
type fold struct {
	training []process.Set
	tasks    []process.Task
}

// forecastShare is the part of a series, at its end, that is forecast.
const forecastShare = 0.3

func (c Comparison) folds(series []process.Set) (folds []fold, err error) {
	n, units, rng := cmp.Or(c.Folds, 5), len(series), seed.Rand(c.Seed, seed.Key("folds"))
	if n < 2 || n > 100 {
		return nil, fmt.Errorf("cannot make %d folds; use 2 to 100", n)
	}
	if units == 1 {
		units = series[0].Len()
	}
	order := rng.Perm(units)
	for k := range min(n, units) {
		var f fold
		if len(series) > 1 {
			for i, s := range series {
				if order[i]%n != k {
					f.training = append(f.training, s)
				} else if task := c.hide(s, rng); task.Context.Len() > 0 && len(f.tasks) < mostScoredGroups {
					f.tasks = append(f.tasks, task)
				}
			}
		} else {
			task := divide(series[0], func(i int) bool { return order[i]%n == k })
			if c.Forecast {
				start := func(k int) float64 { return 1 - forecastShare*float64(n-k)/float64(n) }
				task = later(series[0], start(k), start(k+1))
			}
			if task.Target = sample(task.Target, mostScoredRows, rng); task.Context.Len() > 0 && task.Target.Len() > 0 {
				f = fold{[]process.Set{task.Context}, []process.Task{task}}
			}
		}
		if f.tasks != nil {
			folds = append(folds, f)
		}
	}
	if folds == nil {
		return nil, errors.New("nothing can be held out and predicted; a series needs at least two rows, at different inputs for a forecast")
	}
	return folds, nil
}

// later makes a task of forecasting the points between two shares of a sorted series. Points
// with the same first input stay together.
func later(s process.Set, from, to float64) process.Task {
	dx, _ := s.Dims()
	at := func(share float64) int {
		if i := int(share*float64(s.Len()) + 1e-9); i < s.Len() {
			return before(s, s.X[i*dx])
		}
		return s.Len()
	}
	return process.Task{Context: s.Slice(0, at(from)), Target: s.Slice(at(from), at(to))}
}

// hide makes a task of a held-out group.
func (c Comparison) hide(s process.Set, rng *rand.Rand) process.Task {
	order := rng.Perm(s.Len())
	task := divide(s, func(i int) bool { return 3*order[i] < s.Len() })
	if c.Forecast {
		task = later(s, 1-forecastShare, 1)
	}
	task.Target = sample(task.Target, mostScoredRows, rng)
	return task
}

// contender returns what makes a model for a fold.
func (c Comparison) contender(name string) (func(context.Context, fold) (process.Predictor, error), error) {
	training := Training{Steps: c.Steps, Seed: c.Seed}
	entry, unknown := np.Find(name)
	switch {
	case strings.EqualFold(name, ConstantName):
		return func(_ context.Context, f fold) (process.Predictor, error) {
			return constant(np.Standardise(join(f.training)).Y), nil
		}, nil
	case strings.EqualFold(name, TunedName):
		var err error
		if training.From, err = Load(GeneralName); err != nil {
			return nil, err
		}
	case unknown == nil:
		training.Model, training.Steps = entry.Name, cmp.Or(c.Steps, 1000)
	default:
		p, err := Open(name)
		if err != nil {
			return nil, fmt.Errorf("%w; or name a model to train: %s, or one from `nplab list models`", err, TunedName)
		}
		return func(context.Context, fold) (process.Predictor, error) { return p, nil }, nil
	}
	return func(ctx context.Context, f fold) (process.Predictor, error) {
		t, err := training.train(ctx, f.training)
		if err != nil {
			return nil, err
		}
		return predictorOf(t.Network), nil
	}, nil
}

// Score cross-validates one model. Entry i is of the same data for every model.
func (c Comparison) Score(ctx context.Context, table *data.Table, model string) (Scores, error) {
	all, err := c.score(ctx, table, []string{model}, func(float64) {})
	if err != nil {
		return Scores{}, err
	}
	return all[0], nil
}

func (c Comparison) score(ctx context.Context, table *data.Table, models []string, report func(float64)) ([]Scores, error) {
	series := table.Series()
	folds, err := c.folds(series)
	if err != nil {
		return nil, err
	}
	makers := make([]func(context.Context, fold) (process.Predictor, error), len(models))
	for m, name := range models {
		if makers[m], err = c.contender(name); err != nil {
			return nil, err
		}
	}
	// Folds come first, so that progress is even although some models are slow.
	results, done := make([][][4]float64, len(folds)*len(models)), atomic.Int64{}
	err = parallel.For(len(results), func(i int) error {
		f, m := folds[i/len(models)], i%len(models)
		p, err := makers[m](ctx, f)
		for j := 0; j < len(f.tasks) && err == nil; j++ {
			var rows [][4]float64
			if rows, err = scoreRows(ctx, p, f.tasks[j]); len(series) > 1 {
				rows = [][4]float64{average(rows)}
			}
			results[i] = append(results[i], rows...)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", models[m], err)
		}
		report(float64(done.Add(1)) / float64(len(results)))
		return nil
	})
	scores := make([]Scores, len(models))
	for i, rows := range results {
		s := &scores[i%len(models)]
		for _, r := range rows {
			s.LogLikelihood, s.SquaredError = append(s.LogLikelihood, r[0]), append(s.SquaredError, r[1])
			s.CRPS, s.Coverage = append(s.CRPS, r[2]), append(s.Coverage, r[3])
		}
	}
	return scores, err
}

func average(rows [][4]float64) (mean [4]float64) {
	for _, row := range rows {
		for i, v := range row {
			mean[i] += v / float64(len(rows))
		}
	}
	return mean
}

// scoreRows returns the scores of each target, in the order of the fields of [Scores].
func scoreRows(ctx context.Context, p process.Predictor, task process.Task) ([][4]float64, error) {
	if m, ok := p.(*np.Model); ok && m.History().Config.Data != tableName {
		if err := checkFit(m, task.Context); err != nil {
			return nil, err
		}
	}
	parts, err := predictParts(ctx, p, task.Context, task.Target.X)
	if err != nil {
		return nil, err
	}
	_, outputs := task.Target.Dims()
	cells := make([][][4]float64, task.Target.Len())
	for k, part := range parts {
		mean, dy := part.Mean(), outputs/len(parts)
		for i, m := range process.Marginals(part) {
			if y := task.Target.Y[i/dy*outputs+k+i%dy]; !math.IsNaN(y) {
				covered := 0.0
				if math.Abs(m.CDF(y)-0.5) <= 0.475 {
					covered = 1
				}
				cells[i/dy] = append(cells[i/dy], [4]float64{m.LogDensity(y), (y - mean[i]) * (y - mean[i]), m.CRPS(y), covered})
			}
		}
	}
	rows := make([][4]float64, len(cells))
	for i := range rows {
		rows[i] = average(cells[i])
	}
	return rows, nil
}

// Title returns the name of a model in a comparison, as tables print it.
func Title(model string) string {
	if entry, err := np.Find(model); err == nil {
		return entry.Title + ", trained"
	}
	titles := map[string]string{GeneralName: "General", TunedName: "General, tuned", "gp": "GP (Matérn, fitted)", ConstantName: "Constant"}
	return cmp.Or(titles[strings.ToLower(model)], model)
}

// Method says in words what is held out.
func (c Comparison) Method(grouped bool) string {
	n, share := cmp.Or(c.Folds, 5), 100*forecastShare
	switch {
	case grouped && c.Forecast:
		return fmt.Sprintf("Whole groups are held out, in %d folds, and the last %.0f%% of each is forecast from its start.", n, share)
	case grouped:
		return fmt.Sprintf("Whole groups are held out, in %d folds, and a random third of each is predicted from the rest of it.", n)
	case c.Forecast:
		return fmt.Sprintf("The last %.0f%% of the rows are forecast in %d stretches, each from all that comes before it.", share, n)
	}
	return fmt.Sprintf("Rows are held out at random, in %d folds, and predicted from the others.", n)
}

// Compare cross-validates models on a table, beside the GP and a constant.
func Compare(ctx context.Context, table *data.Table, c Comparison) (reports.Table, error) {
	models := slices.Clone(c.Models)
	if dx, _ := table.Dims(); models == nil {
		models = [][]string{{GeneralName, "convcnp"}, {"convcnp"}, {"tnp-d"}}[min(dx, 3)-1]
		if table.Len() < 2*leastRows {
			models = models[:len(models)-1]
		}
	}
	for _, baseline := range []string{"gp", ConstantName} {
		models = append(slices.DeleteFunc(models, func(m string) bool { return strings.EqualFold(m, baseline) }), baseline)
	}
	var scores []Scores
	err := progress.Follow(c.Progress, "comparing", func(report func(float64)) (err error) {
		scores, err = c.score(ctx, table, models, report)
		return err
	})
	if err != nil {
		return reports.Table{}, err
	}
	var rows []reports.Row
	for m, s := range scores {
		squared := reports.Measured(s.SquaredError)
		rmse, percent := math.Sqrt(squared.Value), slices.Clone(s.Coverage)
		for i := range percent {
			percent[i] *= 100
		}
		rows = append(rows, reports.Row{Label: Title(models[m]), Cells: []reports.Cell{
			reports.Measured(s.LogLikelihood), reports.Given(rmse, squared.CI95/cmp.Or(2*rmse, 1)), reports.Measured(s.CRPS), reports.Measured(percent),
		}})
	}
	grouped, unit := len(table.GroupLabels) > 1, "rows"
	if grouped {
		unit = "groups"
	}
	digits := int(min(max(3-math.Floor(math.Log10(rows[0].Cells[2].Value))-1, 0), 15))
	return reports.Table{
		Name: "compare", Title: fmt.Sprintf("Predicting %s from %s", strings.Join(table.YNames, ", "), strings.Join(table.XNames, ", ")),
		Columns: []reports.Column{
			{Title: "Log-likelihood", Better: reports.Higher, Digits: 3}, {Title: "RMSE", Better: reports.Lower, Digits: digits},
			{Title: "CRPS", Better: reports.Lower, Digits: digits}, {Title: "95% coverage (%)", Digits: 1},
		},
		Groups: []reports.Group{{Rows: rows}},
		Notes: []string{c.Method(grouped), fmt.Sprintf("Scores are per value, in the table's units, with 95%% intervals over %d %s. "+
			"Trained models and the constant learn only from the rest of each fold.", len(scores[0].CRPS), unit)},
	}, nil
}
