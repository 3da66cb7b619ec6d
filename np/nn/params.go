package nn

import (
	"math"
	"math/rand/v2"

	"github.com/nplab/nplab/internal/compute"
	"github.com/nplab/nplab/internal/seed"
)

// Init draws the initial value of one element of a parameter.
type Init func(rng *rand.Rand) float64

// Constant starts every element at v.
func Constant(v float64) Init { return func(*rand.Rand) float64 { return v } }

// Normal draws from a centred normal distribution with the given variance.
func Normal(variance float64) Init {
	return func(rng *rand.Rand) float64 { return math.Sqrt(variance) * rng.NormFloat64() }
}

// Param is a named matrix of weights.
type Param struct {
	Name       string
	Rows, Cols int
	// Hidden marks a linear map between hidden layers, which Muon may update.
	Hidden bool

	offset int
	init   Init
}

// In returns the parameter's part of a vector that is laid out like the weights.
func (p Param) In(vector []float32) []float32 { return vector[p.offset:][:p.Rows*p.Cols] }

// MaxWeights bounds the size of a model.
const MaxWeights = 1 << 28

// Params holds the weights of a model, which several graphs may share. The graph
// that first names a parameter adds it. Weights must not change during a run.
type Params struct {
	list    []Param
	index   map[string]int
	size    int
	weights []float32
	seed    uint64
}

// NewParams returns an empty set whose initial weights follow from the seed.
func NewParams(seed uint64) *Params { return &Params{index: map[string]int{}, seed: seed} }

// List returns the parameters in the order of their first use.
func (ps *Params) List() []Param { return ps.list }

// Count returns the number of weights.
func (ps *Params) Count() (n int) {
	for _, p := range ps.list {
		n += p.Rows * p.Cols
	}
	return n
}

// Weights returns all the weights in one vector, each parameter starting on a
// cache line. The first call after a parameter is added draws its values.
func (ps *Params) Weights() []float32 {
	if known := len(ps.weights); known < ps.size {
		grown := ps.NewVector()
		copy(grown, ps.weights)
		for _, p := range ps.list {
			if p.offset >= known {
				rng, w := seed.Rand(ps.seed, seed.Key(p.Name)), p.In(grown)
				for i := range w {
					w[i] = float32(p.init(rng))
				}
			}
		}
		ps.weights = grown
	}
	return ps.weights
}

// NewVector returns zeros laid out like the weights.
func (ps *Params) NewVector() []float32 { return compute.Aligned[float32](ps.size) }

// Lookup returns the parameter of the given name.
func (ps *Params) Lookup(name string) (Param, bool) {
	i, ok := ps.index[name]
	if !ok {
		return Param{}, false
	}
	return ps.list[i], true
}

func (ps *Params) add(p Param) Param {
	p.offset = ps.size
	ps.size += (p.Rows*p.Cols + 15) &^ 15
	ps.index[p.Name] = len(ps.list)
	ps.list = append(ps.list, p)
	return p
}
