package fnp

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// feed is what one run needs.
type feed struct {
	references, batch process.Set
	others            int     // The training points that are not references.
	weight            float64 // Of the divergence.
	seed              uint64
}

type program struct {
	*nn.Program
	feeds []func(*nn.Machine, *feed) nn.Tensor
}

func (p *program) run(m *nn.Machine, f feed, gradient []float32) ([]nn.Tensor, error) {
	m.Reset()
	inputs := make([]nn.Tensor, len(p.feeds))
	for i, supply := range p.feeds {
		if p.Uses(i) {
			inputs[i] = supply(m, &f)
		}
	}
	return m.Run(p.Program, inputs, gradient)
}

type builder struct {
	*nn.Graph
	Config
	program
	xDim, references int
	training         bool
}

// group is the references or the batch, with its part of the graph.
type group struct {
	isReference  bool
	u, posterior *nn.Node // posterior is q(z | x): the means, then the log deviations.
	y            *nn.Node // One-hot for classes.
}

// rows adds an input with a row for each point of a group.
func (b *builder) rows(isReference bool, cols int, fill func(row []float32, point process.Set, rng *rand.Rand)) *nn.Node {
	stream := uint64(len(b.feeds))
	b.feeds = append(b.feeds, func(m *nn.Machine, f *feed) nn.Tensor {
		set, points := f.batch, m.NewPoints()
		if isReference {
			set = f.references
		}
		points.AddScattered(set.X, b.xDim)
		t, source := m.NewTensor(points, 1, cols), new(rand.PCG)
		rng := rand.New(source)
		for i := range set.Len() {
			point, key := set.Slice(i, i+1), seed.Mix(f.seed, stream, uint64(i))
			if !b.training && !isReference { // A query's noise must not depend on its place among others.
				key = seed.At(seed.Mix(f.seed, stream), point.X)
			}
			seed.Reset(source, key)
			fill(t.Data[i*cols:(i+1)*cols], point, rng)
		}
		return t
	})
	return b.Input(cols)
}

func (b *builder) noise(isReference bool, cols int, draw func(*rand.Rand) float64) *nn.Node {
	return b.rows(isReference, cols, func(row []float32, _ process.Set, rng *rand.Rand) {
		for j := range row {
			row[j] = float32(draw(rng))
		}
	})
}

func (b *builder) scalar(value func(*feed) float64) *nn.Node {
	b.feeds = append(b.feeds, func(_ *nn.Machine, f *feed) nn.Tensor {
		return nn.Tensor{Data: []float32{float32(value(f))}, Samples: 1, Cols: 1}
	})
	return b.Input(1)
}

// boundedExp stays finite far from the data, where log deviations grow without bound.
var boundedExp = nn.Function{
	Value: func(x float64) float64 { return math.Exp(min(x, 20)) },
	Slope: func(x, _ float64) float64 { return math.Exp(min(x, 20)) },
}

// halves splits means and log deviations into means and deviations.
func (b *builder) halves(x *nn.Node) (mean, sd *nn.Node) {
	n := nn.Width(x) / 2
	return b.Columns(x, 0, n), b.Map(boundedExp, b.Columns(x, n, 2*n))
}

func (b *builder) draw(isReference bool, x *nn.Node) *nn.Node {
	mean, sd := b.halves(x)
	return b.Add(mean, b.Mul(sd, b.noise(isReference, nn.Width(mean), (*rand.Rand).NormFloat64)))
}

// layer returns a linear layer that starts at the scale of the authors' own.
func layer(width int, a nn.Activation, fanIn int) nn.Linear {
	return nn.Linear{Width: width, Activation: a, Gain: math.Sqrt(1.0 / 3), Bias: nn.Normal(1 / float64(3*fanIn))}
}

func (b *builder) linear(name string, width int, a nn.Activation, x *nn.Node) *nn.Node {
	return b.In(name).Linear(layer(width, a, nn.Width(x)), x)
}

