package np

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

var _ process.Roller = (*Model)(nil)

// RollOut implements [process.Roller] with the default options, for conditional
// models that work locally on a grid. A step then computes only the cells that the
// next input can see and that the points since their last use have changed.
func (m *Model) RollOut(ctx context.Context, observed process.Set, x []float64, reveal process.Reveal) error {
	return predictor{model: m}.RollOut(ctx, observed, x, reveal)
}

func (p predictor) RollOut(ctx context.Context, observed process.Set, x []float64, reveal process.Reveal) error {
	m := p.model
	if !m.predict.gridded() || !m.predict.separable || m.Latent() || len(x) == 0 {
		return errors.ErrUnsupported
	}
	task, err := p.scaled(observed, process.Set{}, x)
	if err != nil {
		return err
	}
	r := rollOut{program: m.predict, grids: batches.Get().(*batch), step: batches.Get().(*batch)}
	defer batches.Put(r.grids)
	defer batches.Put(r.step)
	known, unwritten, dim := task.context.Union(process.Set{}), 0, m.arch.XDim
	for i := range task.target.Len() {
		if err := ctx.Err(); err != nil {
			return err
		}
		target := process.Set{X: task.target.X[i*dim : (i+1)*dim], XDim: dim, YDim: m.arch.YDim}
		switch next := (scaledTask{context: known, target: target}); {
		case i == 0 && !p.options.TrainingGrid: // The windows of all the targets serve throughout.
			err = r.start(task, runSettings{windowed: true, divisible: true, samples: 1})
		case p.options.TrainingGrid && (i == 0 || r.outgrown(&next)):
			unwritten, err = 0, r.start(next, runSettings{samples: 1})
		}
		if err != nil {
			return err
		}
		values, err := r.advance(scaledTask{context: known.Slice(unwritten, known.Len()), target: target})
		if err != nil {
			return err
		}
		y, err := reveal(i, m.predict.law.distribution(values, m.Scaling))
		if err != nil {
			return err
		}
		unwritten = known.Len()
		if known, err = m.appendConformed(known, "targets", process.Set{X: x[i*dim : (i+1)*dim], Y: y, XDim: dim, YDim: m.arch.YDim}); err != nil {
			return err
		}
	}
	return nil
}

// rollOut is a program whose grids are kept from one prediction to the next.
type rollOut struct {
	*program
	grids, step *batch // The first holds what is kept.
	incremental *nn.Incremental
	changing    []int // The positions of its inputs that are off the grids.
	latest      [1]scaledTask
}

// start lays out empty grids for a task.
func (r *rollOut) start(task scaledTask, settings runSettings) error {
	switch err := r.place(r.grids, []scaledTask{task}, settings, true); {
	case errors.Is(err, errCrowded):
		return errors.ErrUnsupported
	case err != nil:
		return fmt.Errorf("np: %w", err)
	}
	for i, feed := range r.feeds {
		if r.Uses(i) {
			r.grids.inputs[i] = feed(r.grids)
		}
	}
	context := slices.IndexFunc(r.domains, func(d *domain) bool { return d.kind == scattered && d != r.targets.domain })
	r.incremental = r.grids.machine.NewIncremental(r.Program, r.grids.inputs, r.grids.points[context], r.grids.points[r.targets.id], &r.step.machine)
	if r.incremental == nil {
		return errors.ErrUnsupported
	}
	r.changing = r.incremental.Inputs()
	return nil
}

// outgrown reports whether a task's training grids differ from the present ones.
func (r *rollOut) outgrown(task *scaledTask) bool {
	for _, d := range r.domains {
		for axis := 0; axis < r.xDim && d.kind != scattered; axis++ {
			if d.span(task, axis, r.xDim) != d.span(&r.grids.tasks[0], axis, r.xDim) {
				return true
			}
		}
	}
	return false
}

// place empties a batch, and gives it the points of one task. Grids are left empty
// unless they are asked for.
func (r *rollOut) place(b *batch, task []scaledTask, settings runSettings, grids bool) error {
	b.machine.Reset()
	b.wiring, b.runSettings, b.tasks, b.weights = r.wiring, settings, task, r.params.Weights()
	b.points, b.inputs = b.points[:0], slices.Grow(b.inputs[:0], len(r.feeds))[:len(r.feeds)]
	for _, d := range r.domains {
		points := b.machine.NewPoints()
		if b.points = append(b.points, points); d.kind == scattered {
			points.AddScattered(d.set(&task[0]).X, b.xDim)
		} else if grids {
			if err := b.addGrid(points, d, &task[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

// advance adds a task's context to the grids, and returns the output law's
// parameters at its targets.
func (r *rollOut) advance(task scaledTask) ([][]float64, error) {
	r.latest[0] = task
	if err := r.place(r.step, r.latest[:], runSettings{samples: 1}, false); err != nil {
		return nil, fmt.Errorf("np: %w", err)
	}
	for _, i := range r.changing {
		r.step.inputs[i] = r.feeds[i](r.step)
	}
	outputs, err := r.incremental.Run(r.step.inputs)
	if err != nil {
		return nil, fmt.Errorf("np: %w", err)
	}
	values := make([][]float64, len(outputs))
	for k := range outputs {
		if !scatter(&values[k], outputs[k].Data, nil) {
			return nil, errNotFinite
		}
	}
	return values, nil
}
