package np

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// scaledTask is a checked task in the model's units.
type scaledTask struct {
	context, target process.Set
	all             process.Set // What an approximate posterior sees. Set only if one is needed.
	labelled        process.Set // The targets whose outputs an autoregressive model is given.
	seed            uint64      // Of the latent noise.
	weight          float64     // Of the task's objective in the loss.
}

// runSettings says how some tasks are run.
type runSettings struct {
	divisible            bool // The caller can divide the targets if it gets errCrowded.
	training, windowed   bool
	firstSample, samples int
}

// batch turns tasks into the inputs of a program, and runs it.
type batch struct {
	machine nn.Machine
	*wiring
	runSettings
	tasks   []scaledTask
	weights []float32
	points  []*nn.Points // By domain.
	inputs  []nn.Tensor
	source  rand.PCG
	rng     *rand.Rand
}

var batches = sync.Pool{New: func() any {
	b := new(batch)
	b.rng = rand.New(&b.source)
	return b
}}

// program is a compiled graph with its wiring.
type program struct {
	*nn.Program
	*wiring
	params *nn.Params
	law    outputLaw
	// separable says that each target's parameters are a row that does not depend
	// on the other targets.
	separable bool
}

// run calls use with the outputs, which are valid only during that call.
func (p *program) run(tasks []scaledTask, settings runSettings, gradient []float32, use func([]nn.Tensor)) error {
	b := batches.Get().(*batch)
	defer batches.Put(b)
	b.machine.Reset()
	b.wiring, b.runSettings, b.tasks, b.weights = p.wiring, settings, tasks, p.params.Weights()
	b.points, b.inputs = b.points[:0], b.inputs[:0]
	for _, d := range p.domains {
		points := b.machine.NewPoints()
		for i := range tasks {
			if d.kind == scattered {
				points.AddScattered(d.set(&tasks[i]).X, b.xDim)
			} else if err := b.addGrid(points, d, &tasks[i]); err != nil {
				return err
			}
		}
		b.points = append(b.points, points)
	}
	for i, feed := range p.feeds {
		var t nn.Tensor
		if p.Uses(i) {
			t = feed(b)
		}
		b.inputs = append(b.inputs, t)
	}
	outputs, err := b.machine.Run(p.Program, b.inputs, gradient)
	if err == nil {
		use(outputs)
	}
	return err
}

// locate returns the points of a domain; nil is everywhere.
func (b *batch) locate(d *domain) *nn.Points {
	if d != nil {
		return b.points[d.id]
	}
	points := b.machine.NewPoints()
	for range b.tasks {
		points.AddEverywhere()
	}
	return points
}

func (b *batch) coordinates(d *domain) nn.Tensor {
	t := b.machine.NewTensor(b.locate(d), 1, b.xDim)
	var buffer [2]float64
	data := t.Data[:0]
	for task := range b.tasks {
		for i := range t.Points.Len(task) {
			for _, x := range t.Points.At(task, i, &buffer) {
				data = append(data, float32(x))
			}
		}
	}
	return t
}

func (b *batch) identity(d *domain) nn.Tensor { return b.machine.NewIdentity(b.locate(d)) }

func asIs(y float64) float32 { return float32(y) }

func orZero(y float64) float32 {
	if math.IsNaN(y) {
		return 0
	}
	return float32(y)
}

func presence(y float64) float32 {
	if math.IsNaN(y) {
		return 0
	}
	return 1
}

func (b *batch) outputs(d *domain, convert func(float64) float32) nn.Tensor {
	t := b.machine.NewTensor(b.locate(d), 1, b.yDim)
	for task := range b.tasks {
		block := t.Block(task, 0)
		for i, y := range d.set(&b.tasks[task]).Y {
			block[i] = convert(y)
		}
	}
	return t
}

func (b *batch) taskWeights() nn.Tensor {
	t := b.machine.NewTensor(b.locate(nil), 1, 1)
	for i := range b.tasks {
		t.Data[i] = float32(b.tasks[i].weight)
	}
	return t
}

// noise draws standard normals for one latent variable. Each row has its own
// stream, named by its position and sample, so a draw is the same whichever grid
// or chunk of samples it is part of.
func (b *batch) noise(d *domain, latent, cols int) nn.Tensor {
	t := b.machine.NewTensor(b.locate(d), b.samples, cols)
	var buffer [2]float64
	for task := range b.tasks {
		n, first := t.Points.Len(task), t.Block(task, 0)
		for i := range n {
			stream := seed.At(seed.Mix(b.tasks[task].seed, uint64(latent)), t.Points.At(task, i, &buffer))
			for sample := range b.samples {
				seed.Reset(&b.source, seed.Mix(stream, uint64(b.firstSample+sample)))
				row := first[(sample*n+i)*cols : (sample*n+i+1)*cols]
				for j := range row {
					row[j] = float32(b.rng.NormFloat64())
				}
			}
		}
	}
	return t
}

var nan32 = float32(math.NaN())

// gates returns cols channels for each of some time steps: 1 where a roll-out uses
// the posterior, and off elsewhere. Even samples always do, and odd ones at the
// given rate.
func (b *batch) gates(first, steps, cols int, rate float64, off float32) nn.Tensor {
	t := b.machine.NewTensor(b.locate(nil), b.samples, steps*cols)
	for i := range len(t.Data) / cols {
		task, sample, step := i/steps/b.samples, i/steps%b.samples, first+i%steps
		seed.Reset(&b.source, seed.Mix(b.tasks[task].seed, seed.Key("dropout"), uint64(sample), uint64(step)))
		value := float32(1)
		if sample%2 == 1 && b.rng.Float64() >= rate {
			value = off
		}
		for j := range cols {
			t.Data[i*cols+j] = value
		}
	}
	return t
}
