package series

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/internal/progress"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

// MaxForecast bounds the values of a forecast: points × outputs × groups × (4 + samples).
const MaxForecast = 50_000_000

// Query says what to predict. The zero value asks the default model for about 200 points
// across the range of the data.
type Query struct {
	// Model may come from [Open] or [Train]. Nil is the general model, or with several
	// inputs the GP.
	Model process.Predictor

	// At most one of these gives the inputs: numbers or dates, point after point; the path of
	// a table of them; or a number of evenly spaced values on each axis.
	At     []string
	AtFile string
	Grid   int

	Samples int // Joint draws of new observations.
	Seed    uint64
	// Progress, which may be nil, follows the work on a table with groups.
	Progress io.Writer
}

// Forecast describes new observations, noise included, in the table's units.
type Forecast struct {
	At data.Inputs
	// Outputs has an entry for each output of each group, group after group.
	Outputs []Output

	table  *data.Table
	series []process.Set
	model  process.Predictor
}

// Output is the forecast of one column, with a value for each point.
type Output struct {
	Group, Name  string
	Mean, SD     []float64
	Lower, Upper []float64 // The central 95% interval.
	Samples      [][]float64
}

func (q Query) inputs(t *data.Table) (at data.Inputs, err error) {
	switch {
	case q.At != nil && q.AtFile != "" || (q.At != nil || q.AtFile != "") && q.Grid != 0:
		return data.Inputs{}, errors.New("give the inputs in one way: as a list, a file or a grid")
	case q.At != nil:
		return t.ParseInputs(q.At...)
	case q.AtFile != "":
		err = data.ReadFile(q.AtFile, func(r io.Reader) (err error) {
			at, err = t.ReadInputs(r)
			return err
		})
		return at, err
	}
	return t.Grid(q.Grid)
}

// Predict conditions a model on a table, or on each of its groups, and answers a query.
func Predict(ctx context.Context, table *data.Table, q Query) (*Forecast, error) {
	at, err := q.inputs(table)
	if err != nil {
		return nil, fmt.Errorf("the inputs to predict at: %w", err)
	}
	dx, dy := table.Dims()
	if size := float64(len(at.X)/dx*dy*max(len(table.GroupLabels), 1)) * (4 + float64(q.Samples)); q.Samples < 0 || size > MaxForecast {
		return nil, fmt.Errorf("%d samples make a forecast of %.0f values, outside the limit of %d; ask for fewer samples, inputs or groups", q.Samples, size, MaxForecast)
	}
	f := &Forecast{At: at, table: table, series: table.Series(), model: q.Model}
	switch m := q.Model.(type) {
	case nil:
		if f.model = (GP{}); dx == 1 {
			f.model, err = Open(GeneralName)
		}
	case *Trained:
		f.model = predictorOf(m.Network)
	case *np.Model:
		f.model = predictorOf(m)
	}
	if err != nil {
		return nil, err
	}
	f.Outputs = make([]Output, len(f.series)*dy)
	if len(f.series) == 1 {
		q.Progress = nil
	}
	var done atomic.Int64
	return f, progress.Follow(q.Progress, "predicting", func(report func(float64)) error {
		return parallel.For(len(f.series), func(group int) error {
			outputs, err := f.predict(ctx, group, at.X, q.Samples, seed.Mix(q.Seed, uint64(group)))
			copy(f.Outputs[group*dy:], outputs)
			report(float64(done.Add(1)) / float64(len(f.series)))
			return err
		})
	})
}

// z95 is the normal distribution's 97.5% point.
const z95 = 1.959963984540054

// predict returns the outputs of one group at x.
func (f *Forecast) predict(ctx context.Context, group int, x []float64, samples int, stream uint64) (outputs []Output, err error) {
	observed := f.series[group]
	network, fixed := f.model.(*np.Model)
	if fixed {
		if err := checkFit(network, observed); err != nil {
			return nil, err
		}
	}
	parts, err := predictParts(ctx, f.model, observed, x)
	if err != nil {
		return nil, err
	}
	for k, p := range parts {
		if p.Context.Values() == 0 && f.table.GroupLabels != nil { // Then a model that scales itself has nothing to go by.
			return nil, fmt.Errorf("group %s has no values of %s; leave that column out, or use a model that was trained on them all", f.table.GroupLabels[group], f.table.YNames[k])
		}
		draws := make([][]float64, samples)
		if err := parallel.For(samples, func(i int) (err error) {
			rng := seed.Rand(stream, uint64(k), uint64(i))
			if _, independent := p.Distribution.(process.Independent); independent {
				draws[i], _, err = process.Autoregressive{Predictor: f.model}.Sample(ctx, p.Context, x, rng)
			} else {
				draws[i], err = p.Sample(rng)
			}
			return err
		}); err != nil {
			return nil, err
		}
		mean, sd := p.Mean(), p.Variance()
		for i, variance := range sd {
			sd[i] = math.Sqrt(variance)
		}
		lower, upper := interval(p, mean, sd)
		_, dy := p.Context.Dims()
		for j := range dy {
			o := Output{Name: f.table.YNames[k+j], Mean: column(mean, j, dy), SD: column(sd, j, dy), Lower: column(lower, j, dy), Upper: column(upper, j, dy)}
			for _, y := range draws {
				o.Samples = append(o.Samples, column(y, j, dy))
			}
			if f.table.GroupLabels != nil {
				o.Group = f.table.GroupLabels[group]
			}
			if fixed {
				scale := 1.0
				if len(network.Scaling.Y) > 0 {
					scale = network.Scaling.Y[j].Scale
				}
				o.widen(stray(network, observed, x), scale, seed.Mix(stream, seed.Key(o.Name)))
			}
			outputs = append(outputs, o)
		}
	}
	return outputs, nil
}

// interval returns the central 95% interval of each value.
func interval(p process.Prediction, mean, sd []float64) (lower, upper []float64) {
	lower, upper = make([]float64, len(mean)), make([]float64, len(mean))
	for i := range mean {
		lower[i], upper[i] = mean[i]-z95*sd[i], mean[i]+z95*sd[i]
	}
	if _, ok := p.Distribution.(process.Mixture); !ok {
		return lower, upper
	}
	for i, marginal := range process.Marginals(p) {
		quantile := func(level float64) float64 {
			lo, hi := mean[i]-7*sd[i], mean[i]+7*sd[i] // By Chebyshev's inequality, it lies between.
			for range 30 {
				if middle := (lo + hi) / 2; marginal.CDF(middle) < level {
					lo = middle
				} else {
					hi = middle
				}
			}
			return lo
		}
		lower[i], upper[i] = quantile(0.025), quantile(0.975)
	}
	return lower, upper
}

// widen adds the doubt of a quantity that wanders by scale for each unit of distance.
func (o Output) widen(distances []float64, scale float64, stream uint64) {
	for i, distance := range distances {
		if sd := scale * math.Sqrt(distance); sd > 0 {
			o.SD[i] = math.Hypot(o.SD[i], sd)
			o.Lower[i], o.Upper[i] = o.Mean[i]-math.Hypot(o.Mean[i]-o.Lower[i], z95*sd), o.Mean[i]+math.Hypot(o.Upper[i]-o.Mean[i], z95*sd)
			for k, y := range o.Samples {
				y[i] += sd * seed.Rand(stream, uint64(k)).NormFloat64()
			}
		}
	}
}
