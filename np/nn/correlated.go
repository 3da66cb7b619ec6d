package nn

import (
	"math"

	"github.com/nplab/nplab/internal/compute"
)

// LogNormalRoot returns the joint log-density, for each task and sample, of y
// under N(mean, L·Lᵀ + diag(noiseVariance)), computed in float64. A task's root
// holds L, with a row for each element of y. A NaN in y is missing. The result is
// NaN if the covariance cannot be factorised.
//
// The largest marginal variance times ridge is added to the diagonal, as a
// constant. That steadies the first steps of training.
func (g *Graph) LogNormalRoot(y, mean, root, noiseVariance *Node, ridge float64) *Node {
	g.sameWidth("a normal density", y, mean, noiseVariance)
	return g.apply(spec{name: "joint normal density", kernel: rootNormal{ridge}, cols: 1, constants: 1, reach: Unbounded},
		mean, root, noiseVariance, y)
}

type rootNormal struct{ ridge float64 }

// jointProblem is one task and sample in float64, without its missing values.
type jointProblem struct {
	present         []int // Indices into y.
	residual, noise []float64
	root            compute.Matrix[float64]
}

func (k rootNormal) problem(s *compute.Scratch, in []Tensor, task, sample int) jointProblem {
	y, root := in[3].block(task, sample), in[1].Block(task, sample)
	mean, noise := in[0].spread(task, sample, y.Rows), in[2].spread(task, sample, y.Rows)
	p := jointProblem{present: s.Ints.Take(len(y.Data))[:0]}
	for i, v := range y.Data {
		if !math.IsNaN(float64(v)) {
			p.present = append(p.present, i)
		}
	}
	n, rank := len(p.present), len(root)/max(len(y.Data), 1)
	p.residual, p.noise, p.root = s.F64.Take(n), s.F64.Take(n), s.Matrix64(n, rank)
	var largest float64
	for row, i := range p.present {
		p.residual[row] = float64(y.Data[i]) - float64(*mean.At(i/y.Cols, i%y.Cols))
		p.noise[row] = float64(*noise.At(i/y.Cols, i%y.Cols))
		variance := p.noise[row]
		for j, v := range root[i*rank:][:rank] {
			p.root.Data[row*rank+j] = float64(v)
			if k.ridge > 0 {
				variance += float64(v * v)
			}
		}
		largest = max(largest, variance)
	}
	for row := range p.noise {
		p.noise[row] += k.ridge * largest
	}
	return p
}

func (k rootNormal) forward(m *Machine, in []Tensor) Tensor {
	out := m.perTask(widest(in...), 1)
	out.each(func(task, sample int) {
		defer m.scratch.Release(m.scratch.Mark())
		p := k.problem(&m.scratch, in, task, sample)
		out.Block(task, sample)[0] = float32(compute.LogNormalRoot(&m.scratch, p.residual, p.root, p.noise, false))
	})
	return out
}

func (k rootNormal) backward(m *Machine, in, din []Tensor, out, dout Tensor) {
	out.each(func(task, sample int) {
		defer m.scratch.Release(m.scratch.Mark())
		p, g := k.problem(&m.scratch, in, task, sample), float64(dout.Block(task, sample)[0])
		compute.LogNormalRoot(&m.scratch, p.residual, p.root, p.noise, true)
		rows, cols := in[3].Points.Len(task), in[3].Cols
		dMean, dRoot, dNoise := din[0].spread(task, sample, rows), din[1].Block(task, sample), din[2].spread(task, sample, rows)
		for row, i := range p.present {
			*dMean.At(i/cols, i%cols) += float32(g * p.residual[row])
			*dNoise.At(i/cols, i%cols) += float32(g * p.noise[row])
			for j, v := range p.root.Row(row) {
				dRoot[i*p.root.Cols+j] += float32(g * v)
			}
		}
	})
}
