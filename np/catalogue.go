package np

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nplab/nplab/internal/names"
	"github.com/nplab/nplab/np/nn"
)

// Size chooses between the two forms of a named model.
type Size string

// The sizes.
const (
	Compact Size = "compact" // Ours: small, and trained in seconds or minutes.
	Paper   Size = "paper"   // As in Bruinsma et al. (2021), with their optimiser and budget.
)

// FindSize returns a size by name.
func FindSize(name string) (Size, error) { return names.Parse("size", name, Compact, Paper) }

// Spec adapts a named model to its data. The zero value is the compact model for
// one input and one output, both of order one.
type Spec struct {
	Size       Size
	XDim, YDim int
	// ReceptiveField is the width, in units of x, that a convolutional model sees
	// around a point. Zero means 2.
	ReceptiveField float64
	// Resolution multiplies the density of a compact model's grids, and Capacity
	// its widths. Zero means 1.
	Resolution float64
	Capacity   float64
}

func (s Spec) paper() bool { return s.Size == Paper }

// width scales a compact width to a multiple of 16, the widest vector.
func (s Spec) width(base int) int { return 16 * max(1, int(float64(base)*s.Capacity/16+0.5)) }

// gaussian returns the independent likelihood of this size.
func (s Spec) gaussian() Coder {
	if s.paper() {
		return HeterogeneousGaussianCoder{Shift: -2}
	}
	return HeterogeneousGaussian()
}

// Recipe is a named model with the way to train it.
type Recipe struct {
	Architecture Architecture `json:"architecture,omitzero"`
	Training     TrainConfig  `json:"training,omitzero"`
}

// Entry describes a named model.
type Entry struct {
	Name    string // As typed.
	Title   string // As printed.
	Summary string
	Traits  Traits
	recipe  func(Spec) Recipe
}

// Traits are the properties that a model declares, and is tested for.
type Traits uint

// The traits.
const (
	Latent      Traits = 1 << iota // It draws a latent variable.
	Correlated                     // Its predictions have covariances.
	Equivariant                    // Shifting all inputs shifts the prediction.
	MultiOutput                    // It takes several outputs, with cells missing.
	TwoInputs                      // It takes two inputs.
	ManyInputs                     // It takes any number.

	pointwise     = MultiOutput | TwoInputs | ManyInputs
	convolutional = MultiOutput | TwoInputs | Equivariant
)

// Has reports whether all the given traits are declared.
func (t Traits) Has(traits Traits) bool { return t&traits == traits }

var catalogue = []Entry{
	{"cnp", "CNP", "conditional NP: a deep set and an MLP (Garnelo et al. 2018)", pointwise, cnp},
	{"np", "NP", "a CNP with a global latent variable (Garnelo et al. 2018)", pointwise | Latent | Correlated, latentNP},
	{"acnp", "ACNP", "a CNP with attention (Kim et al. 2019)", pointwise, acnp},
	{"anp", "ANP", "an NP with attention (Kim et al. 2019)", pointwise | Latent | Correlated, anp},
	{"convcnp", "ConvCNP", "translation-equivariant CNP (Gordon et al. 2020)", convolutional, convCNP},
	{"convnp", "ConvNP", "a ConvCNP with a latent function (Foong et al. 2020)", convolutional | Latent | Correlated, convNP},
	{"gnp", "GNP", "Gaussian NP: a mean map and a kernel map (Bruinsma et al. 2021)", Equivariant | Correlated, gnp},
}

// Catalogue lists the named models.
func Catalogue() []Entry { return slices.Clone(catalogue) }

// Find returns the entry of a named model.
func Find(name string) (Entry, error) {
	return names.Find("model", name, catalogue, func(e Entry) string { return e.Name })
}

// Named returns the recipe of a named model.
func Named(name string, spec Spec) (Recipe, error) {
	entry, err := Find(name)
	if err != nil {
		return Recipe{}, err
	}
	if spec.Size, err = FindSize(string(cmp.Or(spec.Size, Compact))); err != nil {
		return Recipe{}, err
	}
	for _, v := range []float64{spec.ReceptiveField, spec.Resolution, spec.Capacity} {
		if !(v >= 0 && v < 1e6) {
			return Recipe{}, fmt.Errorf("np: the receptive field, resolution and capacity in %+v must be positive and finite", spec)
		}
	}
	spec.XDim, spec.YDim = max(spec.XDim, 1), max(spec.YDim, 1)
	spec.ReceptiveField, spec.Resolution, spec.Capacity = cmp.Or(spec.ReceptiveField, 2), cmp.Or(spec.Resolution, 1), cmp.Or(spec.Capacity, 1)
	r := entry.recipe(spec)
	r.Architecture.Name, r.Architecture.XDim, r.Architecture.YDim = entry.Name, spec.XDim, spec.YDim
	return r, nil
}

// paperEpoch is the number of steps in an epoch of the paper: 2¹⁴ tasks.
const paperEpoch = 1 << 14 / 16

// conditional returns the recipe of a model that is trained by exact maximum
// likelihood, for the given steps if it is compact.
func (s Spec) conditional(encoder, decoder Coder, steps int) Recipe {
	config := Training(steps)
	if s.paper() {
		config.Steps, config.Optimiser = 100*paperEpoch, nn.Adam(5e-4)
	}
	return Recipe{Architecture{Encoder: encoder, Decoder: decoder}, config}
}

// latent is conditional for a model with a latent variable. The paper trains by
// NPML. Compact models use the given objective.
func (s Spec) latent(encoder, decoder Coder, steps int, objective Objective) Recipe {
	r := s.conditional(encoder, decoder, steps)
	r.Training.Objective = objective
	if s.paper() {
		r.Training.Objective, r.Training.SettleSteps = NPML(20), 3*paperEpoch
	}
	return r
}
