package np

import (
	"fmt"

	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// SelfAttentionCoder is a stack of transformer layers in which all of a function's
// points attend to each other.
type SelfAttentionCoder struct {
	Layers      int `json:"layers"`
	Heads       int `json:"heads"`
	FeedForward int `json:"feedForward"` // The hidden width of each layer's perceptron.
	// PreNorm normalises what enters each residual branch, not the sum after it.
	PreNorm bool `json:"preNorm"`
}

// Code implements [Coder].
func (c SelfAttentionCoder) Code(b *Builder, f Func, _ Points) Func {
	h := f.Values(b)
	if f.At.domain == nil {
		return f.With(b.Failf("it needs a function at points"))
	}
	all := func(h *nn.Node) *nn.Node { return h }
	return f.With(c.apply(b, h, nn.Unmasked, all, all))
}

// apply runs the layers on tokens h. keys selects the tokens that are attended to,
// and wanted those whose result is needed, which are all that the last layer computes.
func (c SelfAttentionCoder) apply(b *Builder, h *nn.Node, mask nn.Mask, keys, wanted func(*nn.Node) *nn.Node) *nn.Node {
	if c.Layers < 1 || c.Layers > maxBlocks {
		return b.Failf("it has %d layers; use 1 to %d", c.Layers, maxBlocks)
	}
	const epsilon = 1e-5
	linear := nn.Linear{Width: nn.Width(h)}
	for i := range c.Layers {
		g := b.In(fmt.Sprint("layer", i))
		normIf := func(wanted bool, name string, x *nn.Node) *nn.Node {
			if wanted {
				return g.In(name).LayerNorm(x, epsilon)
			}
			return x
		}
		queries := normIf(c.PreNorm, "norm1", h)
		attended := keys(queries)
		if i == c.Layers-1 {
			h, queries = wanted(h), wanted(queries)
		}
		a := g.Attend(c.Heads, mask, g.In("query").Linear(linear, queries), g.In("key").Linear(linear, attended), g.In("value").Linear(linear, attended))
		h = normIf(!c.PreNorm, "norm1", g.Add(h, g.In("mix").Linear(linear, a)))
		refined := g.In("refine").MLP(nn.MLP{Widths: []int{c.FeedForward, linear.Width}}, normIf(c.PreNorm, "norm2", h))
		h = normIf(!c.PreNorm, "norm2", g.Add(h, refined))
	}
	return h
}

// TransformerCoder is the trunk of the transformer NP (Nguyen and Grover 2022).
// Context points and targets become tokens, Token([x; y]) and Token([x; 0]), and
// all attend to the context. A learned token stands in for an empty one.
type TransformerCoder struct {
	Token     MLPCoder  `json:"token"`
	Embedding Embedding `json:"embedding"`
	SelfAttentionCoder
	// Autoregressive lets each target attend also to the outputs of those before it,
	// in a seeded random order. One pass then gives the joint density.
	Autoregressive bool `json:"autoregressive"`
	// Flag adds a channel that tells an observed zero from a query.
	Flag bool `json:"flag"`
}

// Transformer returns a trunk with tokens of the given width, and heads of 16 channels.
func Transformer(width, layers int) TransformerCoder {
	return TransformerCoder{
		Token: MLP(width, width), Flag: true,
		SelfAttentionCoder: SelfAttentionCoder{Layers: layers, Heads: max(width/16, 1), FeedForward: 2 * width, PreNorm: true},
	}
}

// Code implements [Coder].
func (c TransformerCoder) Code(b *Builder, f Func, at Points) Func {
	features := func(f Func) *nn.Node {
		if c.Flag && f.observed == nil {
			f.observed = b.Fill(f.At.Inputs(b), 1, 1)
		}
		return f.features(b, c.Embedding)
	}
	token := func(features *nn.Node) *nn.Node { return b.In("token").MLP(c.Token.MLP, features) }
	observed, x := features(f), c.Embedding.apply(b, at.Inputs(b))
	context := token(observed)
	tokens, mask := []*nn.Node{b.OrElse(context, b.Param("empty", 1, nn.Width(context), nn.Normal(1)))}, nn.Unmasked
	if c.Autoregressive {
		if at != b.targets {
			return f.With(b.Failf("it can be autoregressive only over the targets, not %v", at))
		}
		tokens = append(tokens, token(features(b.data("the labelled targets", func(t *scaledTask) *process.Set { return &t.labelled }))))
		if b.autoregressive, mask = true, nn.Causal; b.key.estimator == "" {
			mask = nn.CausalPrefix
		}
	}
	known := len(tokens)
	tokens = append(tokens, token(b.Concat(x, b.Fill(x, nn.Width(observed)-nn.Width(x), 0))))
	keys := func(h *nn.Node) *nn.Node { return b.Parts(h, 0, known) }
	queries := func(h *nn.Node) *nn.Node { return b.Parts(h, known, known+1) }
	h := c.apply(b, b.Stack(tokens...), mask, keys, queries)
	if c.PreNorm {
		h = b.In("norm").LayerNorm(h, 1e-5)
	}
	return NewFunc(at, h)
}
