package np

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/process"
)

// chained is the prediction of a model that is autoregressive by design. Its
// marginals are those given the context alone. Anything joint runs the model
// again, and stops when the prediction's context ends.
type chained struct {
	process.Distribution
	ctx       context.Context
	predictor predictor
	observed  process.Set
	x         []float64
}

// maxChained bounds the targets of a sample, which takes a pass for each.
const maxChained = 2048

func (d chained) targets(y []float64) process.Set {
	return process.Set{X: d.x, Y: y, XDim: d.observed.XDim, YDim: d.observed.YDim}
}

func (d chained) LogDensity(y []float64) (float64, error) {
	return d.predictor.model.LogLikelihood(d.ctx, process.Task{Context: d.observed, Target: d.targets(y)}, ByPrior, d.predictor.options)
}

func (d chained) Sample(rng *rand.Rand) ([]float64, error) {
	targets, labelled := d.targets(d.Mean()), process.Set{}
	if targets.Len() > maxChained {
		return nil, fmt.Errorf("np: a sample of %d targets is past this model's limit of %d; use process.Autoregressive, which rolls out a subset", targets.Len(), maxChained)
	}
	for _, i := range rng.Perm(targets.Len()) {
		point := targets.Slice(i, i+1)
		next, err := d.predictor.marginals(d.ctx, d.observed, labelled, point.X)
		if err != nil {
			return nil, err
		}
		y, err := next.Sample(rng)
		if err != nil {
			return nil, err
		}
		copy(point.Y, y)
		labelled = labelled.Union(point)
	}
	return targets.Y, nil
}

// Covariance has the marginal variances, and the correlations of 256 samples.
func (d chained) Covariance() (*mat.SymDense, error) {
	const samples = 256
	cov, err := d.Distribution.Covariance()
	if err != nil || cov.IsEmpty() {
		return cov, err
	}
	variance, rng := d.Variance(), seed.Rand(d.predictor.options.Seed)
	draws := mat.NewDense(samples, len(variance), nil)
	for i := range samples {
		y, err := d.Sample(rng)
		if err != nil {
			return nil, err
		}
		draws.SetRow(i, y)
	}
	stat.CorrelationMatrix(cov, draws, nil)
	for i, v := range variance {
		for j := i; j < len(variance); j++ {
			cov.SetSym(i, j, cov.At(i, j)*math.Sqrt(v*variance[j]))
		}
	}
	return cov, nil
}
