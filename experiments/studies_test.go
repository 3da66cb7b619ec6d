package experiments

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/process"
)

// tiny is a study cut to three steps and three test tasks a job.
func tiny(study Study) Study {
	jobs := study.Jobs
	study.Jobs = func(p Preset) ([]Job, error) {
		all, err := jobs(p)
		for i, job := range all {
			all[i].Run = func(ctx context.Context, w *Workspace) error {
				w.limit = 3
				return job.Run(ctx, w)
			}
		}
		return all, err
	}
	return study
}

func TestEveryStudyFillsItsReport(t *testing.T) {
	rows := map[string]int{"gnp": 93, "regression": 258, "thompson": 18, "bandit": 120, "fnp": 12, "images": 48, "fewshot": 14, "snp": 186, "scaling": 0, "series": 18}
	for _, study := range Studies() {
		t.Run(study.Name, func(t *testing.T) {
			r := Runner{Dir: t.TempDir(), Preset: Quick, Data: data.Store{Dir: t.TempDir(), Offline: true}}
			check(t, r.Run(t.Context(), tiny(study)))
			if text := summary(r, study); strings.Count(text, "\n")-1 != rows[study.Name] {
				t.Errorf("the summary should have %d rows:\n%s", rows[study.Name], text)
			}
			links := regexp.MustCompile(`"\./([^"]+)"`).FindAllStringSubmatch(string(must(os.ReadFile(filepath.Join(r.ReportDir(), "index.html")))), -1)
			for _, link := range links {
				must(os.Stat(filepath.Join(r.ReportDir(), link[1])))
			}
			if len(links) < 8 {
				t.Errorf("the page has %d links, too few for a table and a figure", len(links))
			}
			// Any one record must be enough for a report, as after a run that failed.
			for _, record := range must(r.Records(study)) {
				if _, _, err := study.Report(Quick, Records{record}); err != nil {
					t.Errorf("%s-%s alone: %v", record.Dataset, record.Model, err)
				}
			}
		})
	}
}

func TestThreadsChangeNoByteOfAStudy(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var outputs []string
	for _, threads := range []int{1, 3} {
		runtime.GOMAXPROCS(threads)
		r := Runner{Dir: t.TempDir(), Preset: Quick}
		check(t, r.Run(t.Context(), tiny(thompsonStudy), tiny(banditStudy)))
		output := summary(r, thompsonStudy, banditStudy)
		for _, path := range must(filepath.Glob(filepath.Join(r.Dir, "runs", "*", "*", "*", "*.safetensors"))) {
			output += string(must(os.ReadFile(path)))
		}
		outputs = append(outputs, output)
	}
	if outputs[0] != outputs[1] || len(outputs[0]) < 1e6 {
		t.Error("the runs differ, or have no checkpoints")
	}
}

func TestEveryPresetHasItsJobs(t *testing.T) {
	for _, study := range Studies() {
		for _, preset := range []Preset{Quick, Standard, Paper} {
			seen := map[string]bool{}
			for _, a := range must(Runner{Dir: t.TempDir(), Preset: preset}.plan([]Study{study})) {
				if seen[a.record.name()] || !(a.Cost > 0) {
					t.Errorf("%s, %s: %s is repeated or costs %v", study.Name, preset, a.record.name(), a.Cost)
				}
				seen[a.record.name()] = true
				var settings trial
				if check(t, a.record.decode(&settings)); settings.Architecture.Encoder != nil {
					must(settings.Build())
				}
			}
		}
	}
}

func TestRandomSearchScoresOneAndTheOracleIsCalibrated(t *testing.T) {
	const n = 2000
	var evaluations float64
	scores := make([]float64, len(regressionMetrics))
	for i := range n {
		evaluations += must(search{Scale: 0.25}.score(t.Context(), nil, data.Validation, i)) / n
		task, truth, err := data.Families()[0].DrawWithTruth(data.Validation.Rand("eq", i))
		check(t, err)
		floats.AddScaled(scores, 1.0/n, must(Scoring{}.scoreRegression(t.Context(), truth, task, i, false)))
	}
	if math.Abs(evaluations-1) > 0.04 || math.Abs(scores[4]-0.95) > 0.006 || scores[0] < scores[1] {
		t.Errorf("random search scores %v, and the true GP %v on %v", evaluations, scores, regressionMetrics)
	}
}

// player predicts rewards by a rule, whatever it has seen.
type player func(x []float64) []float64

func (p player) Predict(_ context.Context, _ process.Set, x []float64) (process.Prediction, error) {
	var means []float64
	for point := range slices.Chunk(x, 2) {
		means = append(means, p(point)...)
	}
	return process.Prediction{Distribution: process.Independent{Means: means}}, nil
}

func TestRegretRunsFromZeroToAHundred(t *testing.T) {
	g, wheel, rng := game{Rounds: 20_000, Lag: 0.1}, data.Wheel(0.7), rand.New(rand.NewPCG(1, 2))
	uniform := func([]float64) []float64 {
		means := make([]float64, data.Arms)
		means[rng.IntN(data.Arms)] = 1
		return means
	}
	for want, p := range map[float64]player{0: wheel.Means, 100: uniform} {
		if regrets := must(g.play(t.Context(), p, wheel, rng)); len(regrets) != checkpoints || math.Abs(regrets[checkpoints-1]-want) > 2 {
			t.Errorf("regrets %v, want %v at the end", regrets, want)
		}
	}
}
