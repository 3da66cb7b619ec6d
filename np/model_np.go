package np

import (
	"slices"

	"github.com/nplab/nplab/np/nn"
)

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
		return MLPCoder{nn.MLP{Widths: append(slices.Repeat([]int{s.hidden()}, 5), outputs), Gain: 1, LastGain: 1}}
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

func (s Spec) inputs() Coder { return Chain(Inputs(), Deterministic()) }

func (s Spec) deepSet() Coder {
	return Chain(DeepSet(s.mlp(4, s.hidden()), s.mlp(2, s.hidden())), Deterministic())
}

func (s Spec) attention() Coder {
	return Chain(Attention(s.mlp(3, s.hidden()), s.mlp(3, s.hidden()), s.hidden()/16), Deterministic())
}

func (s Spec) globalLatent() Coder {
	size := s.hidden()
	if !s.paper() {
		size /= 2
	}
	return Chain(DeepSet(s.mlp(4, s.hidden()), s.head(2, 2*size)), s.gaussian())
}

func (s Spec) mlpDecoder() Coder { return Chain(Materialise(), s.head(4, 2*s.YDim), s.gaussian()) }

func cnp(s Spec) Recipe {
	return s.conditional(Parallel(s.inputs(), s.deepSet()), s.mlpDecoder(), 20_000)
}

func acnp(s Spec) Recipe {
	return s.conditional(Parallel(s.inputs(), s.attention()), s.mlpDecoder(), 10_000)
}

func latentNP(s Spec) Recipe {
	return s.latent(Parallel(s.inputs(), s.deepSet(), s.globalLatent()), s.mlpDecoder(), 8000, ImportanceWeighted(4))
}

func anp(s Spec) Recipe {
	return s.latent(Parallel(s.inputs(), s.attention(), s.globalLatent()), s.mlpDecoder(), 6000, ImportanceWeighted(4))
}
