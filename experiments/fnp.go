package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/np/fnp"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

var fnpStudy = Study{
	Name:    "fnp",
	Title:   "Functional NP",
	Summary: "A Bayesian model of one data set, on the toy regression of Louizos et al. (2019), whose inputs leave a gap, and on MNIST.",
	Cites:   []string{"louizos2019fnp", "lecun1998mnist"},
	Jobs:    fnpJobs,
	Report:  fnpReport,
}

var (
	fnpModels = []string{"fnp", "fnp-plus", "gp-fitted"}
	inTheGap  = floats.Span(make([]float64, 11), 0.65, 0.75)
	outside   = slices.Concat(floats.Span(make([]float64, 20), -1, -0.2), floats.Span(make([]float64, 20), 1.2, 2))
)

// toy is the settings of a job. The GP's has no configuration.
type toy struct {
	Config   fnp.Config `json:"config,omitzero"`
	Datasets int        `json:"datasets"`
}

func fnpKeys(model string) []Key {
	return []Key{
		{"toy", "on-data", model, "band95"}, {"toy", "gap", model, "band95"}, {"toy", "outside", model, "band95"},
		{"toy", "new-points", model, "loglik-marginal"},
	}
}

func fnpJobs(preset Preset) (jobs []Job, err error) {
	for i, model := range fnpModels {
		t := toy{Datasets: byPreset(preset, 4, 32, 100)}
		if model != "gp-fitted" {
			t.Config = fnp.Regression(i == 1)
		}
		jobs = append(jobs, Job{Dataset: "toy", Model: model, Settings: t, Cost: 0.4 * float64(t.Datasets), Run: func(ctx context.Context, w *Workspace) error {
			w.Stage(1)
			if err := w.Score(ctx, fnpKeys(model), t.Datasets, func(i int) ([]float64, error) { return t.score(ctx, i) }); err != nil {
				return err
			}
			drawn := t
			drawn.Config.Samples = 2000 // Enough for a smooth band.
			return w.sketch(ctx, "prediction", drawn.predictor(0), data.Gap(data.Illustration.Rand("gap", 0)), floats.Span(make([]float64, 181), -1, 2), 0)
		}})
	}
	return append(jobs, digitJobs(preset)...), nil
}

func (t toy) predictor(dataset int) process.Predictor {
	if t.Config.Steps == 0 {
		return gp.Fitted{Process: gp.Process{Kernel: gp.Scaled(1, gp.EQ(1)), NoiseVariance: 0.01}}
	}
	t.Config.Seed = uint64(dataset)
	return t.Config
}

// score fits data set i, and returns the mean width of the band in each region and
// the log-likelihood of fresh points.
func (t toy) score(ctx context.Context, i int) ([]float64, error) {
	rng := data.Test.Rand("gap", i)
	observed, fresh := data.Gap(rng), data.Gap(rng)
	regions := [][]float64{observed.X, inTheGap, outside}
	prediction, err := t.predictor(i).Predict(ctx, observed, slices.Concat(append(regions, fresh.X)...))
	if err != nil {
		return nil, err
	}
	scores, variance, marginals := make([]float64, len(regions)+1), prediction.Variance(), process.Marginals(prediction)
	for r, region := range regions {
		for _, v := range variance[:len(region)] {
			scores[r] += 2 * 1.96 * math.Sqrt(v) / float64(len(region))
		}
		variance, marginals = variance[len(region):], marginals[len(region):]
	}
	for j, marginal := range marginals {
		scores[len(regions)] += marginal.LogDensity(fresh.Y[j]) / float64(len(marginals))
	}
	return scores, nil
}

func fnpReport(preset Preset, records Records) (tables []reports.Table, figures []reports.Figure, err error) {
	if toys := records.on("toy"); len(toys) > 0 {
		tables, figures, err = toyReport(preset, toys)
	}
	if digits := records.on("mnist"); len(digits) > 0 && err == nil {
		tables = append(tables, reports.Table{})
		tables[len(tables)-1], err = digitTable(preset, digits)
	}
	return tables, figures, err
}

func toyReport(preset Preset, records Records) ([]reports.Table, []reports.Figure, error) {
	var t toy
	err := records[0].decode(&t)
	table := reports.Table{
		Name: "fnp", Title: "Width of the 95% band, and log-likelihood of new points",
		Columns: []reports.Column{
			{Title: "On the data", Digits: 2}, {Title: "In the gap", Digits: 2}, {Title: "Outside", Digits: 2}, {Title: "Log-likelihood", Better: reports.Higher, Digits: 2},
		},
		Groups: []reports.Group{{Rows: records.Rows(fnpKeys(""), fnpModels...)}},
		Notes: []string{
			fmt.Sprintf("Preset %s. Each cell is the mean over the same %d data sets of 20 points, with its 95%% interval. Bold (or a star) marks the best "+
				"and those that a paired t-test at 5%% does not tell from it.", preset, t.Datasets),
			"A band is 3.92 predictive deviations wide. It is averaged over the training inputs, over [0.65, 0.75], and over [−1, −0.2] and [1.2, 2]. " +
				"New points are 20 more from the same source, each scored alone.",
			fmt.Sprintf("The FNPs have the authors' sizes, and take %d steps of Adam on each data set. They predict with %d draws. The GP has an EQ kernel, fitted by marginal likelihood. "+
				"The paper shows one data set, and gives no numbers.", t.Config.Steps, t.Config.Samples),
		},
	}
	figure := reports.Figure{
		Name: "fnp-toy", Title: "Toy regression with a gap", Columns: 3, Aspect: 0.85,
		Caption: "The data lie on [0, 0.6] and [0.8, 1]. Uncertainty should grow between and beyond them.",
	}
	for _, model := range fnpModels {
		if r := records.Find("toy", model); r != nil {
			s := r.sketch("prediction")
			truth := reports.Series{Label: "Function", Style: reports.Dashed, X: s.X}
			for _, x := range s.X {
				truth.Y = append(truth.Y, data.GapFunction(x))
			}
			panel := s.Panel(title(model), nil)
			panel.Series, panel.YMin, panel.YMax = append(panel.Series, truth), -4, 5
			figure.Panels = append(figure.Panels, panel)
		}
	}
	figure.LabelAxes("x", "y")
	return []reports.Table{table}, []reports.Figure{figure}, err
}
