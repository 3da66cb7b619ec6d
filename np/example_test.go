package np_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

// Compose a ConvCNP, train it on draws from a Gaussian process, and predict.
func Example() {
	cnn := np.CNNCoder{Channels: 16, Blocks: 4, Size: 9, Residual: 0.5}
	model, err := np.New(
		np.Functional(np.Grid(16), np.Chain(np.SetConv(), np.Deterministic())),
		np.Chain(np.CNN(cnn), np.SetConv(), np.HeterogeneousGaussian()),
	)
	if err != nil {
		log.Fatal(err)
	}

	truth := gp.Process{Kernel: gp.EQ(0.25), NoiseVariance: 0.0025}
	tasks := process.SourceFunc(func(rng *rand.Rand) (process.Task, error) {
		x := make([]float64, 40)
		for i := range x {
			x[i] = 4*rng.Float64() - 2
		}
		y, err := truth.Sample(x, rng)
		if err != nil {
			return process.Task{}, err
		}
		return process.Set{X: x, Y: y}.Split(rng.IntN(15), rng)
	})
	ctx := context.Background()
	if err := model.Train(ctx, tasks, np.Training(1000)); err != nil {
		log.Fatal(err)
	}

	prediction, err := model.Predict(ctx, process.Set{X: []float64{0}, Y: []float64{1}}, []float64{0, 1.5})
	if err != nil {
		log.Fatal(err)
	}
	for i, x := range prediction.X {
		fmt.Printf("at %v: %.0f ± %.0f\n", x, math.Abs(prediction.Mean()[i]), math.Sqrt(prediction.Variance()[i]))
	}
	// Output:
	// at 0: 1 ± 0
	// at 1.5: 0 ± 1
}
