package experiments

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/np/fewshot"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

var fewshotStudy = Study{
	Name:    "fewshot",
	Title:   "Few-shot classification",
	Summary: "Recognising new handwritten characters from one or five examples of each (Garnelo et al. 2018).",
	Cites:   []string{"garnelo2018cnp", "vinyals2016matching", "santoro2016mann", "lake2015omniglot"},
	Jobs:    fewshotJobs,
	Report:  fewshotReport,
}

// fewshotSettings are the columns of the table. Each class has two queries.
var fewshotSettings = []data.Episodes{{Ways: 5, Shots: 1, Queries: 2}, {Ways: 5, Shots: 5, Queries: 2}, {Ways: 20, Shots: 1, Queries: 2}, {Ways: 20, Shots: 5, Queries: 2}}

func fewshotKey(dataset string, method fewshot.Method, e data.Episodes) Key {
	return Key{dataset, fmt.Sprintf("%dway-%dshot", e.Ways, e.Shots), string(method), "accuracy"}
}

// classifying is the settings of a job that trains a classifier and tests it.
type classifying struct {
	Config   fewshot.Config `json:"config"`
	Episodes data.Episodes  `json:"episodes"` // Of training.
	// TestEpisodes is their number in each setting.
	TestEpisodes int `json:"testEpisodes"`
}

// classifiers lists the jobs, with what each gets in presets quick and standard. All was
// chosen on the validation characters.
var classifiers = []struct {
	name                 string
	method               fewshot.Method
	ways, queries, batch int // Of a training step, in which each class has one example.
	filters, steps       [2]int
	seconds              [2]float64
}{
	{"cnp", fewshot.CNP, 40, 2, 1, [2]int{32, 64}, [2]int{700, 6000}, [2]float64{20, 350}},
	{"matching", fewshot.Matching, 40, 2, 1, [2]int{32, 64}, [2]int{700, 6000}, [2]float64{20, 350}},
	{"cnp-concat-5way", fewshot.ConcatCNP, 5, 3, 6, [2]int{16, 32}, [2]int{500, 4000}, [2]float64{7, 130}},
	{"cnp-concat-20way", fewshot.ConcatCNP, 20, 2, 2, [2]int{16, 32}, [2]int{500, 5000}, [2]float64{7, 130}},
	{"mann", fewshot.MANN, 5, 5, 4, [2]int{16, 32}, [2]int{250, 2500}, [2]float64{10, 120}},
}

func fewshotJobs(preset Preset) (jobs []Job, err error) {
	size := byPreset(preset, 0, 1, 1)
	for _, source := range withStandIn(preset, "omniglot") {
		for _, e := range classifiers {
			c := classifying{fewshot.Default(e.method), data.Episodes{Ways: e.ways, Shots: 1, Queries: e.queries, Mirror: true, Jitter: 1}, byPreset(preset, 1000, 2000, 10_000)}
			c.Config.Filters, c.Config.Steps, c.Config.Batch, c.Config.Data = e.filters[size], e.steps[size], e.batch, source.name
			cost := e.seconds[size]
			if c.Config.Classes > 0 {
				c.Config.Classes = e.ways
			}
			if preset == Paper {
				c.asPublished()
				cost *= 30
			}
			jobs = append(jobs, source.job(Job{Model: e.name, Seed: c.Config.Seed, Settings: c, Cost: cost}, c.run))
		}
	}
	return append(jobs, Job{Dataset: "embeddings", Model: "cost", Settings: map[string][]int{"sizes": costSizes}, Alone: true, Cost: 3, Run: timeClassifiers}), nil
}

// asPublished gives the model the sizes that the papers state, and plain Adam.
func (c *classifying) asPublished() {
	c.Config.Filters, c.Config.Steps, c.Config.Optimiser, c.Episodes.Mirror = 64, 100_000, nn.Adam(1e-3), false
	switch c.Config.Method {
	case fewshot.MANN:
		c.Config.Blocks, c.Config.Hidden, c.Config.Batch, c.Config.Memory.Sharpness, c.Episodes.Queries = 0, 200, 16, 1, 9
		c.Config.Guided = false
	case fewshot.ConcatCNP:
		c.Config.Blocks = 3
	default:
	}
}

func (c classifying) run(ctx context.Context, w *Workspace, set data.ImageSet) error {
	// The recipes are settled, so the validation characters are trained on too.
	c.Episodes.Characters = set.Training
	c.Episodes.Characters.Pixels, c.Episodes.Characters.Labels = slices.Concat(set.Training.Pixels, set.Validation.Pixels), nil
	w.record.TrainingSize = c.Episodes.Characters.Len()
	w.Stage(0.9)
	c.Config.Steps, c.Config.Seed = w.adjust(c.Config.Steps, c.Config.Seed)
	m, err := fewshot.Train(ctx, c.Episodes, c.Config, fewshot.TrainOptions{Checkpoint: w.checkpoint(), Progress: w.follow})
	if err != nil {
		return err
	}
	w.keepTraining(m.Params(), m.Loss())
	settings := slices.DeleteFunc(slices.Clone(fewshotSettings), func(e data.Episodes) bool { return c.Config.Classes > 0 && c.Config.Classes != e.Ways })
	var keys []Key
	for _, e := range settings {
		keys = append(keys, fewshotKey(w.record.Dataset, c.Config.Method, e))
	}
	w.Stage(0.1)
	return w.Score(ctx, keys, c.TestEpisodes, func(i int) (scores []float64, err error) {
		for j, e := range settings {
			e.Characters = set.Test
			episode, err := e.Draw(data.Test.Rand(keys[j].Setting, i))
			if err != nil {
				return nil, err
			}
			probabilities, err := m.Classify(ctx, episode.Support, episode.QueryImages())
			if err != nil {
				return nil, err
			}
			scores = append(scores, accuracy(probabilities, episode.Queries))
		}
		return scores, nil
	})
}

// accuracy returns the percentage of queries whose likeliest class is their own.
func accuracy(probabilities [][]float64, queries []process.Example) (percent float64) {
	for i, p := range probabilities {
		if floats.MaxIdx(p) == queries[i].Class {
			percent += 100 / float64(len(queries))
		}
	}
	return percent
}
