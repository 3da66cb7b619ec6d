package np

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/process"
)

// taskMemory holds a task in a model's units until it is used for the next, so that
// steady training allocates nothing for it. The zero value is ready to use.
type taskMemory struct {
	all, shuffled process.Set
	source        rand.PCG
	rng           *rand.Rand
}

// generator returns the memory's generator, in the state that seed.Rand gives.
func (t *taskMemory) generator(parent uint64, keys ...uint64) *rand.Rand {
	if seed.Reset(&t.source, seed.Mix(parent, keys...)); t.rng == nil {
		t.rng = rand.New(&t.source)
	}
	return t.rng
}

// prepare returns a task in the model's units, as the objective sees it.
func (t *taskMemory) prepare(m *Model, task process.Task, o Objective, noiseSeed uint64) (s scaledTask, err error) {
	t.all.X, t.all.Y = t.all.X[:0], t.all.Y[:0]
	if t.all, err = m.appendConformed(t.all, "context", task.Context); err != nil {
		return s, err
	}
	contexts := t.all.Len()
	if t.all, err = m.appendConformed(t.all, "targets", task.Target); err != nil {
		return s, err
	}
	s = scaledTask{context: t.all.Slice(0, contexts), target: t.all.Slice(contexts, t.all.Len()), all: t.all, seed: noiseSeed}
	if o.IncludeContext {
		s.target = s.all
	}
	if m.predict.autoregressive {
		s.target = t.shuffle(s.target, noiseSeed)
		s.labelled = s.target
	}
	return s, nil
}

// shuffle returns a copy of a set in a seeded order.
func (t *taskMemory) shuffle(set process.Set, order uint64) process.Set {
	set.X, set.Y = append(t.shuffled.X[:0], set.X...), append(t.shuffled.Y[:0], set.Y...)
	swap := func(values []float64, dim, i, j int) {
		for d := range dim {
			values[i*dim+d], values[j*dim+d] = values[j*dim+d], values[i*dim+d]
		}
	}
	rng := t.generator(0)
	t.source.Seed(order, 0)
	rng.Shuffle(set.Len(), func(i, j int) {
		swap(set.X, set.XDim, i, j)
		swap(set.Y, set.YDim, i, j)
	})
	t.shuffled = set
	return set
}

// appendConformed checks a set against the model, and appends the points that have an
// output to another, in the model's units.
func (m *Model) appendConformed(to process.Set, what string, set process.Set) (process.Set, error) {
	dx, dy := m.arch.XDim, m.arch.YDim
	if x, y := set.Dims(); len(set.X) > 0 && (x != dx || y != dy) {
		return to, fmt.Errorf("np: %s: the model takes %d inputs and %d outputs, not %d and %d; set XDim and YDim", what, dx, dy, x, y)
	}
	set.XDim, set.YDim, to.XDim, to.YDim = dx, dy, dx, dy
	if err := set.Check(); err != nil {
		return to, fmt.Errorf("np: %s: %w", what, err)
	}
	if err := m.checkScaling(); err != nil {
		return to, fmt.Errorf("np: %w", err)
	}
	first := to.Len()
	if slices.ContainsFunc(set.Y, math.IsNaN) {
		for i := range set.Len() {
			if point := set.Slice(i, i+1); point.Values() > 0 {
				to.X, to.Y = append(to.X, point.X...), append(to.Y, point.Y...)
			}
		}
	} else {
		to.X, to.Y = append(to.X, set.X...), append(to.Y, set.Y...)
	}
	m.Scaling.X.convert(to.X[first*dx:])
	m.Scaling.Y.convert(to.Y[first*dy:])
	return to, nil
}

// convert is [Units.Apply] in place.
func (u Units) convert(values []float64) []float64 {
	for i := 0; i < len(values) && len(u) > 0; i++ {
		values[i] = (values[i] - u[i%len(u)].Centre) / u[i%len(u)].Scale
	}
	return values
}
