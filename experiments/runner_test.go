package experiments

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func ExampleScoring_Evaluate() {
	eq := data.Generators()[0]
	tasks := func(i int) (process.Task, error) {
		return data.Fixed(eq.Test(data.Interpolation), data.Test, eq.Name, i)
	}
	cell, err := Scoring{}.Evaluate(context.Background(), eq.Truth, 1000, tasks, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f nats per target\n", cell.Value)
	// Output: 0.7 nats per target
}

// counting is a study of one job, which scores 200 tasks with their indices.
func counting(name string, settings any, visit func(task int) error) Study {
	return Study{
		Name: name,
		Jobs: func(Preset) ([]Job, error) {
			return []Job{{Dataset: "d", Model: "m", Settings: settings, Run: func(ctx context.Context, w *Workspace) error {
				return w.Score(ctx, []Key{{"d", "s", "m", "index"}}, 200, func(i int) ([]float64, error) { return []float64{float64(i)}, visit(i) })
			}}}, nil
		},
		Report: func(Preset, Records) ([]reports.Table, []reports.Figure, error) { return nil, nil, nil },
	}
}

func summary(r Runner, studies ...Study) string {
	must(r.Report(studies...))
	return string(must(os.ReadFile(filepath.Join(r.ResultsDir(), "summary.csv"))))
}

func TestWorkIsResumedButNeverStale(t *testing.T) {
	r := Runner{Dir: t.TempDir(), Preset: Quick}
	var visits atomic.Int64
	tally := func(int) error { visits.Add(1); return nil }
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := r.Run(ctx, counting("a", 1, func(i int) error {
		if i == 150 {
			cancel()
		}
		return nil
	})); !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupted run gave %v", err)
	}
	for _, c := range []struct{ settings, want int64 }{{1, 200 - 128}, {1, 0}, {2, 200}} {
		visits.Store(0)
		if check(t, r.Run(t.Context(), counting("a", c.settings, tally))); visits.Load() != c.want {
			t.Errorf("settings %d: scored %d tasks, want %d", c.settings, visits.Load(), c.want)
		}
	}

	// Running, or failing, one study keeps every row that was there.
	a, b := counting("a", 2, tally), counting("b", 1, tally)
	check(t, r.Run(t.Context(), b))
	wantError(t, r.Run(t.Context(), counting("a", 3, func(int) error { return errors.New("boom") })), "a d-m: scoring m on d, s: boom")
	if got, want := summary(r, a, b), "study,dataset,setting,model,metric,value,ci95,n\na,d,s,m,index,99.5,8.07058,200\nb,d,s,m,index,99.5,8.07058,200\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestDamagedRecordsNameTheFile(t *testing.T) {
	r, study := Runner{Dir: t.TempDir(), Preset: Quick}, counting("a", 1, func(int) error { return nil })
	check(t, r.Run(t.Context(), study))
	path := filepath.Join(r.ResultsDir(), "a", "d-m.json")
	whole := must(os.ReadFile(path))
	for want, text := range map[string][]byte{
		"unexpected end": whole[:len(whole)/2],
		"checksum":       bytes.Replace(whole, []byte("198,199"), []byte("198,999"), 1),
		"upgrade nplab":  bytes.Replace(whole, []byte(`"format": 1`), []byte(`"format": 2`), 1),
	} {
		check(t, os.WriteFile(path, text, 0o600))
		_, err := r.Report(study)
		wantError(t, err, path)
		wantError(t, err, want)
	}
}

// Every released format has a file here.
func TestReleasedRecordsStillLoad(t *testing.T) {
	r := must(LoadRecord("testdata/format1-record.json"))
	if r.Hardware.Threads != 2 || r.Finished.Year() != 2027 || len(r.sketch("prediction").Samples) != 2 || (Records{r}).Cell(Key{"eq", "extrapolation", "gnp", "loglik"}).N() != 4 {
		t.Errorf("got %+v", r)
	}
}
