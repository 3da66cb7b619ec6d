package process

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Marginal is the distribution of one value: an equal mixture of normals, often
// of just one.
type Marginal []distuv.Normal

// Marginals returns the distribution of each value on its own.
func Marginals(d Distribution) []Marginal {
	if p, ok := d.(Prediction); ok {
		d = p.Distribution
	}
	mixture, ok := d.(Mixture)
	if !ok {
		mixture = Mixture{d}
	}
	marginals := make([]Marginal, len(mixture[0].Mean()))
	for i := range marginals {
		marginals[i] = make(Marginal, len(mixture))
	}
	for c, component := range mixture {
		variance := component.Variance()
		for i, mean := range component.Mean() {
			marginals[i][c] = distuv.Normal{Mu: mean, Sigma: math.Sqrt(variance[i])}
		}
	}
	return marginals
}

// LogDensity returns the log-density at y, in nats.
func (m Marginal) LogDensity(y float64) float64 {
	logs := make([]float64, len(m))
	for i, normal := range m {
		logs[i] = normal.LogProb(y)
	}
	return floats.LogSumExp(logs) - math.Log(float64(len(m)))
}

// CDF returns the probability of a value below y.
func (m Marginal) CDF(y float64) (p float64) {
	for _, normal := range m {
		p += normal.CDF(y) / float64(len(m))
	}
	return p
}

// CRPS returns the continuous ranked probability score of y, E|Y − y| − E|Y − Y′|/2,
// in closed form. It is in the units of y, and lower is better.
func (m Marginal) CRPS(y float64) float64 {
	var miss, spread float64
	for i, a := range m {
		miss += meanAbs(a.Mu-y, a.Sigma)
		spread += a.Sigma / math.SqrtPi
		for _, b := range m[:i] {
			spread += meanAbs(a.Mu-b.Mu, math.Sqrt(a.Sigma*a.Sigma+b.Sigma*b.Sigma))
		}
	}
	n := float64(len(m))
	return miss/n - spread/(n*n)
}

// meanAbs returns E|Z| for a normal Z.
func meanAbs(mean, sd float64) float64 {
	if sd == 0 {
		return math.Abs(mean)
	}
	z := mean / (sd * math.Sqrt2)
	return mean*math.Erf(z) + sd*math.Sqrt2/math.SqrtPi*math.Exp(-z*z)
}
