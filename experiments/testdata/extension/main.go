// Command extension is a separate module's use of nplab: a coder, a model and a study of
// its own, and their table.
package main

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/nplab/nplab/experiments"
	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

// Swish is a dense layer with the activation x·sigmoid(x).
type Swish struct{ Width int }

func (c Swish) Code(b *np.Builder, f np.Func, _ np.Points) np.Func {
	h := b.Linear(nn.Linear{Width: c.Width}, f.Values(b))
	return f.With(b.Mul(h, b.Check(gorgonia.Sigmoid(h))))
}

var eq = data.Generators()[0]

func score(ctx context.Context, w *experiments.Workspace, name string, p process.Predictor) error {
	key := experiments.Key{Dataset: eq.Name, Setting: "test", Model: name, Metric: "loglik"}
	return w.Score(ctx, []experiments.Key{key}, 200, func(i int) ([]float64, error) {
		task, err := data.Fixed(eq.Test(data.Interpolation), data.Test, eq.Name, i)
		if err != nil {
			return nil, err
		}
		value, err := experiments.Scoring{}.PerTarget(ctx, p, task, i)
		return []float64{value}, err
	})
}

func jobs(experiments.Preset) ([]experiments.Job, error) {
	recipe := np.Recipe{Training: np.Training(300), Architecture: np.Architecture{
		Encoder: np.Parallel(np.Chain(np.Inputs(), np.Deterministic()), np.Chain(np.DeepSet(np.MLP(32, 32), np.MLP(32)), np.Deterministic())),
		Decoder: np.Chain(np.Materialise(), Swish{32}, np.MLP(2), np.HeterogeneousGaussian()),
	}}
	recipe.Training.Seed = 1
	return []experiments.Job{
		{Dataset: eq.Name, Model: "swish-cnp", Seed: 1, Settings: recipe, Cost: 1, Run: func(ctx context.Context, w *experiments.Workspace) error {
			model, err := w.Train(ctx, recipe, eq.Training())
			if err != nil {
				return err
			}
			return score(ctx, w, "swish-cnp", model)
		}},
		{Dataset: eq.Name, Model: "gp", Cost: 0.1, Run: func(ctx context.Context, w *experiments.Workspace) error {
			return score(ctx, w, "gp", gp.Process{Kernel: gp.EQ(0.25), NoiseVariance: 0.0025})
		}},
	}, nil
}

func report(_ experiments.Preset, records experiments.Records) ([]reports.Table, []reports.Figure, error) {
	return []reports.Table{{
		Name: "swish", Title: "Log-likelihood per target",
		Columns: []reports.Column{{Title: eq.Title, Better: reports.Higher, Digits: 2}},
		Groups:  []reports.Group{{Rows: records.Rows([]experiments.Key{{Dataset: eq.Name, Setting: "test", Metric: "loglik"}}, "gp", "swish-cnp")}},
	}}, nil, nil
}

func main() {
	if err := np.Register("swish", Swish{}); err != nil {
		log.Fatal(err)
	}
	study := experiments.Study{Name: "swish", Title: "A CNP with a swish layer", Jobs: jobs, Report: report}
	runner := experiments.Runner{Dir: ".", Preset: experiments.Quick}
	if err := runner.Run(context.Background(), study); err != nil {
		log.Fatal(err)
	}
	written, err := runner.Report(study)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(written.Sections[0].Tables[0])
}
