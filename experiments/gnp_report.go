package experiments

import (
	"fmt"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/reports"
)

func gnpReport(preset Preset, records Records) (tables []reports.Table, figures []reports.Figure, err error) {
	notes, err := gnpNotes(preset, records)
	if err != nil {
		return nil, nil, err
	}
	for _, setting := range data.Settings() {
		table := reports.Table{Name: "gnp-" + string(setting), Notes: notes, Title: "Log-likelihood per target, " + map[data.Setting]string{
			data.Interpolation: "interpolation: context and targets in [−2, 2]",
			data.BeyondRange:   "beyond the training range: context and targets in [2, 6]",
			data.Extrapolation: "extrapolation: context in [−2, 2], targets in [−4, −2] and [2, 4]",
		}[setting]}
		var columns []Key
		for _, g := range data.Generators() {
			table.Columns = append(table.Columns, reports.Column{Title: g.Title, Better: reports.Higher, Digits: 3})
			columns = append(columns, Key{Dataset: g.Name, Setting: string(setting), Metric: "loglik"})
		}
		table.Groups = []reports.Group{
			{Title: "True process", Role: reports.Reference, Rows: records.Rows(columns, "gp", "gp-diagonal")},
			{Title: "Trained here", Rows: records.Rows(columns, "gnp", "convcnp", "convcnp-ar", "convnp", "anp")},
			{Title: "Published", Role: reports.Published, Rows: gnpPublished(setting)},
		}
		tables = append(tables, table)
	}
	for _, g := range data.Generators() {
		figures = append(figures, predictionFigure(g, records))
	}
	figures = append(figures, covarianceFigure(records), learningFigure(records))
	return tables, figures, nil
}

// gnpNotes states the budgets, estimators and departures, as the records have them.
func gnpNotes(preset Preset, records Records) ([]string, error) {
	notes, err := methodNotes(preset, records, "test tasks of 0 to 10 context points")
	departures := "each task has its own grid and its own context size; the last weights are tested, not the best; " +
		"the beyond-range tasks are the interpolation tasks shifted by 4; the autoregressive row is ours. "
	if preset == Paper {
		departures += "The GNP's first-epoch ridge is set for each task, and dense layers start normal, not uniform."
	} else {
		departures += "The networks are smaller and residual, with other grids and receptive fields, a floor of 0.001 on deviations, harmonics of x for the ANP on periodic data, " +
			"and for the GNP a banded covariance root. They are trained with Muon and Adam, on a schedule, with more small contexts, and predict on padded grids."
	}
	return append(notes,
		"Published rows are from Bruinsma et al. (2021), The Gaussian Neural Process, Table F.3: 102400 steps of 16 tasks, "+
			"5000 test tasks, and latent models trained by NPML and scored with 4096 prior samples.",
		"Departures from the paper: "+departures,
	), err
}

func predictionFigure(g data.Generator, records Records) reports.Figure {
	f := reports.Figure{
		Name: "gnp-predictions-" + g.Name, Title: "Predictions: " + g.Title, Columns: 2,
		Caption: "Each model given the same eight points, with two samples. The ConvCNP's outputs are independent, so its samples are noise around its mean.",
	}
	var truth *reports.Sketch
	if r := records.Find(g.Name, "gp"); r != nil {
		truth = new(r.sketch("prediction"))
	}
	for _, model := range gnpModels {
		if r := records.Find(g.Name, model); r != nil {
			f.Panels = append(f.Panels, r.sketch("prediction").Panel(title(model), truth))
		}
	}
	f.ShareY()
	f.LabelAxes("x", "y")
	return f
}

func covarianceFigure(records Records) reports.Figure {
	f := reports.Figure{
		Name: "gnp-covariance", Title: "The GNP's covariance beside the true one", Columns: 4, Aspect: 1.02,
		Caption: fmt.Sprintf("Covariance of the noiseless function, with no context (prior) and with points at x = %v and %v (posterior).",
			covarianceContext.X[0], covarianceContext.X[1]),
	}
	for _, g := range data.Generators() {
		truth, learned := records.Find(g.Name, "gp"), records.Find(g.Name, "gnp")
		if truth == nil || learned == nil {
			continue
		}
		for _, stage := range []string{"prior", "posterior"} {
			for i, r := range []*Record{truth, learned} {
				f.Panels = append(f.Panels, reports.Panel{
					Title: [...]string{"True ", "GNP "}[i] + stage,
					Heat:  &reports.Heat{Values: r.series("covariance/" + stage), Min: -covarianceRange, Max: covarianceRange},
				})
			}
		}
		f.Panels[len(f.Panels)-4].YLabel = g.Title
	}
	return f
}

func learningFigure(records Records) reports.Figure {
	f := reports.Figure{
		Name: "gnp-learning", Title: "Learning curves", Columns: 3, Aspect: 0.8,
		Caption: "The training objective per target, averaged over stretches of steps. Training contexts are larger than test ones, so the values lie above the tables'.",
	}
	for _, g := range data.Generators() {
		panel := reports.Panel{Title: g.Title}
		for i, model := range gnpModels {
			if r := records.Find(g.Name, model); r != nil {
				panel.Series = append(panel.Series, reports.Series{
					Label: title(model), Colour: reports.Colour(i), X: r.series("curve/step"), Y: r.series("curve/objective"),
				})
			}
		}
		if panel.Series != nil {
			f.Panels = append(f.Panels, panel)
		}
	}
	f.LabelAxes("Step", "Objective (nats)")
	return f
}
