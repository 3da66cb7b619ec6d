package np_test

import (
	"testing"

	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

func TestOutlineAccountsForEveryWeight(t *testing.T) {
	for _, entry := range np.Catalogue() {
		recipe, err := np.Named(entry.Name, np.Spec{XDim: entry.Inputs()})
		if err != nil {
			t.Fatal(err)
		}
		model, err := recipe.Build()
		if err != nil {
			t.Fatal(err)
		}
		var leaves func(process.Outline) int
		leaves = func(o process.Outline) (n int) {
			for _, part := range o.Parts {
				n += leaves(part)
			}
			if o.Parts != nil && n != o.Weights {
				t.Errorf("%s: %s has %d weights, and its parts %d", entry.Name, o.Name, o.Weights, n)
			}
			return o.Weights
		}
		if got, want := leaves(model.Outline()), model.Params().Count(); got != want {
			t.Errorf("%s has %d weights in its outline, want %d", entry.Name, got, want)
		}
	}
}
