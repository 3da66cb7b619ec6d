package process

import "gonum.org/v1/gonum/floats"

// Span returns n evenly spaced inputs from lo to hi. A single one is lo.
func Span(n int, lo, hi float64) []float64 {
	return floats.Span(make([]float64, max(n, 2)), lo, hi)[:max(n, 0)]
}
