package np

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nplab/nplab/process"
)

// Scaling maps the user's units to the model's. It is applied in float64 and
// stored with the model, and all results come back in the user's units.
type Scaling struct {
	X Units `json:"x,omitempty"`
	Y Units `json:"y,omitempty"`
}

// Units has an entry for each input or output, or none to leave them as they are.
type Units []Unit

// Unit maps a value v to (v − Centre)/Scale.
type Unit struct {
	Centre float64 `json:"centre"`
	Scale  float64 `json:"scale"`
}

// Standardise returns the scaling that gives each input and output of a set zero
// mean and unit deviation. One that does not vary is scaled by 1.
func Standardise(set process.Set) Scaling {
	dx, dy := set.Dims()
	return Scaling{standardise(set.X, dx), standardise(set.Y, dy)}
}

func standardise(values []float64, dim int) Units {
	units := make(Units, dim)
	for d := range units {
		var column []float64
		for i := d; i < len(values); i += dim {
			if !math.IsNaN(values[i]) {
				column = append(column, values[i])
			}
		}
		units[d] = Unit{0, 1}
		if len(column) > 0 {
			mean, sd := stat.PopMeanStdDev(column, nil)
			if units[d].Centre = mean; sd > 1e-14*math.Abs(mean) {
				units[d].Scale = sd
			}
		}
	}
	return units
}

func (u Units) check(dim int) error {
	if len(u) != 0 && len(u) != dim {
		return fmt.Errorf("the scaling has %d entries for %d dimensions", len(u), dim)
	}
	for _, unit := range u {
		if !(unit.Scale > 0) || math.IsNaN(unit.Centre-unit.Centre+unit.Scale-unit.Scale) {
			return fmt.Errorf("the scaling %+v needs a finite centre and a positive, finite scale", unit)
		}
	}
	return nil
}

// Apply returns the values in the model's units, without changing them.
func (u Units) Apply(values []float64) []float64 {
	if len(u) == 0 {
		return values
	}
	return u.convert(slices.Clone(values))
}

// Restore converts values to the user's units in place.
func (u Units) Restore(values []float64) []float64 {
	for i := 0; i < len(values) && len(u) > 0; i++ {
		values[i] = values[i]*u[i%len(u)].Scale + u[i%len(u)].Centre
	}
	return values
}

// restoreSpread is Restore for deviations (power 1) or variances (power 2), with
// run consecutive values for each output.
func (u Units) restoreSpread(values []float64, run, power int) []float64 {
	for i := 0; i < len(values) && len(u) > 0; i++ {
		for range power {
			values[i] *= u[i/run%len(u)].Scale
		}
	}
	return values
}

// logJacobian is what a log-density of y gains on its way to the user's units.
func (u Units) logJacobian(y []float64) (sum float64) {
	for i := 0; i < len(y) && len(u) > 0; i++ {
		if !math.IsNaN(y[i]) {
			sum -= math.Log(u[i%len(u)].Scale)
		}
	}
	return sum
}
