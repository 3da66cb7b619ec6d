package experiments

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

var scalingStudy = Study{
	Name:    "scaling",
	Title:   "Prediction time",
	Summary: "How the time of one prediction grows with n context points and as many targets. Timings differ from run to run, so none is in summary.csv.",
	Jobs:    scalingJobs,
	Report:  scalingReport,
}

var (
	scalingSizes  = []int{10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000}
	scalingModels = []struct {
		name, order string
		exponent    float64 // With m = n.
	}{
		{"cnp", "n + m", 1}, {"convcnp", "n + m", 1}, {"gnp", "n + m", 1}, {"acnp", "nm", 2}, {"tnp-d", "n² + nm", 2},
		{"gp", "n³ + n²m", 3}, {"gp-sparse", "n + m", 1},
	}
)

// race is the settings of one model's timings.
type race struct {
	Architecture np.Architecture `json:"architecture,omitzero"`
	// A size is tried only if it is expected to stay within both limits.
	Seconds   float64 `json:"seconds"`
	Megabytes float64 `json:"megabytes"`
}

func scalingJobs(preset Preset) (jobs []Job, err error) {
	for _, model := range scalingModels {
		r, truth := race{Seconds: byPreset(preset, 1.5, 60, 60), Megabytes: 2000}, *data.Generators()[0].Truth
		p := map[string]process.Predictor{"gp": truth, "gp-sparse": gp.Sparse{Process: truth, Inducing: 64}}[model.name]
		if p == nil {
			recipe, err := np.Named(model.name, np.Spec{Size: byPreset(preset, np.Compact, np.Compact, np.Paper)})
			if err != nil {
				return nil, err
			}
			r.Architecture = recipe.Architecture
		}
		jobs = append(jobs, Job{Dataset: "sine", Model: model.name, Settings: r, Alone: true, Cost: 1 + r.Seconds*(model.exponent-1)/2, Run: func(ctx context.Context, w *Workspace) (err error) {
			if p == nil {
				if p, err = r.Architecture.Build(1); err != nil {
					return err
				}
			}
			return r.run(ctx, w, p, model.exponent)
		}})
	}
	return jobs, nil
}

func (r race) run(ctx context.Context, w *Workspace, p process.Predictor, exponent float64) error {
	var sizes, seconds, megabytes []float64
	w.Stage(1)
	for i, n := range scalingSizes {
		if i > 0 {
			growth := float64(n) / sizes[i-1]
			memory := megabytes[i-1] * growth
			if exponent == 3 {
				memory *= growth
			}
			if seconds[i-1]*math.Pow(growth, exponent) > r.Seconds || memory > r.Megabytes {
				break
			}
		}
		elapsed, used, err := measure(ctx, p, n, time.Duration(r.Seconds*float64(time.Second)))
		if err != nil {
			return err
		}
		sizes, seconds, megabytes = append(sizes, float64(n)), append(seconds, elapsed.Seconds()), append(megabytes, used)
		if err := w.advance(i+1, len(scalingSizes)); err != nil {
			return err
		}
	}
	w.Keep("n", sizes)
	w.Keep("seconds", seconds)
	w.Keep("megabytes", megabytes)
	return nil
}

// measure returns the time of predicting means and variances at n targets from n
// points, and the megabytes that a first such call allocates. Unless it takes a good
// part of the limit, the call is repeated, and the median counts.
func measure(ctx context.Context, p process.Predictor, n int, limit time.Duration) (time.Duration, float64, error) {
	observed, x, rng := process.Set{}, floats.Span(make([]float64, n), -2, 2), data.Test.Rand("scaling", n)
	for range n {
		at := 4*rng.Float64() - 2
		observed.X, observed.Y = append(observed.X, at), append(observed.Y, math.Sin(3*at)+0.05*rng.NormFloat64())
	}
	predict := func() error {
		prediction, err := p.Predict(ctx, observed, x)
		if err == nil {
			_, _ = prediction.Mean(), prediction.Variance()
		}
		return err
	}
	var before, after runtime.MemStats
	runtime.GC() // Twice, to empty the pools of buffers.
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	err := predict()
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	if err == nil && elapsed < limit/10 {
		elapsed, err = median(ctx, limit/200, 1, predict)
	}
	return elapsed, float64(after.TotalAlloc-before.TotalAlloc) / 1e6, err
}

func scalingReport(preset Preset, records Records) ([]reports.Table, []reports.Figure, error) {
	var r race
	err := records[0].decode(&r)
	hardware, shown := records[0].Hardware, []float64{10, 100, 1000, 10_000, 100_000}
	table := reports.Table{Name: "scaling", Title: "Milliseconds for one prediction from n points at m = n targets", Corner: "Model and order", Notes: []string{
		fmt.Sprintf("Preset %s, on %s with %s. Means and variances are predicted; networks are untrained, which changes no timing. Short calls are repeated, and the median counts.",
			preset, hardware.Processor, count(hardware.Threads, "thread")),
		fmt.Sprintf("A model stops at the last size that is expected to fit in %v s and %v MB. The exponent is the slope of log time against log n "+
			"over its last hundredfold in n, and the memory is what its largest prediction allocates. The inducing-point GP has 64 such points.", r.Seconds, r.Megabytes),
	}}
	for _, n := range shown {
		table.Columns = append(table.Columns, reports.Column{Title: fmt.Sprintf("n = %.0f", n), Digits: map[bool]int{true: 3, false: 1}[n < 1000]})
	}
	table.Columns = append(table.Columns, reports.Column{Title: "Largest n"}, reports.Column{Title: "Exponent", Digits: 1}, reports.Column{Title: "MB"})
	panel := reports.Panel{XLabel: "Context points and targets, n", YLabel: "Seconds", LogX: true, LogY: true}
	var rows []reports.Row
	for i, model := range scalingModels {
		record := records.Find("sine", model.name)
		if record == nil || len(record.Series["n"]) < 2 {
			continue
		}
		sizes, seconds := record.series("n"), record.series("seconds")
		row, last := reports.Row{Label: fmt.Sprintf("%s, O(%s)", title(model.name), model.order), Cells: make([]reports.Cell, len(shown))}, len(sizes)-1
		for j, n := range shown {
			if k := slices.Index(sizes, n); k >= 0 {
				row.Cells[j] = reports.Given(1000*seconds[k], 0)
			}
		}
		from := max(last-4, 0)
		row.Cells = append(row.Cells, quoted("", sizes[last], math.Log(seconds[last]/seconds[from])/math.Log(sizes[last]/sizes[from]), record.series("megabytes")[last]).Cells...)
		rows, panel.Series = append(rows, row), append(panel.Series, reports.Series{Label: title(model.name), Colour: reports.Colour(i), X: sizes, Y: seconds})
	}
	table.Groups = []reports.Group{{Rows: rows}}
	return []reports.Table{table}, []reports.Figure{{
		Name: "scaling", Title: "Prediction time against context size", Panels: []reports.Panel{panel}, Aspect: 0.5,
		Caption: "On logarithmic axes, a slope of 1 is linear cost, 2 is attention's and 3 the exact GP's.",
	}}, err
}
