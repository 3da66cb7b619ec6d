package nn_test

import (
	"fmt"
	"log"

	"github.com/nplab/nplab/np/nn"
)

// Fit a line by least squares.
func Example() {
	params := nn.NewParams(1)
	g := nn.NewGraph(params)
	x, y := g.Input(1), g.Input(1)
	miss := g.Sum(nn.Term{Weight: 1, Node: g.Linear(nn.Linear{Width: 1}, x)}, nn.Term{Weight: -1, Node: y})
	program, err := g.CompileGradient(g.Mul(miss, miss))
	if err != nil {
		log.Fatal(err)
	}

	var points nn.Points
	points.AddScattered([]float64{0, 1, 2}, 1)
	inputs := []nn.Tensor{
		{Data: []float32{0, 1, 2}, Points: &points, Samples: 1, Cols: 1},
		{Data: []float32{1, 3, 5}, Points: &points, Samples: 1, Cols: 1},
	}
	const steps = 500
	var machine nn.Machine
	optimiser, gradient := nn.NewOptimiser(nn.Adam(0.1), params, steps), params.NewVector()
	for range steps {
		machine.Reset()
		if _, err := machine.Run(program, inputs, gradient); err != nil {
			log.Fatal(err)
		}
		if err := optimiser.Update(gradient); err != nil {
			log.Fatal(err)
		}
	}
	for _, p := range params.List() {
		fmt.Printf("%s %.2f\n", p.Name, p.In(params.Weights()))
	}
	// Output:
	// weight [2.00]
	// bias [1.00]
}
