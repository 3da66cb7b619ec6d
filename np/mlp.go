package np

import "github.com/nplab/nplab/np/nn"

// MLPCoder applies a perceptron at each point.
type MLPCoder struct{ nn.MLP }

// MLP returns a perceptron with affine layers of the given widths, initialised
// to keep the scale of its activations.
func MLP(widths ...int) MLPCoder {
	return MLPCoder{nn.MLP{Widths: widths, Gain: 1.4, LastGain: 1, BiasVariance: 1}}
}

// Code implements [Coder].
func (c MLPCoder) Code(b *Builder, f Func, _ Points) Func { return f.With(b.MLP(c.MLP, f.parts(b)...)) }

// DeepSetCoder summarises a function in one vector, Pooled(mean_n Point([x_n; y_n])),
// which holds everywhere. No points give Pooled(0).
type DeepSetCoder struct {
	Point     MLPCoder  `json:"point"`
	Pooled    MLPCoder  `json:"pooled"`
	Embedding Embedding `json:"embedding"`
}

// DeepSet returns the encoder of the CNP (Garnelo et al. 2018).
func DeepSet(point, pooled MLPCoder) DeepSetCoder { return DeepSetCoder{Point: point, Pooled: pooled} }

// Code implements [Coder].
func (c DeepSetCoder) Code(b *Builder, f Func, _ Points) Func {
	mean := b.MeanPool(b.In("point").MLP(c.Point.MLP, f.features(b, c.Embedding)))
	return NewFunc(Points{}, b.In("pooled").MLP(c.Pooled.MLP, mean))
}
