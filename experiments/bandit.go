package experiments

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

var banditStudy = Study{
	Name:    "bandit",
	Title:   "The wheel bandit",
	Summary: "A contextual bandit whose large rewards lie beyond an unknown radius δ. The nearer δ is to 1, the more a player must explore.",
	Cites:   []string{"garnelo2018np", "nguyen2022tnp"},
	Jobs:    banditJobs,
	Report:  banditReport,
}

var wheels = []data.Wheel{0.7, 0.9, 0.95, 0.99}

func wheelSetting(w data.Wheel) string { return fmt.Sprint("delta-", w) }

// game is how the bandit is trained for and played.
type game struct {
	trial
	Contexts int `json:"contexts"` // The most in a training task.
	Rounds   int `json:"rounds"`
	// Lag is the share of the rounds so far that may be played before the model sees
	// their rewards. It saves encoding the whole history for every pull.
	Lag float64 `json:"lag"`
}

func banditJobs(preset Preset) (jobs []Job, err error) {
	for _, e := range banditEntrants {
		g := game{
			trial:    trial{Scoring: Scoring{Samples: 16}, TestTasks: byPreset(preset, 8, 50, 50), PriorSamples: true},
			Contexts: byPreset(preset, 256, 512, 512), Rounds: byPreset(preset, 500, 2000, 2000), Lag: byPreset(preset, 0.2, 0.1, 0),
		}
		plan, cost, err := e.plan(preset, "wheel", np.Spec{XDim: 2, YDim: data.Arms})
		if err != nil {
			return nil, err
		}
		if g.Plan = plan; preset == Paper {
			g.Training.Batch = 8
		}
		g.Scaling = np.Scaling{X: slices.Repeat(np.Units{{Scale: 0.5}}, 2), Y: slices.Repeat(np.Units{{Centre: 1, Scale: 10}}, data.Arms)}
		jobs = append(jobs, g.job("wheel", e.name, g, cost, data.WheelTasks(g.Contexts), func(ctx context.Context, w *Workspace, m *np.Model, share float64) error {
			return g.evaluate(ctx, w, e.name, m, share)
		}))
	}
	return jobs, nil
}

// checkpoints is the number of even stages at which regret is recorded.
const checkpoints = 10

// play pulls the arm with the largest mean plus deviation, round after round. It
// returns the regret so far at each checkpoint, where uniform play would end at 100.
func (g game) play(ctx context.Context, p process.Predictor, wheel data.Wheel, rng *rand.Rand) ([]float64, error) {
	history := process.Set{XDim: 2, YDim: data.Arms}
	var x, rewards, regrets []float64
	for round := range g.Rounds { // Drawn first, so that every player meets the same rounds.
		x = append(x, wheel.Context(rng)...)
		rewards = append(rewards, wheel.Rewards(x[2*round:], rng)...)
	}
	var regret, uniform float64
	for first := 0; first < g.Rounds; first = history.Len() {
		end := min(first+1+int(g.Lag*float64(first)), g.Rounds)
		fresh, _ := g.predictor(p, rng.Int())
		prediction, err := fresh.Predict(ctx, history, x[2*first:2*end])
		if err != nil {
			return nil, err
		}
		bounds := prediction.Mean()
		for i, variance := range prediction.Variance() {
			bounds[i] += math.Sqrt(variance)
		}
		for round := first; round < end; round++ {
			arm, means := floats.MaxIdx(bounds[(round-first)*data.Arms:][:data.Arms]), wheel.Means(x[2*round:][:2])
			regret, uniform = regret+floats.Max(means)-means[arm], uniform+floats.Max(means)-stat.Mean(means, nil)
			history.X, history.Y = x[:2*round+2], append(history.Y, data.Pulled(rewards[round*data.Arms:][:data.Arms], arm)...)
			if (round+1)*checkpoints/g.Rounds > len(regrets) {
				regrets = append(regrets, regret)
			}
		}
	}
	floats.Scale(100/uniform, regrets)
	return regrets, nil
}

func (g game) evaluate(ctx context.Context, w *Workspace, model string, m *np.Model, share float64) error {
	for _, wheel := range wheels {
		w.Stage(share / float64(len(wheels)))
		if err := w.Score(ctx, regretKeys(wheel, model), g.TestTasks, func(i int) ([]float64, error) {
			return g.play(ctx, m, wheel, data.Test.Rand(wheelSetting(wheel), i))
		}); err != nil {
			return err
		}
	}
	return nil
}

// regretKeys names the regret at each checkpoint. The last is that of the whole game.
func regretKeys(wheel data.Wheel, model string) (keys []Key) {
	for i := 1; i < checkpoints; i++ {
		keys = append(keys, Key{"wheel", wheelSetting(wheel), model, fmt.Sprintf("regret-at-%dpct", 100*i/checkpoints)})
	}
	return append(keys, Key{"wheel", wheelSetting(wheel), model, "regret"})
}

func banditReport(preset Preset, records Records) ([]reports.Table, []reports.Figure, error) {
	notes, err := methodNotes(preset, records, "games")
	if err != nil {
		return nil, nil, err
	}
	var g game
	if err := records[0].decode(&g); err != nil {
		return nil, nil, err
	}
	table := reports.Table{Name: "bandit", Title: "Cumulative regret on the wheel bandit (uniform play = 100)", Notes: append(notes,
		fmt.Sprintf("A game has %d rounds, each pulling the arm with the largest mean plus deviation.", g.Rounds),
		"Published rows are from Table 7 of the Generalization Neural Processes paper: 50 games of 2000 rounds.",
		fmt.Sprintf("Departures from that protocol: arms that were not pulled are missing values; training contexts have 0 to %d points, each showing "+
			"one arm chosen by a random policy; a model may play up to %.0f%% more rounds before it sees their rewards; and the networks are ours.", g.Contexts, 100*g.Lag))}
	figure := reports.Figure{
		Name: "bandit-regret", Title: "Regret as a game goes on", Columns: 2,
		Caption: "Mean cumulative regret with its 95% interval, on the scale where uniform play ends at 100. A flat curve has stopped making mistakes.",
	}
	var keys []Key
	for _, wheel := range wheels {
		heading := fmt.Sprint("Radius ", wheel)
		table.Columns, keys = append(table.Columns, reports.Column{Title: heading, Better: reports.Lower, Digits: 2}), append(keys, regretKeys(wheel, "")[checkpoints-1])
		panel, rounds := reports.Panel{Title: heading}, floats.Span(make([]float64, checkpoints), float64(g.Rounds)/checkpoints, float64(g.Rounds))
		for i, model := range namesOf(banditEntrants) {
			panel.Series = append(panel.Series, records.Curve(title(model), i, rounds, regretKeys(wheel, model))...)
		}
		figure.Panels = append(figure.Panels, panel)
	}
	figure.LabelAxes("Round", "Regret")
	table.Groups = []reports.Group{
		{Title: "Trained here", Rows: records.Rows(keys, namesOf(banditEntrants)...)},
		{Title: "Published", Role: reports.Published, Rows: []reports.Row{
			quoted("CNP", 1.66, 8.86, 8.31, 23.84), quoted("NP", 1.53, 4.24, 5.26, 20.34),
			quoted("TNP", 3.02, 3.27, 5.76, 19.61), quoted("Gen-TNP", 1.91, 1.85, 2.63, 3.18),
		}},
	}
	return []reports.Table{table}, []reports.Figure{figure}, nil
}
