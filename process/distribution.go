package process

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nplab/nplab/internal/compute"
)

// Distribution is a joint distribution over output values, laid out like the Y
// of a [Set]. Returned slices belong to the caller.
type Distribution interface {
	Mean() []float64
	// Variance returns the marginal variances, without building the covariance.
	Variance() []float64
	// Covariance fails for more than [MaxJoint] values.
	Covariance() (*mat.SymDense, error)
	// LogDensity returns the joint log-density in nats, with missing values
	// integrated out.
	LogDensity(y []float64) (float64, error)
	// Sample draws all the values jointly.
	Sample(rng *rand.Rand) ([]float64, error)
	// Signal returns the distribution without its independent noise: that of
	// the underlying function, as far as the model tells the two apart.
	Signal() Distribution
}

var (
	_ Distribution = Independent{}
	_ Distribution = Mixture{}
)

// MaxJoint is the largest number of values for which a full covariance matrix
// is built. It then takes 800 MB.
const MaxJoint = compute.MaxJoint

func checkJoint(n int) error {
	if n > MaxJoint {
		return fmt.Errorf("a covariance of %d values is past the limit of %d; ask for fewer inputs, or use only the marginals", n, MaxJoint)
	}
	return nil
}

// newCovariance returns an n×n matrix that fill has set.
func newCovariance(n int, fill func(*mat.SymDense)) (*mat.SymDense, error) {
	if err := checkJoint(n); err != nil || n == 0 {
		return &mat.SymDense{}, err
	}
	cov := mat.NewSymDense(n, nil)
	fill(cov)
	return cov, nil
}

func checkValues(y []float64, n int) error {
	if len(y) != n {
		return fmt.Errorf("the prediction is of %d values, but y has %d", n, len(y))
	}
	return nil
}

// Independent is a product of normal distributions. The slices have equal lengths.
type Independent struct {
	Means          []float64
	SignalVariance []float64 // Nil if the model counts all its variance as noise.
	NoiseVariance  []float64 // Nil if there is no noise.
}

// Diagonal returns the normal distribution with the marginal moments of d and
// no correlations.
func Diagonal(d Distribution) Independent {
	signal, noise := d.Signal().Variance(), d.Variance()
	floats.Sub(noise, signal)
	return Independent{d.Mean(), signal, noise}
}

// Mean implements [Distribution].
func (d Independent) Mean() []float64 { return slices.Clone(d.Means) }

// Variance implements [Distribution].
func (d Independent) Variance() []float64 {
	variance := make([]float64, len(d.Means))
	copy(variance, d.NoiseVariance)
	if d.SignalVariance != nil {
		floats.Add(variance, d.SignalVariance)
	}
	return variance
}

// Covariance implements [Distribution].
func (d Independent) Covariance() (*mat.SymDense, error) {
	return newCovariance(len(d.Means), func(cov *mat.SymDense) {
		for i, v := range d.Variance() {
			cov.SetSym(i, i, v)
		}
	})
}

// LogDensity implements [Distribution].
func (d Independent) LogDensity(y []float64) (float64, error) {
	if err := checkValues(y, len(d.Means)); err != nil {
		return 0, err
	}
	var sum float64
	for i, variance := range d.Variance() {
		if math.IsNaN(y[i]) {
			continue
		}
		if !(variance > 0) {
			return 0, fmt.Errorf("value %d has variance %v, and so no density; give the model some noise", i+1, variance)
		}
		r := y[i] - d.Means[i]
		sum -= 0.5*(r*r/variance+math.Log(variance)) + compute.HalfLog2Pi
	}
	return sum, nil
}

// Sample implements [Distribution].
func (d Independent) Sample(rng *rand.Rand) ([]float64, error) {
	y := d.Variance()
	for i, variance := range y {
		y[i] = d.Means[i] + math.Sqrt(variance)*rng.NormFloat64()
	}
	return y, nil
}

// Signal implements [Distribution].
func (d Independent) Signal() Distribution { return Independent{d.Means, d.SignalVariance, nil} }

// Mixture gives equal weight to at least one component. It is the prediction of
// a latent-variable model, with a component for each draw of the latent.
type Mixture []Distribution

func (d Mixture) average(f func(Distribution) []float64) []float64 {
	sum := f(d[0])
	for _, component := range d[1:] {
		floats.Add(sum, f(component))
	}
	floats.Scale(1/float64(len(d)), sum)
	return sum
}

// Mean implements [Distribution].
func (d Mixture) Mean() []float64 { return d.average(Distribution.Mean) }

// Variance implements [Distribution].
func (d Mixture) Variance() []float64 {
	centre := d.Mean()
	return d.average(func(component Distribution) []float64 {
		variance := component.Variance()
		for i, mean := range component.Mean() {
			variance[i] += (mean - centre[i]) * (mean - centre[i])
		}
		return variance
	})
}

// Covariance implements [Distribution].
func (d Mixture) Covariance() (*mat.SymDense, error) {
	centre := d.Mean()
	sum, err := newCovariance(len(centre), func(*mat.SymDense) {})
	if err != nil || sum.IsEmpty() {
		return sum, err
	}
	for _, component := range d {
		cov, err := component.Covariance()
		if err != nil {
			return nil, err
		}
		offset := component.Mean()
		floats.Sub(offset, centre)
		sum.AddSym(sum, cov)
		sum.SymRankOne(sum, 1, mat.NewVecDense(len(offset), offset))
	}
	sum.ScaleSym(1/float64(len(d)), sum)
	return sum, nil
}

// LogDensity implements [Distribution].
func (d Mixture) LogDensity(y []float64) (float64, error) {
	logs := make([]float64, len(d))
	for i, component := range d {
		var err error
		if logs[i], err = component.LogDensity(y); err != nil {
			return 0, err
		}
	}
	return floats.LogSumExp(logs) - math.Log(float64(len(d))), nil
}

// Sample implements [Distribution].
func (d Mixture) Sample(rng *rand.Rand) ([]float64, error) { return d[rng.IntN(len(d))].Sample(rng) }

// Signal implements [Distribution].
func (d Mixture) Signal() Distribution {
	signal := make(Mixture, len(d))
	for i, component := range d {
		signal[i] = component.Signal()
	}
	return signal
}