func (b *builder) inputs(isReference bool) *nn.Node {
	return b.rows(isReference, b.xDim, func(row []float32, point process.Set, _ *rand.Rand) {
		for j, x := range point.X {
			row[j] = float32(x)
		}
	})
}

func (b *builder) trunk(x *nn.Node) *nn.Node {
	if shape := b.Image; b.takesImages() {
		x, shape = b.In("block0").ConvBlock(nn.ConvBlock{Filters: 20, Size: 5}, shape, x)
		x, _ = b.In("block1").ConvBlock(nn.ConvBlock{Filters: 50, Size: 5}, shape, x)
	}
	return b.linear("trunk", b.Hidden, nn.ReLU, x)
}

func (b *builder) embed(isReference bool) group {
	h := b.inputs(isReference)
	if b.training || !b.takesImages() {
		h = b.trunk(h)
	}
	y := b.rows(isReference, max(b.Classes, 1), func(row []float32, point process.Set, _ *rand.Rand) {
		if clear(row); b.Classes > 0 {
			row[int(point.Y[0])] = 1
		} else {
			row[0] = float32(point.Y[0])
		}
	})
	return group{isReference, b.draw(isReference, b.linear("embedding", 2*b.Embedding, nn.Identity, h)), b.linear("posterior", 2*b.Latent, nn.Identity, h), y}
}

// rowSums adds up each row of x, and repeats the sum across the given width.
func (b *builder) rowSums(x *nn.Node, cols int) *nn.Node {
	return b.MatMul(x, b.Constant(nn.Width(x), cols, 1))
}

// logOdds maps −log p to log(p/(1 − p)).
var logOdds = nn.Function{
	Value: func(x float64) float64 { return -math.Log(math.Expm1(min(max(x, 1e-6), 60))) },
	Slope: func(x, _ float64) float64 { return 1 / math.Expm1(-max(x, 1e-6)) },
}

// relaxedEdge is the concrete relaxation of a Bernoulli edge, at temperature 0.3.
var relaxedEdge = nn.Function{
	Value: func(x float64) float64 { return 1 / (1 + math.Exp(-max(x/0.3, -40))) },
	Slope: func(_, y float64) float64 { return y * (1 - y) / 0.3 },
}

func flat(value func(float64) float64) nn.Function {
	return nn.Function{Value: value, Slope: func(_, _ float64) float64 { return 0 }}
}

var (
	positive = flat(func(x float64) float64 { return max(math.Copysign(1, x-1e-30), 0) })
	logPhi   = flat(func(x float64) float64 { return math.Log(distuv.UnitNormal.CDF(max(x, -30))) })
)

func logisticNoise(rng *rand.Rand) float64 {
	e := 1e-6 + (1-2e-6)*rng.Float64()
	return math.Log(e / (1 - e))
}

// edges returns, for each point of g, the weight of each reference as its parent.
// An edge has the probability exp(−‖u_i − u_j‖²/2τ).
func (b *builder) edges(g, references group) *nn.Node {
	n := b.references
	squares := func(u *nn.Node, cols int) *nn.Node { return b.rowSums(b.Mul(u, u), cols) }
	halfSquared := b.Sum(
		nn.Term{Weight: 0.5, Node: squares(g.u, n)},
		nn.Term{Weight: 0.5, Node: b.Transpose(squares(references.u, 1), n)},
		nn.Term{Weight: -1, Node: b.MatMul(g.u, b.Transpose(references.u, n))})
	precision := b.rowSums(b.Map(nn.Exp(-1, 0), b.Param("logTau", 1, 1, nn.Constant(math.Log(float64(b.Embedding))/2))), n)
	odds := b.Add(b.Map(logOdds, b.Mul(halfSquared, precision)), b.noise(g.isReference, n, logisticNoise))
	if !b.training {
		return b.Map(positive, odds)
	}
	edges := b.Map(relaxedEdge, odds)
	if g.isReference { // Parents rank higher, so that the graph has no cycle.
		rank := b.rowSums(b.Map(logPhi, g.u), 1)
		edges = b.Mul(edges, b.Map(positive, b.Sum(nn.Term{Weight: -1, Node: b.rowSums(rank, n)}, nn.Term{Weight: 1, Node: b.Transpose(rank, n)})))
	}
	return edges
}

