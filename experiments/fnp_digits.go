package experiments

import (
	"context"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/np/fnp"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

// digits is the settings of a job that trains an FNP on MNIST.
type digits struct {
	Config         fnp.Config `json:"config"`
	TrainingImages int        `json:"trainingImages"`
	TestImages     int        `json:"testImages"` // A quarter as many of each unfamiliar kind.
}

// unfamiliar lists images that are no digits. Those of noise say how a pixel is drawn.
var unfamiliar = []struct {
	name, title string
	pixel       func(*rand.Rand) float64
}{
	{"glyphs", "Glyphs", nil},
	{"gaussian-noise", "Gaussian noise", func(rng *rand.Rand) float64 { return min(max(0.5+rng.NormFloat64(), 0), 1) }},
	{"uniform-noise", "Uniform noise", (*rand.Rand).Float64},
}

func digitKeys(model string) []Key {
	keys := []Key{{"mnist", "test", model, "accuracy"}, {"mnist", "test", model, "entropy"}}
	for _, kind := range unfamiliar {
		keys = append(keys, Key{"mnist", kind.name, model, "entropy"})
	}
	return keys
}

func digitJobs(preset Preset) (jobs []Job) {
	source := &imageSource{name: "mnist"}
	for i, model := range fnpModels[:2] {
		d := digits{fnp.Classification(10, i == 1), byPreset(preset, 5000, 30_000, 55_000), byPreset(preset, 400, 4000, 10_000)}
		c := &d.Config
		c.Image, c.Seed, c.Steps = nn.ImageShape{Height: 28, Width: 28, Channels: 1}, 1, byPreset(preset, 250, 2000, 50_000)
		if preset == Quick {
			c.References, c.Batch, c.Samples = 60, 60, 20
		}
		jobs = append(jobs, source.job(Job{Model: model, Seed: c.Seed, Settings: d, Cost: byPreset(preset, 5.0, 130, 2500)}, d.run))
	}
	return jobs
}

// flatten returns the first n images as the inputs of a set, with their labels.
func flatten(images data.Images, n int) process.Set {
	images = images.Slice(0, min(n, images.Len()))
	set := process.Set{X: make([]float64, 0, len(images.Pixels)), XDim: images.Side * images.Side}
	for i, label := range images.Labels {
		set.X, set.Y = append(set.X, images.At(i).Values...), append(set.Y, float64(label))
	}
	return set
}

func (d digits) run(ctx context.Context, w *Workspace, set data.ImageSet) error {
	w.Stage(0.8)
	d.Config.Steps, d.Config.Seed = w.adjust(d.Config.Steps, d.Config.Seed)
	m, err := fnp.TrainWith(ctx, flatten(set.Training, d.TrainingImages), d.Config, fnp.TrainOptions{Checkpoint: w.checkpoint(), Progress: w.follow})
	if err != nil {
		return err
	}
	w.keepTraining(m.Params(), m.Loss())
	keys, n := digitKeys(w.record.Model), min(d.TestImages, w.limit)
	test := flatten(set.Test, n)
	probabilities, err := m.Classify(ctx, test.X)
	if err != nil {
		return err
	}
	w.Stage(0.1)
	if err := w.Score(ctx, keys[:2], len(probabilities), func(i int) ([]float64, error) {
		return []float64{accuracy(probabilities[i:i+1], []process.Example{{Class: int(test.Y[i])}}), stat.Entropy(probabilities[i])}, nil
	}); err != nil {
		return err
	}
	for k, kind := range unfamiliar {
		n, rng := (n+3)/4, data.Test.Rand(kind.name, 0)
		x := make([]float64, n*test.XDim)
		if kind.pixel == nil {
			x = flatten(data.Glyphs().Test, n).X
		}
		for i := 0; i < len(x) && kind.pixel != nil; i++ {
			x[i] = kind.pixel(rng)
		}
		if probabilities, err = m.Classify(ctx, x); err != nil {
			return err
		}
		w.Stage(0.03)
		if err := w.Score(ctx, keys[2+k:][:1], n, func(i int) ([]float64, error) { return []float64{stat.Entropy(probabilities[i])}, nil }); err != nil {
			return err
		}
	}
	return nil
}

func digitTable(preset Preset, records Records) (reports.Table, error) {
	var d digits
	err := records[0].decode(&d)
	table := reports.Table{
		Name: "fnp-mnist", Title: "MNIST: accuracy in %, and predictive entropy on digits and on unfamiliar images",
		Columns: []reports.Column{{Title: "Accuracy", Better: reports.Higher, Digits: 1}, {Title: "Digits", Digits: 2}},
		Groups:  []reports.Group{{Rows: records.Rows(digitKeys(""), fnpModels[:2]...)}},
		Notes: []string{
			fmt.Sprintf("Preset %s, one training seed. Means over the first %d test digits, and a quarter as many of each other kind, with 95%% intervals. "+
				"Entropy is in nats, and at most 2.30; on unfamiliar images it should be high.", preset, d.TestImages),
			fmt.Sprintf("Budget: %d steps of Adam on %d digits, %d at a time beside %d references. A prediction averages %d draws.",
				d.Config.Steps, d.TrainingImages, d.Config.Batch, d.Config.References, d.Config.Samples),
			"Departures from Louizos et al. (2019): the budget, no early stopping, and our made-up handwriting among the unfamiliar images.",
		},
	}
	for _, kind := range unfamiliar {
		table.Columns = append(table.Columns, reports.Column{Title: kind.title, Better: reports.Higher, Digits: 2})
	}
	return table, err
}
