package np

import (
	"slices"

	"github.com/nplab/nplab/internal/names"
	"github.com/nplab/nplab/np/nn"
)

// Recipe is a named model with the way to train it.
type Recipe struct {
	Architecture Architecture `json:"architecture,omitzero"`
	Training     TrainConfig  `json:"training,omitzero"`
	Scaling      Scaling      `json:"scaling,omitzero"`
}

// Build returns the untrained model, with weights from the training seed.
func (r Recipe) Build() (*Model, error) {
	m, err := r.Architecture.Build(r.Training.Seed)
	if err == nil {
		m.Scaling = r.Scaling
	}
	return m, err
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
	Coupled                        // A target's marginal depends on the other targets.
	Chained                        // It is autoregressive by design.
	Timed                          // Its first input is a time step.
	MultiOutput                    // It takes several outputs, with cells missing.
	TwoInputs                      // It takes two inputs.
	ManyInputs                     // It takes more.

	// These say which of a [Spec]'s choices it takes.
	OffersSummary
	OffersNetwork
	OffersCovariance
	OffersNoise

	pointwise     = MultiOutput | TwoInputs | ManyInputs
	convolutional = MultiOutput | TwoInputs | Equivariant | OffersNetwork
	sampled       = Latent | Correlated
	lowRank       = Correlated | OffersCovariance
)

// Inputs returns the least number of inputs that the model takes.
func (e Entry) Inputs() int {
	if e.Traits.Has(Timed) {
		return 2
	}
	return 1
}

// Has reports whether all the given traits are declared.
func (t Traits) Has(traits Traits) bool { return t&traits == traits }

var catalogue = []Entry{
	{"cnp", "CNP", "conditional NP: a deep set and an MLP (Garnelo et al. 2018)", pointwise | OffersNoise | OffersSummary, cnp},
	{"np", "NP", "a CNP with a global latent variable (Garnelo et al. 2018)", pointwise | sampled | OffersNoise | OffersSummary, latentNP},
	{"acnp", "ACNP", "a CNP with attention (Kim et al. 2019)", pointwise | OffersNoise, acnp},
	{"anp", "ANP", "an NP with attention (Kim et al. 2019)", pointwise | sampled | OffersNoise, anp},
	{"convcnp", "ConvCNP", "translation-equivariant CNP (Gordon et al. 2020)", convolutional | OffersNoise, convCNP},
	{"convnp", "ConvNP", "a ConvCNP with a latent function (Foong et al. 2020)", convolutional | sampled | OffersNoise, convNP},
	{"gnp", "GNP", "Gaussian NP: a mean map and a kernel map (Bruinsma et al. 2021)", Equivariant | Correlated, gnp},
	{"gnp-lowrank", "GNP (low rank)", "a CNP with a low-rank covariance (Markou et al. 2021)", pointwise | lowRank, lowRankGNP},
	{"agnp", "AGNP", "an ACNP with a low-rank covariance (Markou et al. 2021)", pointwise | lowRank, agnp},
	{"convgnp", "ConvGNP", "a ConvCNP with a low-rank covariance (Markou et al. 2021)", convolutional | lowRank, convGNP},
	{"tnp-d", "TNP-D", "transformer NP with independent outputs (Nguyen and Grover 2022)", pointwise | OffersNoise, tnpD},
	{"tnp-a", "TNP-A", "autoregressive transformer NP", pointwise | Correlated | Chained, tnpA},
	{"tnp-nd", "TNP-ND", "transformer NP with a full covariance", pointwise | Correlated | Coupled, tnpND},
	{"snp", "SNP", "sequential NP, for data with a time step (Singh et al. 2019)", pointwise | sampled | Timed, snp},
	{"pooling-np", "Pooling NP", "the SNP's baseline: an NP on all the context so far", pointwise | sampled | Timed, poolingNP},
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
	if spec, err = spec.complete(entry); err != nil {
		return Recipe{}, err
	}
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
	return Recipe{Architecture: Architecture{Encoder: encoder, Decoder: decoder}, Training: config}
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
