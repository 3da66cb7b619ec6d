package np

import (
	"math"

	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// law is a distribution over a function's values. A likelihood is a coder that
// attaches one.
type law interface{ isLaw() }

// outputLaw is a law that can end a decoder.
type outputLaw interface {
	law
	// logDensity returns one number for each task and sample. settling selects
	// the steadier form that [TrainConfig.SettleSteps] describes.
	logDensity(b *Builder, y *nn.Node, settling bool) *nn.Node
	// nodes returns the law's parameters, the mean first, with a row for each target.
	nodes() []*nn.Node
	// distribution builds the law from the values of those nodes, in the user's units.
	distribution(values [][]float64, s Scaling) process.Distribution
}

// Deterministic ends a branch of an encoder with a point mass: the values pass on
// as they are.
func Deterministic() Coder { return deterministic{} }

type deterministic struct{}

func (deterministic) isLaw() {}

func (d deterministic) Code(b *Builder, f Func, _ Points) Func {
	f.parts(b)
	f.law = d
	return f
}

// HeterogeneousGaussianCoder reads the first half of the channels as means and the
// second half s as independent standard deviations, Floor + softplus(s + Shift).
type HeterogeneousGaussianCoder struct {
	Shift float64 `json:"shift"`
	Floor float64 `json:"floor"`
}

// HeterogeneousGaussian returns a Gaussian with a deviation for each point. It is
// a latent variable in an encoder, and the prediction in a decoder.
func HeterogeneousGaussian() HeterogeneousGaussianCoder {
	return HeterogeneousGaussianCoder{Floor: 1e-3}
}

// Code implements [Coder].
func (c HeterogeneousGaussianCoder) Code(b *Builder, f Func, _ Points) Func {
	values := f.Values(b)
	n := nn.Width(values)
	if n%2 != 0 {
		return f.With(b.Failf("it needs an even number of channels, half means and half deviations, but gets %d", n))
	}
	sd := b.Map(nn.Softplus(c.Shift, c.Floor), b.Columns(values, n/2, n))
	return Func{At: f.At, law: diagonal{b.Columns(values, 0, n/2), sd}}
}

type diagonal struct{ mean, sd *nn.Node }

func (diagonal) isLaw()              {}
func (d diagonal) nodes() []*nn.Node { return []*nn.Node{d.mean, d.sd} }

func (d diagonal) logDensity(b *Builder, y *nn.Node, settling bool) *nn.Node {
	if settling {
		d.sd = b.Fill(y, b.yDim, 0.01)
	}
	return b.LogNormal(y, d.mean, d.sd)
}

func (diagonal) distribution(values [][]float64, s Scaling) process.Distribution {
	mean, variance := values[0], values[1]
	for i, sd := range variance {
		variance[i] = sd * sd
	}
	return process.Independent{Means: s.Y.Restore(mean), NoiseVariance: s.Y.restoreSpread(variance, 1, 2)}
}

// CorrelatedGaussianCoder takes a pair, the mean and a root L from
// [CovarianceRoot] or [TriangularRoot], and predicts N(mean, L·Lᵀ + noise·I).
type CorrelatedGaussianCoder struct {
	// The noise variance is Floor + exp(Rate·θ), and exp(Rate·θ) starts at
	// InitialVariance. A larger rate lets it move faster in training.
	InitialVariance float64 `json:"initialVariance"`
	Rate            float64 `json:"rate"`
	Floor           float64 `json:"floor"`
}

// CorrelatedGaussian returns the likelihood of the GNP.
func CorrelatedGaussian() CorrelatedGaussianCoder {
	return CorrelatedGaussianCoder{InitialVariance: 0.1, Rate: 3, Floor: 1e-6}
}

// Code implements [Coder].
func (c CorrelatedGaussianCoder) Code(b *Builder, f Func, _ Points) Func {
	if len(f.Branches) != 2 || f.Branches[0].At != b.targets || !f.Branches[1].At.is(ofRoot) {
		return f.With(b.Failf("it needs a Parallel of two before it: the mean at the targets, and a CovarianceRoot"))
	}
	if !(c.InitialVariance > 0 && c.Rate > 0) {
		return f.With(b.Failf("its initial variance and rate must be positive"))
	}
	theta := b.Param("logNoise", 1, b.yDim, nn.Constant(math.Log(c.InitialVariance)/c.Rate))
	noise := b.Broadcast(b.Map(nn.Exp(c.Rate, c.Floor), theta), b.targets.node)
	return Func{At: b.targets, law: rooted{f.Branches[0].Values(b), f.Branches[1].Values(b), noise}}
}

// rooted is N(mean, root·rootᵀ + diag(noiseVariance)).
type rooted struct{ mean, root, noiseVariance *nn.Node }

func (rooted) isLaw()              {}
func (r rooted) nodes() []*nn.Node { return []*nn.Node{r.mean, r.root, r.noiseVariance} }

func (r rooted) logDensity(b *Builder, y *nn.Node, settling bool) *nn.Node {
	ridge := 0.0
	if settling {
		ridge = 0.1
	}
	return b.LogNormalRoot(y, r.mean, r.root, r.noiseVariance, ridge)
}

func (rooted) distribution(values [][]float64, s Scaling) process.Distribution {
	mean, root, noise := values[0], values[1], values[2]
	return process.LowRank{
		Means:         s.Y.Restore(mean),
		Root:          s.Y.restoreSpread(root, len(root)/max(len(mean), 1), 1),
		NoiseVariance: s.Y.restoreSpread(noise, 1, 2),
	}
}
