package np

import (
	"github.com/nplab/nplab/np/nn"
)

// SequentialCoder is the whole encoder of the sequential NP (Singh et al. 2019).
// The first input is time, a whole number below Steps. Each step has a latent z_t,
// given those before it and the step's context, which may be empty:
//
//	h_t = LSTM(z_{t−1} + a_t)    prior = Head(a_t + h_t)    posterior = Head(a′_t + h_t)
//	r_t = b_t + LSTM(r_{t−1} + b_t)
//
// a_t and b_t are means of perceptrons over the step's context, and a′_t is a_t's
// over its targets too. The result at a target is [x; r_t; z_t]. Nothing after a
// target's step affects it.
type SequentialCoder struct {
	Steps     int       `json:"steps"`
	Point     MLPCoder  `json:"point"` // Its last width is that of every state.
	Embedding Embedding `json:"embedding"`
	// PosteriorRate turns on posterior dropout, which stops the prior from leaning
	// on posterior samples. In training on the ELBO, every second sample is then a
	// roll-out whose steps use the posterior with this probability and otherwise
	// the prior. Only its posterior steps are scored.
	PosteriorRate float64 `json:"posteriorRate"`
	// Pooling gives the baseline with no recurrence: an NP on all the context so
	// far, with 0.25 + 0.5·t/Steps as one more input.
	Pooling bool `json:"pooling"`
}

// Sequential returns an SNP's encoder, with states of the given width.
func Sequential(steps, width int) SequentialCoder {
	return SequentialCoder{Steps: steps, Point: MLP(width, width, width), PosteriorRate: 0.3}
}

// sequence is the law of latent variables that their coder has already drawn.
type sequence struct{ debts }

func (sequence) isLaw() {}

// inputs returns what the networks see of some points.
func (c SequentialCoder) inputs(b *Builder, at Points) *nn.Node {
	x := c.Embedding.apply(b, b.Columns(at.Inputs(b), 1, b.xDim))
	if !c.Pooling {
		return x
	}
	time := b.Columns(at.Inputs(b), 0, 1)
	return b.Concat(x, b.Sum(nn.Term{Weight: 0.5 / float32(c.Steps), Node: time}, nn.Term{Weight: 0.25, Node: b.Fill(time, 1, 1)}))
}

// tally is a sum of features, and the number of points in it.
type tally struct{ sum, count *nn.Node }

func (t tally) mean(b *Builder) *nn.Node { return b.Divide(t.sum, t.count, 1e-6) }

func (t tally) plus(b *Builder, other tally) tally {
	if other.sum == nil {
		return t
	}
	return tally{b.Add(t.sum, other.sum), b.Add(t.count, other.count)}
}

// tallies returns a function that gives one step's tally of a perceptron over f.
func (c SequentialCoder) tallies(b *Builder, name string, f Func) func(step int) tally {
	h, times := b.In(name).MLP(c.Point.MLP, b.Concat(c.inputs(b, f.At), f.Values(b))), f.At.Inputs(b)
	sums, counts, width := b.SumByStep(h, times, c.Steps), b.SumByStep(b.Fill(h, 1, 1), times, c.Steps), nn.Width(h)
	return func(t int) tally { return tally{b.Columns(sums, t*width, (t+1)*width), b.Columns(counts, t, t+1)} }
}

// Code implements [Coder].
func (c SequentialCoder) Code(b *Builder, f Func, at Points) Func {
	switch {
	case b.xDim < 2:
		return f.With(b.Failf("it needs sequences: time as the first input, and at least one more"))
	case c.Steps < 1 || c.Steps > maxBlocks || !(c.PosteriorRate >= 0 && c.PosteriorRate <= 1):
		return f.With(b.Failf("it needs 1 to %d steps and a rate from 0 to 1, not %d and %v", maxBlocks, c.Steps, c.PosteriorRate))
	}
	latentTally, plainTally, posteriorTally := c.tallies(b, "latentPoint", f), c.tallies(b, "point", f), c.tallies(b, "latentPoint", b.everything())
	dropout := c.PosteriorRate > 0 && b.key.training && b.key.estimator == ByELBO
	width := nn.Width(latentTally(0).sum)
	z := b.Fill(latentTally(0).count, width, 0)
	r, latentState, plainState := z, nn.LSTMState{Output: z, Cell: z}, nn.LSTMState{Output: z, Cell: z}
	var latentPast, plainPast tally
	var owed debts
	var rs, zs []*nn.Node
	for t := 0; t < c.Steps && b.Err() == nil; t++ {
		latentNow, plainNow := latentTally(t).plus(b, latentPast), plainTally(t).plus(b, plainPast)
		seen, all, summary := latentNow.mean(b), posteriorTally(t).plus(b, latentPast).mean(b), plainNow.mean(b)
		if c.Pooling {
			r, latentPast, plainPast = summary, latentNow, plainNow
		} else {
			latentState, plainState = b.In("latentMemory").LSTM(latentState, b.Add(z, seen)), b.In("memory").LSTM(plainState, b.Add(r, summary))
			r, seen, all = b.Add(summary, plainState.Output), b.Add(seen, latentState.Output), b.Add(all, latentState.Output)
		}
		p := c.head(b, seen)
		q := p
		if b.key.estimator.usesPosterior() {
			q = c.head(b, all)
		}
		if dropout {
			gate := b.input(width, func(batch *batch) nn.Tensor { return batch.gates(t, 1, width, c.PosteriorRate, 0) })
			q = diagonal{blend(b, gate, q.mean, p.mean), blend(b, gate, q.sd, p.sd)}
		}
		z = b.sample(p, q, Points{}, &owed)
		rs, zs = append(rs, r), append(zs, z)
	}
	if b.Err() != nil {
		return f
	}
	if dropout {
		gates := b.input(c.Steps*b.yDim, func(batch *batch) nn.Tensor { return batch.gates(0, c.Steps, b.yDim, c.PosteriorRate, nan32) })
		owed.mask = b.AtSteps(gates, b.targets.node, c.Steps)
	}
	atTargets := func(states []*nn.Node) *nn.Node { return b.AtSteps(b.Concat(states...), at.Inputs(b), c.Steps) }
	return Func{At: at, blocks: []*nn.Node{c.inputs(b, at), atTargets(rs), atTargets(zs)}, law: sequence{owed}}
}

func (SequentialCoder) head(b *Builder, h *nn.Node) diagonal {
	width := nn.Width(h)
	values := b.In("head").MLP(nn.MLP{Widths: []int{width, 2 * width}, Gain: 1.4, LastGain: 0.1}, h)
	return diagonal{b.Columns(values, 0, width), b.Map(nn.Softplus(-1, 1e-3), b.Columns(values, width, 2*width))}
}

// blend returns on where the gate is 1, and off where it is 0.
func blend(b *Builder, gate, on, off *nn.Node) *nn.Node {
	return b.Add(off, b.Mul(gate, b.Sum(nn.Term{Weight: 1, Node: on}, nn.Term{Weight: -1, Node: off})))
}
