package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/nplab/nplab/process"
)

// Sketch is what is drawn of a one-dimensional prediction, in order of x. Unlike
// the prediction, it can be stored.
type Sketch struct {
	Context     process.Set
	X, Mean, SD []float64
	Samples     [][]float64
}

// NewSketch sketches a prediction with some samples. They show the signal alone,
// unless the model counts all its variance as noise.
func NewSketch(p process.Prediction, samples int) (Sketch, error) {
	if dx, dy := p.Context.Dims(); dx != 1 || dy != 1 || p.Distribution == nil {
		return Sketch{}, fmt.Errorf("reports: can only draw a prediction of one input and one output, not %d and %d", dx, dy)
	}
	order := make([]int, len(p.X))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(p.X[i], p.X[j]) })
	sorted := func(y []float64) []float64 { return process.Set{X: p.X, Y: y}.Pick(order).Y }
	s := Sketch{Context: p.Context.Observed(), X: sorted(p.X), Mean: sorted(p.Mean()), SD: sorted(p.Variance())}
	for i, variance := range s.SD {
		s.SD[i] = math.Sqrt(variance)
	}
	drawn, err := drawSamples(p, samples)
	if err != nil {
		return s, err
	}
	for _, y := range drawn {
		s.Samples = append(s.Samples, sorted(y))
	}
	return s, nil
}

// bounds returns the mean less and plus 1.96 deviations.
func (s Sketch) bounds() (lower, upper []float64) {
	for i, mean := range s.Mean {
		lower, upper = append(lower, mean-1.96*s.SD[i]), append(upper, mean+1.96*s.SD[i])
	}
	return lower, upper
}

// Panel draws the sketch, with another in dashed outline unless that is nil.
func (s Sketch) Panel(title string, truth *Sketch) Panel {
	lower, upper := s.bounds()
	series := []Series{{Label: "95% band", Style: Band, Colour: Colour(0), X: s.X, Y: lower, Upper: upper}}
	for _, y := range s.Samples {
		series = append(series, Series{Label: "Samples", Style: Thin, Colour: Colour(1), X: s.X, Y: y})
	}
	series = append(series, Series{Label: "Mean", Colour: Colour(0), X: s.X, Y: s.Mean})
	if truth != nil {
		lower, upper := truth.bounds()
		for _, y := range [][]float64{lower, truth.Mean, upper} {
			series = append(series, Series{Label: "True GP", Style: Dashed, X: truth.X, Y: y})
		}
	}
	return Panel{Title: title, Series: append(series, Series{Label: "Context", Style: Dots, X: s.Context.X, Y: s.Context.Y})}
}

// Plot draws a prediction with its mean, 95% band, context and three samples. That
// of an image is drawn as [PlotImages] does.
func Plot(p process.Prediction) (Figure, error) {
	if inputs, _ := p.Context.Dims(); inputs == 2 {
		return PlotImages(p)
	}
	s, err := NewSketch(p, 3)
	panel := s.Panel("", nil)
	panel.XLabel, panel.YLabel = "x", "y"
	return Figure{Name: "prediction", Title: "Prediction", Panels: []Panel{panel}, Aspect: 0.42}, err
}

// LearningCurve returns minus a training loss, averaged over at most the given
// number of equal stretches, against the step at the end of each.
func LearningCurve(loss []float32, points int) (steps, objective []float64) {
	points = min(points, len(loss))
	for i := range points {
		lo, hi, sum := i*len(loss)/points, (i+1)*len(loss)/points, 0.0
		for _, v := range loss[lo:hi] {
			sum -= float64(v)
		}
		steps, objective = append(steps, float64(hi)), append(objective, sum/float64(hi-lo))
	}
	return steps, objective
}
