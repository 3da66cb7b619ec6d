package experiments

import (
	"fmt"
	"slices"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/reports"
)

func regressionReport(preset Preset, records Records) ([]reports.Table, []reports.Figure, error) {
	notes, err := methodNotes(preset, records, "test tasks of each kernel")
	departures := "Departures from the protocol: context and target sizes are drawn for each task, not each batch, and deviations have no floor of 0.1. "
	if preset == Paper {
		departures += "The TNPs have their published sizes, but leaky ReLUs and a softplus deviation; the other models have those of Bruinsma et al. (2021)."
	} else {
		departures += "All networks are our compact ones, trained with Muon and Adam, and all but the TNP-ND train on 16 to 48 targets a task."
	}
	notes = append(notes, "The GP is told each task's hyperparameters. The other two are told only the kernel's family, and have a log-normal prior. "+
		"The fitted one takes the most probable values given each context, and is often sure of wrong ones; the averaged one integrates over them. "+
		"The trained models have seen EQ alone.", departures)

	models := namesOf(regressionEntrants)
	table := func(name, title string, columns []reports.Column, keys []Key, models []string, more ...string) reports.Table {
		return reports.Table{Name: "regression-" + name, Title: title, Columns: columns, Notes: slices.Concat(more, notes), Groups: []reports.Group{
			{Title: "Gaussian processes", Role: reports.Reference, Rows: records.Rows(keys, regressionBaselines...)},
			{Title: "Trained here", Rows: records.Rows(keys, models...)},
		}}
	}
	var columns []reports.Column
	var keys []Key
	var marginal []reports.Table
	for _, f := range data.Families() {
		columns, keys = append(columns, reports.Column{Title: f.Title, Better: reports.Higher, Digits: 3}), append(keys, Key{f.Name, "test", "", "loglik"})
		var own []Key
		for _, metric := range regressionMetrics[1:] {
			own = append(own, Key{f.Name, "test", "", metric})
		}
		marginal = append(marginal, table("marginal-"+f.Name, "Marginal scores per target: "+f.Title, []reports.Column{
			{Title: "Log-likelihood", Better: reports.Higher, Digits: 3}, {Title: "RMSE", Better: reports.Lower, Digits: 3},
			{Title: "CRPS", Better: reports.Lower, Digits: 4}, {Title: "95% coverage", Digits: 3},
		}, own, models, fmt.Sprintf("Each target is scored alone, given the context; RMSE is taken within each task. "+
			"Here latent models predict with at most %d prior samples.", marginalSamples)))
	}
	joint := table("joint", "Joint log-likelihood per target", columns, keys, slices.Insert(slices.Clone(models), slices.Index(models, "convcnp")+1, "convcnp-ar"),
		"Published rows are from Table 1 of the Generalization Neural Processes paper, a rerun of the TNP code for 100000 steps of 16 tasks. "+
			"Its CNP, NP, ANP and BNP have deviations of at least 0.1, its latent models are scored marginally, and it does not say which TNP it ran.")
	joint.Groups = append(joint.Groups, reports.Group{Title: "Published", Role: reports.Published, Rows: []reports.Row{
		quoted("CNP", 0.265, 0.045, -1.435), quoted("NP", 0.240, 0.051, -1.145), quoted("ANP", 0.805, 0.630, -5.320),
		quoted("BNP", 0.389, 0.185, -0.970), quoted("TNP", 1.650, 1.218, -2.320), quoted("Gen-TNP", 1.662, 1.226, -2.010),
	}})
	figures := []reports.Figure{growthFigure(records), samplesFigure(records), calibrationFigure(records), switchingFigure(records)}
	return append([]reports.Table{joint}, marginal...), figures, err
}

func growthFigure(records Records) reports.Figure {
	f := reports.Figure{
		Name: "regression-context", Title: "Predictions as the context grows", Columns: len(growingContexts), Aspect: 0.6,
		Caption: "One EQ function of length scale 0.3. The true GP knows that scale; the models must infer it.",
	}
	for _, model := range []string{"cnp", "anp", "convcnp", "gnp", "tnp-d"} {
		for _, n := range growingContexts {
			if r, truth := records.Find("eq", model), records.Find("eq", "gp"); r != nil && truth != nil {
				s := r.sketch(fmt.Sprint("context-", n))
				s.Samples = nil
				f.Panels = append(f.Panels, s.Panel(fmt.Sprintf("%s, %d points", title(model), n), new(truth.sketch(fmt.Sprint("context-", n)))))
			}
		}
	}
	f.ShareY()
	f.LabelAxes("x", "y")
	return f
}

func samplesFigure(records Records) reports.Figure {
	f := reports.Figure{
		Name: "regression-samples", Title: "Noisy and coherent samples", Columns: 2,
		Caption: "Three samples given three points. A CNP's outputs are independent, so a sample is noise around the mean. " +
			"A latent variable (NP, ConvNP) or a covariance (GNP) gives whole functions, drawn here without their noise.",
	}
	for _, model := range []string{"cnp", "np", "convnp", "gnp"} {
		if r := records.Find("eq", model); r != nil {
			f.Panels = append(f.Panels, r.sketch("context-3").Panel(title(model), nil))
		}
	}
	f.ShareY()
	f.LabelAxes("x", "y")
	return f
}

func calibrationFigure(records Records) reports.Figure {
	f := reports.Figure{
		Name: "regression-calibration", Title: "Calibration on EQ", Columns: 4, Aspect: 0.85,
		Caption: "The share of test targets inside each central predictive interval. A curve below the diagonal is overconfident.",
	}
	for _, model := range slices.Concat(regressionBaselines[1:], namesOf(regressionEntrants)) {
		if r := records.Find("eq", model); r != nil {
			f.Panels = append(f.Panels, reports.Panel{Title: title(model), Series: []reports.Series{
				{Label: "Ideal", Style: reports.Dashed, X: []float64{0, 1}, Y: []float64{0, 1}},
				{Label: "Observed", Colour: reports.Colour(0), X: calibrationLevels, Y: r.series("calibration")},
			}})
		}
	}
	f.LabelAxes("Interval", "Coverage")
	return f
}

func switchingFigure(records Records) reports.Figure {
	f := reports.Figure{
		Name: "regression-switching", Title: "Functions that switch kernels", Columns: len(switchingContexts),
		Caption: "As in Garnelo et al. (2018), the models are trained on functions that change kernel at a random point, " +
			"here between length scales 0.6 and 0.12. No stationary GP fits both sides.",
	}
	for _, model := range namesOf(switchingEntrants) {
		for _, n := range switchingContexts {
			if r := records.Find("switching", model); r != nil {
				panel := r.sketch(fmt.Sprint("context-", n)).Panel(fmt.Sprintf("%s, %d points", title(model), n), nil)
				panel.Series = append(panel.Series, reports.Series{Label: "Function", Style: reports.Dashed, X: drawingGrid, Y: r.series("function")})
				f.Panels = append(f.Panels, panel)
			}
		}
	}
	f.ShareY()
	f.LabelAxes("x", "y")
	return f
}
