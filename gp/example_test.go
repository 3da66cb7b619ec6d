package gp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/process"
)

func Example() {
	prior := gp.Process{Kernel: gp.EQ(1), NoiseVariance: 0.25}
	prediction, err := prior.Predict(context.Background(), process.Set{X: []float64{0}, Y: []float64{1}}, []float64{0, 10})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mean %.2f, variance %.2f, without noise %.2f\n", prediction.Mean(), prediction.Variance(), prediction.Signal().Variance())
	// Output: mean [0.80 0.00], variance [0.45 1.25], without noise [0.20 1.00]
}
