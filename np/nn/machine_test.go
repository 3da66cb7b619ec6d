package nn

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

// Operations that are large enough cut themselves up when cores are idle.
func TestIdleThreadsChangeNoBit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const rows, width = 500, 130
	params := NewParams(1)
	g, layer := NewGraph(params), Linear{Width: width, Activation: LeakyReLU}
	h := g.In("dense").Linear(layer, g.Input(width))
	h = g.In("conv").Separable(Separable{Dim: 1, Size: 5, Filter: Normal(0.2), Pointwise: layer}, h)
	h = g.In("last").Linear(layer, g.Attend(2, Unmasked, h, h, h))
	p, err := g.CompileGradient(g.Mul(h, h))
	if err != nil {
		t.Fatal(err)
	}
	run := func(threads int) []float32 {
		runtime.GOMAXPROCS(threads)
		var m Machine
		points, rng, gradient := m.NewPoints(), rand.New(rand.NewPCG(1, 2)), params.NewVector()
		points.AddGrid(make([]float64, rows))
		x := m.NewTensor(points, 1, width)
		for i := range x.Data {
			x.Data[i] = float32(rng.NormFloat64())
		}
		out, err := m.Run(p, []Tensor{x}, gradient)
		if err != nil {
			t.Fatal(err)
		}
		return append(gradient, out[0].Data...)
	}
	if !slices.Equal(run(1), run(16)) {
		t.Error("16 threads give other results than one")
	}
}
