package np

import (
	"cmp"
	"slices"

	"github.com/nplab/nplab/np/nn"
)

// plainMLP returns a perceptron that is initialised as in the papers.
func plainMLP(widths ...int) MLPCoder { return MLPCoder{nn.MLP{Widths: widths, Gain: 1, LastGain: 1}} }

func (s Spec) embedding() Embedding {
	if s.paper() {
		return Embedding{}
	}
	return Embedding{Harmonics: s.Harmonics, Period: 8}
}

// hidden is the width of the perceptrons.
func (s Spec) hidden() int {
	if s.paper() {
		return 128
	}
	return s.width(64)
}

// mlp returns a perceptron with the given output: six layers in the paper, and
// as many as asked if compact.
func (s Spec) mlp(layers, outputs int) MLPCoder {
	if s.paper() {
		return plainMLP(append(slices.Repeat([]int{s.hidden()}, 5), outputs)...)
	}
	return MLP(append(slices.Repeat([]int{s.hidden()}, layers-1), outputs)...)
}

// head is mlp for a perceptron that feeds a Gaussian.
func (s Spec) head(layers, outputs int) MLPCoder {
	head := s.mlp(layers, outputs)
	if !s.paper() {
		head.LastGain = 0.1
	}
	return head
}

func (s Spec) inputs() Coder { return Chain(InputsCoder{s.embedding()}, Deterministic()) }

func (s Spec) pooled(then MLPCoder) Coder {
	set := DeepSetCoder{Point: s.mlp(4, s.hidden()), Pooled: then, Embedding: s.embedding()}
	if !s.paper() {
		set.Shrinkage = s.Shrinkage
	}
	return set
}

func (s Spec) deepSet() Coder { return Chain(s.pooled(s.mlp(2, s.hidden())), Deterministic()) }

func (s Spec) attention() Coder {
	return Chain(AttentionCoder{s.mlp(3, s.hidden()), s.mlp(3, s.hidden()), s.hidden() / 16, s.embedding()}, Deterministic())
}

func (s Spec) globalLatent() Coder {
	size := s.hidden()
	if !s.paper() {
		size /= 2
	}
	return Chain(s.pooled(s.head(2, 2*size)), s.gaussian())
}

func (s Spec) mlpDecoder(channels int, likelihood Coder) Coder {
	return Chain(Materialise(), s.head(4, channels), likelihood)
}

// spectral returns the parts of a model with a spectral summary.
func (s Spec) spectral() (plain, latent, decoder Coder) {
	e := Embedding{Harmonics: cmp.Or(s.Harmonics, 18), Period: 6}
	set := SpectralSetCoder{MLP(4 * e.Harmonics * s.YDim), e, 0.2}
	channels, likelihood := s.likelihood()
	return Chain(set, Deterministic()), Chain(set, s.head(2, 4*e.Harmonics), s.gaussian()),
		Chain(Materialise(), SpectrumCoder{e}, s.head(4, channels), likelihood)
}

func cnp(s Spec) Recipe {
	if s.Summary == SpectralSummary {
		plain, _, decoder := s.spectral()
		return s.conditional(plain, decoder, 20_000)
	}
	return s.conditional(Parallel(s.inputs(), s.deepSet()), s.mlpDecoder(s.likelihood()), 20_000)
}

func acnp(s Spec) Recipe {
	return s.conditional(Parallel(s.inputs(), s.attention()), s.mlpDecoder(s.likelihood()), 10_000)
}

func latentNP(s Spec) Recipe {
	if s.Summary == SpectralSummary {
		plain, latent, decoder := s.spectral()
		return s.latent(Parallel(plain, latent), decoder, 8000, ImportanceWeighted(4))
	}
	return s.latent(Parallel(s.inputs(), s.deepSet(), s.globalLatent()), s.mlpDecoder(s.likelihood()), 8000, ImportanceWeighted(4))
}

func anp(s Spec) Recipe {
	return s.latent(Parallel(s.inputs(), s.attention(), s.globalLatent()), s.mlpDecoder(s.likelihood()), 6000, ImportanceWeighted(4))
}

func lowRankGNP(s Spec) Recipe {
	return s.conditional(Parallel(s.inputs(), s.deepSet()), s.mlpDecoder(s.lowRank()), 12_000)
}

func agnp(s Spec) Recipe {
	return s.conditional(Parallel(s.inputs(), s.attention()), s.mlpDecoder(s.lowRank()), 8000)
}
