package experiments

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/reports"
)

var snpStudy = Study{
	Name:    "snp",
	Title:   "Sequential NP",
	Summary: "Tracking a function whose kernel drifts over time, against an NP that pools all the context so far (Singh et al. 2019).",
	Cites:   []string{"singh2019snp"},
	Jobs:    snpJobs,
	Report:  snpReport,
}

// tracking is a trial on sequences.
type tracking struct {
	trial
	Targets int `json:"targets"` // Of each test step.
}

func snpJobs(preset Preset) (jobs []Job, err error) {
	for _, drift := range data.Drifts() {
		for _, e := range snpEntrants {
			t := tracking{trial{Scoring: Scoring{Samples: 32}, TestTasks: byPreset(preset, 64, 512, 2048), PriorSamples: true}, byPreset(preset, 20, 40, 400)}
			plan, cost, err := e.plan(preset, "drift-"+drift.Name, np.Spec{XDim: 2, TimeSteps: drift.Steps})
			if err != nil {
				return nil, err
			}
			t.Plan = plan
			jobs = append(jobs, t.job("drift-"+drift.Name, e.name, t, cost, drift.Training(), func(ctx context.Context, w *Workspace, m *np.Model, share float64) error {
				w.Stage(share)
				return w.Score(ctx, stepKeys(drift, e.name), t.TestTasks, func(i int) ([]float64, error) { return t.score(ctx, m, drift, i) })
			}))
		}
	}
	return jobs, nil
}

// stepKeys names the score over all steps, and then that of each.
func stepKeys(drift data.Drift, model string) []Key {
	keys := []Key{{"drift-" + drift.Name, "all-steps", model, "nll"}}
	for step := range drift.Steps {
		keys = append(keys, Key{"drift-" + drift.Name, fmt.Sprint("step-", step+1), model, "nll"})
	}
	return keys
}

func (t tracking) score(ctx context.Context, m *np.Model, drift data.Drift, i int) ([]float64, error) {
	task, err := data.Fixed(drift.Test(t.Targets), data.Test, "drift-"+drift.Name, i)
	if err != nil {
		return nil, err
	}
	_, marginals, err := t.marginals(ctx, m, task, i)
	scores := make([]float64, 1+drift.Steps)
	for j, marginal := range marginals {
		scores[1+j/t.Targets] -= marginal.LogDensity(task.Target.Y[j]) / float64(t.Targets)
	}
	scores[0] = floats.Sum(scores) / float64(drift.Steps)
	return scores, err
}

func snpReport(preset Preset, records Records) ([]reports.Table, []reports.Figure, error) {
	notes, err := methodNotes(preset, records, "sequences")
	if err != nil {
		return nil, nil, err
	}
	var t tracking
	if err := records[0].decode(&t); err != nil {
		return nil, nil, err
	}
	departures := fmt.Sprintf("Departures from the paper: each step is scored on %d of its 400 grid points, by the marginal density of the mixture over prior samples; "+
		"the loss is the plain ELBO, whose divergence has the same weight as a point; and the SNP uses posterior dropout at rate 0.3, as its second sample.", t.Targets)
	if preset != Paper {
		departures += " Both networks are our compact ones, trained with Muon and Adam."
	}
	table := reports.Table{Name: "snp", Title: "Negative log-likelihood per point, over all time steps", Notes: append(notes,
		"Task a has context in the first 10 of 20 steps, b in 10 of 20 at random, and c one point in each of 45 of 50. The paper shows curves only.", departures)}
	figure := reports.Figure{
		Name: "snp-steps", Title: "Negative log-likelihood by time step", Columns: 3, Aspect: 0.85,
		Caption: "Means with their 95% intervals; lower is better. In task a there is no context after step 10.",
	}
	var keys []Key
	for _, drift := range data.Drifts() {
		heading := "Task " + drift.Name
		table.Columns, keys = append(table.Columns, reports.Column{Title: heading, Better: reports.Lower, Digits: 3}), append(keys, stepKeys(drift, "")[0])
		panel, steps := reports.Panel{Title: heading}, floats.Span(make([]float64, drift.Steps), 1, float64(drift.Steps))
		for i, model := range namesOf(snpEntrants) {
			panel.Series = append(panel.Series, records.Curve(title(model), i, steps, stepKeys(drift, model)[1:])...)
		}
		figure.Panels = append(figure.Panels, panel)
	}
	figure.LabelAxes("Time step", "Nats per point")
	table.Groups = []reports.Group{{Rows: records.Rows(keys, namesOf(snpEntrants)...)}}
	return []reports.Table{table}, []reports.Figure{figure}, nil
}
