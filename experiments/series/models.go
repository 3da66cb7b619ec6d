package series

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/results/models"
)

// GeneralName is the name under which the general model is shipped.
const GeneralName = "general"

// Open returns a model by the name that a user gives it: gp, a checkpoint's path, or the
// name of a shipped model.
func Open(name string) (process.Predictor, error) {
	if strings.EqualFold(name, "gp") {
		return GP{}, nil
	}
	m, err := Load(name)
	if err != nil {
		return nil, err
	}
	return predictorOf(m), nil
}

// Load returns the network in a checkpoint, or else the shipped one of that name.
func Load(name string) (*np.Model, error) {
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return np.Load(name)
	}
	if !slices.ContainsFunc(models.Names(), func(shipped string) bool { return strings.EqualFold(shipped, name) }) {
		return nil, fmt.Errorf("there is no checkpoint %s; a model is gp, a file from `nplab train`, or one of the shipped %s", name, strings.Join(models.Names(), ", "))
	}
	return models.Load(name)
}

func isGeneral(m *np.Model) bool { return strings.HasPrefix(m.History().Config.Data, priorName) }

func predictorOf(m *np.Model) process.Predictor {
	if isGeneral(m) {
		return General{m}
	}
	return m
}

// GP is the baseline: [gp.Default], for data in any units and of any size. Past 1,000
// points it is fitted to so many, and past 5,000 it predicts through inducing points.
type GP struct{}

// Predict implements [process.Predictor].
func (GP) Predict(ctx context.Context, observed process.Set, x []float64) (process.Prediction, error) {
	if err := observed.Check(); err != nil {
		return process.Prediction{}, err
	}
	dx, _ := observed.Dims()
	some := sample(observed.Observed(), 1000, seed.Rand(seed.Key("gp")))
	s, fitted := np.Standardise(some), gp.Default(dx)
	some.X, some.Y = s.X.Apply(some.X), s.Y.Apply(some.Y)
	p, err := fitted.Process.Fit(ctx, some, fitted.Options)
	if err != nil {
		return process.Prediction{}, err
	}
	var values []float64
	for _, h := range p.Kernel.Hyperparameters() {
		if h.Unit == gp.Length {
			values = append(values, h.Value*s.X[h.Input].Scale)
		} else {
			values = append(values, h.Value*s.Y[0].Scale*s.Y[0].Scale)
		}
	}
	p = gp.Process{Kernel: p.Kernel.With(values), NoiseVariance: p.NoiseVariance * s.Y[0].Scale * s.Y[0].Scale, Mean: s.Y.Restore([]float64{p.Mean})[0]}
	if observed.Len() > 5000 {
		return gp.Sparse{Process: p}.Predict(ctx, observed, x)
	}
	return p.Predict(ctx, observed, x)
}

// constant is the baseline that ignores its context, and predicts one normal for each output.
type constant np.Units

func (c constant) Predict(_ context.Context, observed process.Set, x []float64) (process.Prediction, error) {
	var d process.Independent
	dx, _ := observed.Dims()
	for range len(x) / dx {
		for _, unit := range c {
			d.Means, d.NoiseVariance = append(d.Means, unit.Centre), append(d.NoiseVariance, unit.Scale*unit.Scale)
		}
	}
	return process.Prediction{Distribution: d, Context: observed, X: x}, nil
}

// column returns every nth value, from the ith.
func column(values []float64, i, n int) []float64 {
	picked := make([]float64, 0, len(values)/n)
	for ; i < len(values); i += n {
		picked = append(picked, values[i])
	}
	return picked
}

// predictParts returns a prediction of all the outputs or, if the model takes only one at a
// time, a prediction of each. Either way, output j of part k is the table's output k + j.
func predictParts(ctx context.Context, p process.Predictor, observed process.Set, x []float64) ([]process.Prediction, error) {
	sets := []process.Set{observed}
	switch p.(type) {
	case General, GP:
		dx, dy := observed.Dims()
		sets = make([]process.Set, dy)
		for k := range sets {
			sets[k] = process.Set{X: observed.X, Y: column(observed.Y, k, dy), XDim: dx}
		}
	}
	parts := make([]process.Prediction, len(sets))
	return parts, parallel.For(len(sets), func(k int) (err error) {
		parts[k], err = p.Predict(ctx, sets[k], x)
		return err
	})
}

// checkFit refuses data that a network with a fixed scaling was not made for.
func checkFit(m *np.Model, observed process.Set) error {
	if dx, dy := observed.Dims(); dx != m.Architecture().XDim || dy != m.Architecture().YDim {
		return fmt.Errorf("the model takes %d inputs and %d outputs, not %d and %d; choose as many columns, or another model",
			m.Architecture().XDim, m.Architecture().YDim, dx, dy)
	}
	far := 0
	for _, y := range m.Scaling.Y.Apply(observed.Y) {
		if math.Abs(y) > 12 {
			far++
		}
	}
	if 4*far > observed.Values() {
		return fmt.Errorf("%d of %d values lie far outside the range that the model was trained on; use the units of its training data, train on these, or use the general model", far, observed.Values())
	}
	return nil
}

// stray returns, for each point of x, how far it is from all that a network can know about,
// in its own units. One that moves with the data knows their surroundings, and any other
// the range that it was trained on.
func stray(m *np.Model, observed process.Set, x []float64) []float64 {
	dx, _ := observed.Dims()
	entry, unknown := np.Find(m.Architecture().Name)
	distances, seen, asked := make([]float64, len(x)/dx), m.Scaling.X.Apply(observed.X), m.Scaling.X.Apply(x)
	for input := range dx {
		lo, hi := -2.0, 2.0
		if own := column(seen, input, dx); unknown != nil || entry.Traits.Has(np.Equivariant) {
			lo, hi = slices.Min(own)-4, slices.Max(own)+4
		}
		for i := range distances {
			distances[i] = max(distances[i], lo-asked[i*dx+input], asked[i*dx+input]-hi)
		}
	}
	return distances
}
