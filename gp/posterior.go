package gp

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/internal/compute"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/process"
)

// Posterior is a process conditioned on data. It is immutable.
type Posterior struct {
	prior Process
	data  process.Set
	// With K + noise·I = UᵀU at the inputs, white is U⁻ᵀ(y − mean).
	u           compute.Matrix[float64]
	white       []float64
	jitter      float64
	logEvidence float64
}

// Condition returns the exact posterior, in O(n³) time and O(n²) memory for up
// to [process.MaxJoint] points. An empty set gives the prior.
func (p Process) Condition(observed process.Set) (*Posterior, error) {
	data, err := p.usable(observed)
	if err != nil {
		return nil, err
	}
	n := data.Len()
	if err := checkExact(n); err != nil {
		return nil, err
	}
	post := &Posterior{prior: p, data: data.Union(process.Set{}), u: compute.View(make([]float64, n*n), n, n)}
	if post.jitter, err = factorise(post.u, p.Kernel, data.X, p.NoiseVariance); err != nil {
		return nil, err
	}
	post.whiten()
	return post, nil
}

func (p *Posterior) whiten() {
	p.white = slices.Clone(p.data.Y)
	floats.AddConst(-p.prior.Mean, p.white)
	p.logEvidence = compute.LogNormal(p.u, p.white)
}

// Jitter returns the variance that was added to the noise to make the problem
// solvable. It is zero unless the noise is about zero, and at most 10⁻⁶ times
// the mean prior variance.
func (p *Posterior) Jitter() float64 { return p.jitter }

// LogMarginalLikelihood returns the log-density of the data under the prior.
func (p *Posterior) LogMarginalLikelihood() float64 { return p.logEvidence }

// project sets v to U⁻ᵀ·k(data, x). Then the posterior mean is vᵀ·white, and the
// covariance k(x, x) − vᵀv.
func (p *Posterior) project(v compute.Matrix[float64], x []float64) {
	crossCovariance(v, p.prior.Kernel, p.data.X, x)
	compute.Whiten(p.u, v)
}

// At predicts new observations at x. The prediction's Signal is the noiseless
// function. Marginals take O(n²) time for each input, and little memory.
func (p *Posterior) At(ctx context.Context, x []float64) (process.Prediction, error) {
	dim, _ := p.data.Dims()
	if err := process.CheckInputs(x, dim); err != nil {
		return process.Prediction{}, fmt.Errorf("gp: targets: %w", err)
	}
	x = slices.Clone(x)
	n, m := p.u.Rows, len(x)/dim
	marginals, err := p.prior.marginals(ctx, x, dim, func(s *compute.Scratch, mean, variance, x []float64) {
		v := s.Matrix64(n, len(mean))
		p.project(v, x)
		compute.AddProduct(compute.View(mean, 1, v.Cols), 1, compute.View(p.white, 1, n), v)
		addColumnSquares(variance, -1, v)
	})
	joint := process.NewGaussian(marginals, func(dst []float64) {
		cov, v := compute.View(dst, m, m), compute.View(make([]float64, n*m), n, m)
		covariance(cov, p.prior.Kernel, x, 0)
		p.project(v, x)
		compute.AddProductT(cov, -1, v, v)
	})
	return process.Prediction{Distribution: joint, Context: p.data, X: x}, err
}

// marginals returns the prior's marginals at x, as changed by update, which
// sees one chunk of inputs at a time.
func (p Process) marginals(ctx context.Context, x []float64, dim int, update func(s *compute.Scratch, mean, variance, x []float64)) (process.Independent, error) {
	const chunk = 256
	m := len(x) / dim
	d := process.Independent{
		Means:          slices.Repeat([]float64{p.Mean}, m),
		SignalVariance: make([]float64, m),
		NoiseVariance:  slices.Repeat([]float64{p.NoiseVariance}, m),
	}
	return d, parallel.For((m+chunk-1)/chunk, func(c int) error {
		s := compute.Borrow()
		defer s.Return()
		lo, hi := c*chunk, min((c+1)*chunk, m)
		variance := d.SignalVariance[lo:hi]
		variances(variance, p.Kernel, x[lo*dim:hi*dim])
		update(s, d.Means[lo:hi], variance, x[lo*dim:hi*dim])
		for i, v := range variance {
			variance[i] = max(v, 0) // Rounding can leave −10⁻¹⁶.
		}
		return ctx.Err()
	})
}

func addColumnSquares(dst []float64, sign float64, m compute.Matrix[float64]) {
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			dst[j] += sign * v * v
		}
	}
}
