package np

import (
	"fmt"
	"sync"

	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// programKey names one of a model's programs. With no estimator it computes the
// parameters of the prediction. Otherwise it computes the estimator's term for
// each sample or, in training, each task's share of the loss and the gradient.
type programKey struct {
	estimator          Estimator
	training, settling bool
}

func (m *Model) program(key programKey) (*program, error) {
	compile, ok := m.programs.Load(key)
	if !ok {
		compile, _ = m.programs.LoadOrStore(key, sync.OnceValues(func() (*program, error) { return m.compile(key) }))
	}
	return compile.(func() (*program, error))()
}

func (m *Model) compile(key programKey) (*program, error) {
	b := &Builder{Graph: nn.NewGraph(m.params), wiring: &wiring{xDim: m.arch.XDim, yDim: m.arch.YDim}}
	b.targets = b.place("the targets", domain{set: func(t *scaledTask) *process.Set { return &t.target }})
	prior := b.Apply("encoder", m.arch.Encoder, b.data("the context", func(t *scaledTask) *process.Set { return &t.context }), b.targets)
	proposal := prior
	if key.estimator.usesPosterior() {
		proposal = b.Apply("encoder", m.arch.Encoder, b.data("all the points", func(t *scaledTask) *process.Set { return &t.all }), b.targets)
	}
	if b.Err() != nil {
		return nil, b.failure()
	}
	var corrections []nn.Term
	law := b.output(b.Apply("decoder", m.arch.Decoder, b.draw(prior, proposal, key.estimator, &corrections), b.targets))
	if b.Err() != nil {
		return nil, b.failure()
	}

	p := &program{wiring: b.wiring, params: m.params, law: law, separable: true}
	for _, n := range law.nodes() {
		for _, d := range b.domains {
			d.reach = max(d.reach, b.Reach(n, d.node))
			p.separable = p.separable && d.kind != onPairs && (d.reach != nn.Unbounded || d.kind == scattered && d != b.targets.domain)
		}
	}
	var err error
	if key.estimator == "" {
		p.Program, err = b.Compile(law.nodes()...)
	} else {
		p.Program, err = b.compileObjective(key, law, corrections)
	}
	if err != nil {
		return nil, fmt.Errorf("np: %w", err)
	}
	return p, nil
}

func (b *Builder) compileObjective(key programKey, law outputLaw, corrections []nn.Term) (*nn.Program, error) {
	terms := b.Sum(append(corrections, nn.Term{Weight: 1, Node: law.logDensity(b, b.outputs(b.targets, asIs), key.settling)})...)
	if !key.training {
		return b.Compile(terms)
	}
	objective := b.LogMeanExp
	if key.estimator == ByELBO {
		objective = b.MeanOverSamples
	}
	return b.CompileGradient(b.Mul(objective(terms), b.input(1, (*batch).taskWeights)))
}

// draw samples each leaf of an encoding. Gaussian leaves come from the proposal,
// and add to corrections what the estimator owes for that. Point masses come
// from the prior, which saw only the context, so that the targets cannot leak.
func (b *Builder) draw(prior, proposal Func, estimator Estimator, corrections *[]nn.Term) Func {
	if prior.Branches != nil {
		out := Func{Branches: make([]Func, len(prior.Branches))}
		for i := range out.Branches {
			out.Branches[i] = b.draw(prior.Branches[i], proposal.Branches[i], estimator, corrections)
		}
		return out
	}
	if _, ok := prior.law.(deterministic); ok {
		prior.law = nil
		return prior
	}
	p, ok := prior.law.(diagonal)
	switch {
	case !ok:
		return prior.With(b.Failf("each branch of the encoder must end in Deterministic or in a Gaussian with independent values"))
	case prior.At != proposal.At:
		return prior.With(b.Failf("the %s estimator needs latent variables that do not lie at %v; use NPML", estimator, prior.At))
	case prior.At.is(ofRoot):
		return prior.With(b.Failf("a covariance root cannot be a latent variable"))
	}
	q, latent, width := proposal.law.(diagonal), b.latents, nn.Width(p.mean)
	b.latents++
	noise := b.input(width, func(batch *batch) nn.Tensor { return batch.noise(prior.At.domain, latent, width) })
	z := b.Add(q.mean, b.Mul(q.sd, noise))
	switch estimator {
	case ByELBO:
		*corrections = append(*corrections, nn.Term{Weight: -1, Node: b.KL(q.mean, q.sd, p.mean, p.sd)})
	case ByImportance:
		*corrections = append(*corrections,
			nn.Term{Weight: 1, Node: b.LogNormal(z, p.mean, p.sd)}, nn.Term{Weight: -1, Node: b.LogNormal(z, q.mean, q.sd)})
	}
	return prior.With(z)
}

// output returns the law in which the decoder ends.
func (b *Builder) output(f Func) outputLaw {
	law, ok := f.law.(outputLaw)
	switch {
	case !ok:
		b.Failf("the decoder must end in one Gaussian likelihood, such as HeterogeneousGaussian")
	case f.At != b.targets:
		b.Failf("the decoder predicts at %v, not at the targets; take it there with SetConv, Attention or Inputs", f.At)
	case nn.Width(law.nodes()[0]) != b.yDim:
		b.Failf("the decoder's likelihood has %d means for %d outputs; change the width of the layer before it", nn.Width(law.nodes()[0]), b.yDim)
	}
	return law
}
