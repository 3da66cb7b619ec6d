package process

import (
	"context"
	"math/rand/v2"
)

// Autoregressive turns any predictor into a joint model by the chain rule: it
// visits the targets in a random order, and adds each to the context before it
// predicts the next (Bruinsma et al. 2023). That takes one prediction per target.
type Autoregressive struct {
	Predictor Predictor
	// MaxSteps bounds the predictions that Sample makes; zero means 1024. The
	// remaining targets are drawn together, given the ones rolled out.
	MaxSteps int
}

// LogLikelihood returns the joint log-density, in nats, of the task's targets.
// It depends on their order, which rng draws.
func (a Autoregressive) LogLikelihood(ctx context.Context, task Task, rng *rand.Rand) (float64, error) {
	if err := task.Check(); err != nil {
		return 0, err
	}
	targets := task.Target.Observed()
	all := task.Context.Union(targets.Pick(rng.Perm(targets.Len())))
	var sum float64
	for i := task.Context.Len(); i < all.Len(); i++ {
		next := all.Slice(i, i+1)
		prediction, err := a.Predictor.Predict(ctx, all.Slice(0, i), next.X)
		if err != nil {
			return 0, err
		}
		logDensity, err := prediction.LogDensity(next.Y)
		if err != nil {
			return 0, err
		}
		sum += logDensity
	}
	return sum, nil
}

// Sample draws noisy outputs at x jointly. It also returns the smooth function
// behind them: the mean at x, given the context and the values rolled out.
func (a Autoregressive) Sample(ctx context.Context, observed Set, x []float64, rng *rand.Rand) (noisy, smooth []float64, err error) {
	// A prediction at no inputs checks the context and tells its dimensions.
	prediction, err := a.Predictor.Predict(ctx, observed, nil)
	if err != nil {
		return nil, nil, err
	}
	known := prediction.Context.Union(Set{})
	dx, dy := known.Dims()
	if err := CheckInputs(x, dx); err != nil {
		return nil, nil, err
	}
	order, steps := rng.Perm(len(x)/dx), a.MaxSteps
	if steps <= 0 {
		steps = 1024
	}
	order = order[:min(steps, len(order))]
	for _, i := range order {
		at := x[i*dx : (i+1)*dx]
		if prediction, err = a.Predictor.Predict(ctx, known, at); err != nil {
			return nil, nil, err
		}
		y, err := prediction.Sample(rng)
		if err != nil {
			return nil, nil, err
		}
		known.X, known.Y = append(known.X, at...), append(known.Y, y...)
	}
	if prediction, err = a.Predictor.Predict(ctx, known, x); err != nil {
		return nil, nil, err
	}
	if noisy, err = Diagonal(prediction).Sample(rng); err != nil {
		return nil, nil, err
	}
	rolledOut := known.Slice(known.Len()-len(order), known.Len()).Y
	for step, i := range order {
		copy(noisy[i*dy:(i+1)*dy], rolledOut[step*dy:])
	}
	return noisy, prediction.Mean(), nil
}
