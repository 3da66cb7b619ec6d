package np

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/process"
)

var pinnedContext, pinnedX = process.Set{X: []float64{-0.4, 0.3}, Y: []float64{0.5, -1}}, []float64{-0.5, 0.1}

// Saved work is resumed only under the same Numerics, so anything that changes
// these values must raise it. The first run under a new revision, or with a new
// model, writes the pins and fails, so that they get committed.
func TestNumericsMatchTheirRevision(t *testing.T) {
	path, pins := fmt.Sprintf("testdata/numerics-%d.json", Numerics), map[string][]float64{}
	if text, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(err, json.Unmarshal(text, &pins)); err != nil {
			t.Fatal(err)
		}
	}
	all := maps.Clone(pins)
	for _, entry := range Catalogue() {
		recipe := must(Named(entry.Name, Spec{}))
		m := must(recipe.Architecture.Build(1))
		recipe.Training.Steps, recipe.Training.Optimiser.Rate = 3, 1e-3
		if err := m.Train(t.Context(), sines(m, 0), recipe.Training); err != nil {
			t.Fatal(err)
		}
		got := append(wide(m.History().Loss), must(m.Predict(t.Context(), withTime(m, pinnedContext), withTime(m, process.Set{X: pinnedX}).X)).Variance()...)
		if want, ok := pins[entry.Name]; !ok {
			all[entry.Name] = got
		} else if !floats.EqualApprox(got, want, 1e-3) { // Processors round differently.
			t.Errorf("%s gives %v, but revision %d gave %v; raise Numerics", entry.Name, got, Numerics, want)
		}
	}
	if len(all) > len(pins) {
		t.Errorf("wrote new pins to %s (error: %v)", path, os.WriteFile(path, must(json.MarshalIndent(all, "", "\t")), 0o600))
	}
}

// Every released format has a file here, which must go on giving the same answer.
func TestReleasedCheckpointsStillLoad(t *testing.T) {
	m := must(Load("testdata/format1-gnp.safetensors"))
	p := must(m.Predict(t.Context(), pinnedContext, pinnedX))
	got := append(p.Mean(), must(p.Covariance()).At(0, 1), p.Variance()[0], float64(len(m.History().Loss)))
	if want := []float64{0.590972, -0.623553, -0.0107036, 0.233754, 200}; !floats.EqualApprox(got, want, 1e-4) {
		t.Errorf("got %v, want %v", got, want)
	}
}