// prior returns p(z | parents): the edge-weighted average of what the parents say.
func (b *builder) prior(g, references group) *nn.Node {
	edges := b.edges(g, references)
	messages := b.Add(references.posterior, b.linear("label", 2*b.Latent, nn.Identity, references.y))
	return b.Divide(b.MatMul(edges, messages), b.rowSums(edges, 1), 1e-8)
}

// output returns log-probabilities of classes, or means and deviations.
func (b *builder) output(g group, z *nn.Node) []*nn.Node {
	if b.Plus {
		z = b.Concat(z, g.u)
	}
	if b.Classes > 0 {
		return []*nn.Node{b.LogSoftmax(b.linear("output", b.Classes, nn.Identity, b.Activate(nn.ReLU, z)))}
	}
	raw := b.linear("output", 2, nn.Identity, b.linear("hidden", b.Hidden, nn.ReLU, z))
	return []*nn.Node{b.Columns(raw, 0, 1), b.Scale(0.9, b.Map(nn.Softplus(0, 0.1/0.9), b.Columns(raw, 1, 2)))}
}

// bound returns a group's log-likelihood and its one-sample divergence, summed.
func (b *builder) bound(g, references group) (logLikelihood, divergence *nn.Node) {
	z := b.draw(g.isReference, g.posterior)
	density := func(parameters *nn.Node) *nn.Node {
		mean, sd := b.halves(parameters)
		return b.LogNormal(z, mean, sd)
	}
	divergence = b.Sum(nn.Term{Weight: 1, Node: density(g.posterior)}, nn.Term{Weight: -1, Node: density(b.prior(g, references))})
	out := b.output(g, z)
	if b.Classes == 0 {
		return b.LogNormal(g.y, out[0], out[1]), divergence
	}
	size := b.scalar(func(f *feed) float64 {
		if g.isReference {
			return float64(f.references.Len())
		}
		return float64(f.batch.Len())
	})
	return b.Mul(b.MeanPool(b.rowSums(b.Mul(out[0], g.y), 1)), size), divergence
}

func (m *Model) builder(training bool) *builder {
	return &builder{Graph: nn.NewGraph(m.Params()), Config: m.Config, xDim: max(m.References.XDim, 1), references: m.References.Len(), training: training}
}

func (m *Model) compileTrunk() (_ *program, err error) {
	b := m.builder(false)
	b.Program, err = b.Compile(b.trunk(b.inputs(false)))
	return &b.program, err
}

// compile returns the program of one predictive draw or, for training, that of the
// loss and the summed divergence. The former takes images as their trunk's features.
func (m *Model) compile(training bool) (_ *program, err error) {
	b := m.builder(training)
	if !training && b.takesImages() {
		b.xDim = b.Hidden
	}
	references, batch := b.embed(true), b.embed(false)
	if !training {
		b.Program, err = b.Compile(b.output(batch, b.draw(false, b.prior(batch, references)))...)
		return &b.program, err
	}
	weight := b.scalar(func(f *feed) float64 { return f.weight })
	share := func(g group, points func(*feed) int) (loss, divergence *nn.Node) {
		logLikelihood, divergence := b.bound(g, references)
		loss = b.Sum(nn.Term{Weight: 1, Node: b.Mul(divergence, weight)}, nn.Term{Weight: -1, Node: logLikelihood})
		return b.Mul(loss, b.scalar(func(f *feed) float64 { return 1 / float64(max(points(f), 1)) })), divergence
	}
	referenceLoss, referenceDivergence := share(references, func(f *feed) int { return f.others })
	batchLoss, batchDivergence := share(batch, func(f *feed) int { return f.batch.Len() })
	b.Program, err = b.CompileGradient(b.Add(referenceLoss, batchLoss), b.Add(referenceDivergence, batchDivergence))
	return &b.program, err
}
