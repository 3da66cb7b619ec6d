package experiments

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/gp"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/process"
)

var neighbourCounts = []int{1, 2, 3, 5, 8, 16, 32}

// neighbours returns, at each target, the mean of its k nearest context points, weighted
// by their inverse squared distances. An observed pixel thus keeps its value.
func neighbours(task process.Task, k int) []float64 {
	type neighbour struct {
		distance float64 // Squared.
		point    int
	}
	context, channels := task.Context, task.Target.YDim
	mean, nearest := make([]float64, len(task.Target.Y)), make([]neighbour, 0, k+1)
	for t := range task.Target.Len() {
		nearest = nearest[:0]
		for c := range context.Len() {
			dy, dx := context.X[2*c]-task.Target.X[2*t], context.X[2*c+1]-task.Target.X[2*t+1]
			if d := dy*dy + dx*dx; len(nearest) < k || d < nearest[k-1].distance {
				place := len(nearest)
				for place > 0 && d < nearest[place-1].distance {
					place--
				}
				nearest = slices.Insert(nearest, place, neighbour{d, c})[:min(len(nearest)+1, k)]
			}
		}
		var total float64
		for _, n := range nearest {
			total += 1 / (n.distance + 1e-9)
		}
		for _, n := range nearest {
			floats.AddScaled(mean[t*channels:][:channels], 1/(n.distance+1e-9)/total, context.Slice(n.point, n.point+1).Y)
		}
	}
	return mean
}

// runNeighbours chooses k for each setting on validation images.
func (c completing) runNeighbours(ctx context.Context, w *Workspace, set data.ImageSet) error {
	chosen := make([]float64, len(errorSettings))
	parallel.Each(len(errorSettings), func(j int) {
		errors := make([]float64, len(neighbourCounts))
		for i := 0; i < min(c.Tuning, set.Validation.Len(), w.limit) && ctx.Err() == nil; i++ {
			task := imageTask(set, data.Validation, "neighbours", errorSettings[j].mask(), i)
			for n, k := range neighbourCounts {
				errors[n] += squaredError(neighbours(task, k), task.Target.Y)
			}
		}
		chosen[j] = float64(neighbourCounts[floats.MinIdx(errors)])
	})
	w.Keep("k", chosen)
	return c.score(ctx, w, set, completer{mean: func(s errorSetting, task process.Task, _ int) ([]float64, error) {
		return neighbours(task, int(chosen[slices.Index(errorSettings, s)])), nil
	}}, 1)
}

// pixelGP is one process for what each channel of an image adds to the mean image.
type pixelGP struct {
	gp.Process
	mean process.Image
}

// residual returns one channel of some pixels, less the mean image.
func (p pixelGP) residual(pixels process.Set, channel int) process.Set {
	y := make([]float64, pixels.Len())
	for i := range y {
		y[i] = pixels.Y[i*p.mean.Channels+channel] - p.mean.Values[(int(pixels.X[2*i])*p.mean.Width+int(pixels.X[2*i+1]))*p.mean.Channels+channel]
	}
	return process.Set{X: pixels.X, Y: y, XDim: 2}
}

// fitPixelGP maximises the marginal likelihood of some training images together. Its
// noise is the least deviation that the networks may predict; any more is the kernel's.
func fitPixelGP(ctx context.Context, training data.Images, images int) (pixelGP, error) {
	const fittedPixels, averaged = 400, 5000
	kernel := gp.Sum(gp.Scaled(0.02, gp.Matern52(2, 2)), gp.Scaled(0.02, gp.Matern12(8, 8)), gp.Scaled(1e-3, gp.White()))
	p := pixelGP{gp.Process{Kernel: kernel, NoiseVariance: leastPixelSD * leastPixelSD}, training.At(0)}
	clear(p.mean.Values)
	for i, n := 0, min(training.Len(), averaged); i < n; i++ {
		floats.AddScaled(p.mean.Values, 1/float64(n), training.At(i).Values)
	}
	sets := make([]process.Set, min(images, training.Len()))
	for i := range sets {
		sets[i] = p.residual(data.Completion(training.At(i), data.RandomPixels(fittedPixels), data.Validation.Rand("gp", i)).Context, i%training.Channels)
	}
	var logs []float64
	for _, h := range kernel.Hyperparameters() {
		logs = append(logs, math.Log(h.Value))
	}
	with := func(logs []float64) gp.Process {
		values := make([]float64, len(logs))
		for i, v := range logs {
			values[i] = math.Exp(min(max(v, -16), 8))
		}
		return gp.Process{Kernel: kernel.With(values), NoiseVariance: p.NoiseVariance}
	}
	// evaluate returns the cost per pixel, and sets its gradient unless that is nil.
	evaluate := func(gradient, logs []float64) (cost float64) {
		costs, gradients, weight := make([]float64, len(sets)), make([][]float64, len(sets)), -1/float64(len(sets)*fittedPixels)
		if parallel.For(len(sets), func(i int) error {
			posterior, err := with(logs).Condition(sets[i])
			if err != nil {
				return err
			}
			if costs[i] = weight * posterior.LogMarginalLikelihood(); gradient != nil {
				gradients[i] = posterior.Gradient()[:len(logs)]
			}
			return ctx.Err()
		}) != nil {
			return math.Inf(1)
		}
		clear(gradient)
		for i := 0; i < len(sets) && gradient != nil; i++ {
			floats.AddScaled(gradient, weight, gradients[i])
		}
		return floats.Sum(costs)
	}
	problem := optimize.Problem{Func: func(x []float64) float64 { return evaluate(nil, x) }, Grad: func(g, x []float64) { evaluate(g, x) }}
	// A line search that stalls near the optimum still leaves the best point.
	result, err := optimize.Minimize(problem, logs, &optimize.Settings{GradientThreshold: 1e-3, MajorIterations: 40}, &optimize.LBFGS{})
	if result == nil || math.IsInf(result.F, 0) {
		return p, err
	}
	p.Process = with(result.X)
	return p, ctx.Err()
}

func (c completing) runGP(ctx context.Context, w *Workspace, set data.ImageSet) error {
	p, err := fitPixelGP(ctx, set.Training, min(c.Tuning, w.limit))
	if err != nil {
		return err
	}
	channels := set.Test.Channels
	return c.score(ctx, w, set, completer{
		mean: func(_ errorSetting, task process.Task, _ int) ([]float64, error) {
			mean := slices.Clone(p.mean.Values)
			for channel := range channels {
				prediction, err := p.Predict(ctx, p.residual(task.Context, channel), task.Target.X)
				if err != nil {
					return nil, err
				}
				for i, v := range prediction.Mean() {
					mean[i*channels+channel] += v
				}
			}
			return mean, nil
		},
		logLikelihood: func(task process.Task, _ int) (sum float64, err error) {
			for channel := 0; channel < channels && err == nil; channel++ {
				var part float64
				part, err = process.LogLikelihood(ctx, p, process.Task{Context: p.residual(task.Context, channel), Target: p.residual(task.Target, channel)})
				sum += part / float64(len(task.Target.Y))
			}
			return sum, err
		},
	}, 1)
}
