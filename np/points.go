package np

import (
	"slices"

	"github.com/nplab/nplab/np/nn"
	"github.com/nplab/nplab/process"
)

// Points names where a function's values lie: the context, the targets, a grid.
// The actual points come with each task. The zero value means everywhere: one
// vector for the whole task.
type Points struct{ *domain }

type domainKind int

const (
	scattered domainKind = iota
	onGrid
	onPairs
	ofRoot // The elements of a covariance root.
)

type domain struct {
	kind domainKind
	id   int
	name string
	node *nn.Node // The coordinates; on pairs, the identity matrix.

	set func(*scaledTask) *process.Set // Of scattered points.

	grid  Discretisation
	align int // A grid starts at, and is as long as, a multiple of this. Zero is one.
	band  int // Steps kept on each side of the diagonal of pairs; zero keeps all.
	// The predictions see cells up to reach steps beyond bumps whose log length
	// scales are in readers.
	reach   int
	readers []nn.Param
}

func (p Points) is(kind domainKind) bool { return p.domain != nil && p.kind == kind }

// String describes the points.
func (p Points) String() string {
	if p.domain == nil {
		return "no particular points"
	}
	return [...]string{p.name, "a grid", "pairs of grid points", "a covariance root"}[p.kind]
}

// Inputs returns the coordinates of the points, with a row for each.
func (p Points) Inputs(b *Builder) *nn.Node {
	if !p.is(scattered) && !p.is(onGrid) {
		return b.Failf("it needs a function with inputs, not one at %v", p)
	}
	return p.node
}

// wiring connects a graph's inputs to the tasks that it is run on.
type wiring struct {
	xDim, yDim     int
	feeds          []func(*batch) nn.Tensor // One for each input of the graph.
	domains        []*domain
	targets        Points
	key            programKey
	latents        int
	autoregressive bool
	culprit        string
}

// gridded reports whether the model uses a grid.
func (w *wiring) gridded() bool {
	return slices.ContainsFunc(w.domains, func(d *domain) bool { return d.kind != scattered })
}

// input adds an input to the graph, with the function that supplies it.
func (b *Builder) input(cols int, feed func(*batch) nn.Tensor) *nn.Node {
	b.feeds = append(b.feeds, feed)
	return b.Input(cols)
}

// place returns the points of the given name, which are d if the name is new.
// An encoder that runs twice thus uses the same grid twice.
func (b *Builder) place(name string, d domain) Points {
	for _, known := range b.domains {
		if known.name == name {
			return Points{known}
		}
	}
	d.id, d.name = len(b.domains), name
	if d.kind == onPairs {
		d.node = b.input(1, func(batch *batch) nn.Tensor { return batch.identity(&d) })
	} else {
		d.node = b.input(b.xDim, func(batch *batch) nn.Tensor { return batch.coordinates(&d) })
	}
	b.domains = append(b.domains, &d)
	return Points{&d}
}

// data returns one of a task's sets as a function, with zeros for missing values.
func (b *Builder) data(name string, set func(*scaledTask) *process.Set) Func {
	at := b.place(name, domain{set: set})
	f := NewFunc(at, b.outputs(at, orZero))
	if b.yDim > 1 { // With one output, a point that lacks it is dropped.
		f.observed = b.outputs(at, presence)
	}
	return f
}

// everything returns the context and the targets as one function, which only an
// approximate posterior may see.
func (b *Builder) everything() Func {
	return b.data("all the points", func(t *scaledTask) *process.Set { return &t.all })
}

// rootPoints returns where the elements of a covariance root lie.
func rootPoints(b *Builder) Points { return Points{&domain{kind: ofRoot, node: b.targets.node}} }

// outputs adds an input with a function of the y values at some scattered points.
func (b *Builder) outputs(at Points, convert func(y float64) float32) *nn.Node {
	return b.input(b.yDim, func(batch *batch) nn.Tensor { return batch.outputs(at.domain, convert) })
}

// reads notes that a grid is read at other points through bumps.
func (b *Builder) reads(grid Points, logScales *nn.Node, at Points) {
	if param, ok := b.Lookup(logScales); ok {
		grid.readers = append(grid.readers, param)
	}
	if at != b.targets {
		grid.reach = nn.Unbounded // Windows around the targets would not do.
	}
}
