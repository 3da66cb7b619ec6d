package np

import (
	"github.com/nplab/nplab/internal/compute"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// LowRankGaussianCoder predicts covariances from features of each target (Markou
// et al. 2021). It reads, for each output, a mean; then for each a noise
// deviation, as a [HeterogeneousGaussian] does; then for each its features.
type LowRankGaussianCoder struct {
	// KVV chooses the covariance v_i·v_j·exp(−‖g_i − g_j‖²/2), with v the first
	// feature and g the others. It has full rank, and costs O(targets³). Otherwise
	// the covariance is g_i·g_j, and the cost is linear in the targets.
	KVV  bool    `json:"kvv"`
	Gain float64 `json:"gain"` // Multiplies the features.
	HeterogeneousGaussianCoder
}

// LinearGaussian returns the likelihood whose covariance is an inner product.
func LinearGaussian() LowRankGaussianCoder {
	return LowRankGaussianCoder{false, 1, HeterogeneousGaussian()}
}

// KVVGaussian returns the likelihood whose covariance is a kernel on features.
func KVVGaussian() LowRankGaussianCoder {
	return LowRankGaussianCoder{true, 1, HeterogeneousGaussian()}
}

// Code implements [Coder].
func (c LowRankGaussianCoder) Code(b *Builder, f Func, _ Points) Func {
	values, y := f.Values(b), b.yDim
	n := nn.Width(values)
	if n%y != 0 || n/y < 3 {
		return f.With(b.Failf("it needs a mean, a noise and some features for each of %d outputs, but gets %d channels", y, n))
	}
	sd := b.Map(nn.Softplus(c.Shift, c.Floor), b.Columns(values, y, 2*y))
	law := rooted{b.Columns(values, 0, y), b.Scale(c.Gain, b.Columns(values, 2*y, n)), b.Mul(sd, sd)}
	if c.KVV {
		return Func{At: f.At, law: kvv{law}}
	}
	return Func{At: f.At, law: law}
}

// kvv reads the root as the features of a kernel.
type kvv struct{ rooted }

func (k kvv) logDensity(b *Builder, y *nn.Node, _ bool) *nn.Node {
	return b.LogNormalKVV(y, k.mean, k.root, k.noiseVariance)
}

func (kvv) distribution(values [][]float64, s Scaling) process.Distribution {
	mean, noise, n := values[0], values[2], len(values[0])
	features, signal := compute.View(values[1], n, len(values[1])/max(n, 1)), make([]float64, n)
	for i := range signal {
		signal[i] = *features.At(i, 0)
	}
	for i, v := range s.Y.restoreSpread(signal, 1, 1) {
		*features.At(i, 0), signal[i] = v, v*v
	}
	marginals := process.Independent{Means: s.Y.Restore(mean), SignalVariance: signal, NoiseVariance: s.Y.restoreSpread(noise, 1, 2)}
	return process.NewGaussian(marginals, 0, func(dst []float64) { compute.KVV(compute.View(dst, n, n), compute.View(dst, n, n), features) })
}

// TriangularRoot turns features H at the targets into the covariance root of the
// TNP-ND, the lower triangle of H·Hᵀ, for a [CorrelatedGaussian]. The prediction
// then depends on the order of the targets.
func TriangularRoot() Coder { return triangularRoot{} }

type triangularRoot struct{}

func (triangularRoot) Code(b *Builder, f Func, _ Points) Func {
	if f.At != b.targets {
		return f.With(b.Failf("it needs features at the targets, not at %v", f.At))
	}
	return NewFunc(rootPoints(b), b.LowerGram(f.Values(b), b.yDim))
}
