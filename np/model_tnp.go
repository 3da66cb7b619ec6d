package np

import (
	"slices"

	"github.com/nplab/nplab/np/nn"
)

// The paper sizes in this file are those of Nguyen and Grover (2022).

func (s Spec) transformer() TransformerCoder {
	if s.paper() {
		return TransformerCoder{
			Token:              plainMLP(64, 64, 64, 64),
			SelfAttentionCoder: SelfAttentionCoder{Layers: 6, Heads: 4, FeedForward: 128},
		}
	}
	trunk := Transformer(s.hidden(), s.depth(3))
	trunk.Embedding = s.embedding()
	return trunk
}

func (s Spec) tokenHead(hiddenLayers, outputs int) MLPCoder {
	if s.paper() {
		return plainMLP(append(slices.Repeat([]int{128}, hiddenLayers), outputs)...)
	}
	return s.head(hiddenLayers+1, outputs)
}

func (s Spec) transformerRecipe(trunk TransformerCoder, decoder Coder, steps int) Recipe {
	r := s.conditional(Chain(trunk, Deterministic()), decoder, steps)
	if s.paper() {
		r.Training.Steps, r.Training.Optimiser.Schedule = 100_000, nn.Schedule{Decay: 1, Cosine: true}
	}
	return r
}

func tnpD(s Spec) Recipe {
	channels, likelihood := s.likelihood()
	return s.transformerRecipe(s.transformer(), Chain(s.tokenHead(1, channels), likelihood), 8000)
}

func tnpA(s Spec) Recipe {
	trunk := s.transformer()
	trunk.Autoregressive = true
	return s.transformerRecipe(trunk, Chain(s.tokenHead(1, 2*s.YDim), s.gaussian()), 5000)
}

func tnpND(s Spec) Recipe {
	trunk, features, likelihood := s.transformer(), s.tokenHead(3, 20*s.YDim), CorrelatedGaussian()
	mixing := trunk.SelfAttentionCoder
	if mixing.Layers = 1; s.paper() {
		mixing.Layers, likelihood = 2, CorrelatedGaussianCoder{InitialVariance: 1e-4, Rate: 1, Floor: 1e-6}
	}
	return s.transformerRecipe(trunk, Chain(Parallel(s.tokenHead(1, s.YDim), Chain(mixing, features, TriangularRoot())), likelihood), 5000)
}
