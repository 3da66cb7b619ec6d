package nn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/internal/compute"
)

// LayerNorm standardises each row, then applies a learned gain and bias.
func (g *Graph) LayerNorm(x *Node, epsilon float64) *Node {
	n := Width(x)
	k := layerNorm{float32(epsilon), slices.Repeat([]float32{1}, n)}
	return g.apply(spec{name: "layer norm", kernel: k, cols: n, setsFirst: true},
		x, g.Param("gain", 1, n, Constant(1)), g.Param("bias", 1, n, Constant(0)))
}

type layerNorm struct {
	epsilon float32
	ones    []float32
}

// standardise sets z to (x − mean)/deviation, and returns 1/deviation.
func (k layerNorm) standardise(z, x []float32) float32 {
	n := float32(len(x))
	compute.Axpby(z, 1, x, -compute.Dot(x, k.ones)/n, k.ones)
	inverse := float32(1 / math.Sqrt(float64(compute.Dot(z, z)/n+k.epsilon)))
	compute.Scale(z, inverse, z)
	return inverse
}

func (k layerNorm) forward(m *Machine, in []Tensor) Tensor {
	out := m.like(in[0], in[0].Cols)
	x, y := in[0].all(), out.all()
	for i := range x.Rows {
		k.standardise(y.Row(i), x.Row(i))
	}
	compute.MulRows(y, y, compute.Repeat(in[1].Data, y.Rows))
	compute.Accumulate(y, compute.Repeat(in[2].Data, y.Rows))
	return out
}

func (k layerNorm) backward(m *Machine, in, din []Tensor, _, dout Tensor) {
	x, dy, dx, n := in[0].all(), dout.all(), din[0].all(), float32(dout.Cols)
	z := m.scratch.Matrix(x.Rows, x.Cols)
	compute.MulRows(dx, dy, compute.Repeat(in[1].Data, dy.Rows))
	for i := range x.Rows {
		// Project the gradient off the two directions that standardising removes.
		d, z := dx.Row(i), z.Row(i)
		inverse := k.standardise(z, x.Row(i))
		mean, along := compute.Dot(d, k.ones)/n, compute.Dot(d, z)/n
		compute.Axpby(d, inverse, d, -inverse*along, z)
		compute.AddScaled(d, -inverse*mean, k.ones)
	}
	compute.MulRows(z, z, dy)
	compute.AddColumnSums(din[1].Data, 1, z)
	compute.AddColumnSums(din[2].Data, 1, dy)
}

// LogSoftmax turns each row of logits into log-probabilities.
func (g *Graph) LogSoftmax(x *Node) *Node {
	return g.apply(spec{name: "log-softmax", kernel: logSoftmax{}, cols: Width(x), setsFirst: true}, x)
}

type logSoftmax struct{}

func (logSoftmax) forward(m *Machine, in []Tensor) Tensor {
	out, logits := m.like(in[0], in[0].Cols), m.scratch.F64.Take(in[0].Cols)
	x, y := in[0].all(), out.all()
	for i := range x.Rows {
		for j, v := range x.Row(i) {
			logits[j] = float64(v)
		}
		total := floats.LogSumExp(logits)
		for j, v := range logits {
			*y.At(i, j) = float32(v - total)
		}
	}
	return out
}

func (logSoftmax) backward(_ *Machine, _, din []Tensor, out, dout Tensor) {
	dx, dy := din[0].all(), dout.all()
	copy(dx.Data, out.Data)
	compute.Exp(dx.Data)
	for i := range dx.Rows {
		var sum float32
		for _, g := range dy.Row(i) {
			sum += g
		}
		compute.Axpby(dx.Row(i), -sum, dx.Row(i), 1, dy.Row(i))
	}
}
