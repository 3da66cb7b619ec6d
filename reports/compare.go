package reports

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/nplab/nplab/process"
)

// Labelled is a predictor with its name in a figure.
type Labelled struct {
	Label     string
	Predictor process.Predictor
	truth     bool
}

// Label names a predictor.
func Label(label string, p process.Predictor) Labelled { return Labelled{Label: label, Predictor: p} }

// Truth marks the Gaussian process that has made the data.
func Truth(p process.Predictor) Labelled { return Labelled{"True GP", p, true} }

// Compare draws what each predictor makes of the same observations at the inputs x,
// as [Plot] does, with a panel each. A [Truth] is dashed in the others' panels.
func Compare(ctx context.Context, observed process.Set, x []float64, predictors ...Labelled) (Figure, error) {
	sketches := make([]Sketch, len(predictors))
	var truth *Sketch
	for i, p := range predictors {
		prediction, err := p.Predictor.Predict(ctx, observed, x)
		if err == nil {
			sketches[i], err = NewSketch(prediction, 3)
		}
		if err != nil {
			return Figure{}, fmt.Errorf("%s: %w", p.Label, err)
		}
		if p.truth && len(predictors) > 1 {
			truth = &sketches[i]
		}
	}
	var panels []Panel
	for i, p := range predictors {
		if truth != &sketches[i] {
			panels = append(panels, sketches[i].Panel(p.Label, truth))
		}
	}
	f := Tile(panels...)
	f.Name, f.Title = "predictions", "Predictions"
	f.ShareY()
	f.LabelAxes("x", "y")
	return f, nil
}

// Tile returns a figure of panels, two to a row.
func Tile(panels ...Panel) Figure {
	if len(panels) < 2 {
		return Figure{Panels: panels, Aspect: 0.42}
	}
	return Figure{Panels: panels, Columns: 2, Aspect: 0.6}
}

// Covariances draws each predictor's covariance between the signal's values at the
// inputs x, which must be evenly spaced and rising.
func Covariances(ctx context.Context, observed process.Set, x []float64, predictors ...Labelled) (Figure, error) {
	f := Figure{Name: "covariances", Title: "Covariances", Columns: max(min(len(predictors), 4), 2), Aspect: 1}
	if dx, dy := observed.Dims(); dx != 1 || dy != 1 || len(x) < 2 || !slices.IsSorted(x) {
		return f, errors.New("reports: covariances need one input and one output, and at least two rising values of x")
	}
	for _, p := range predictors {
		prediction, err := p.Predictor.Predict(ctx, observed, x)
		var covariance *mat.SymDense
		if err == nil {
			covariance, err = prediction.Signal().Covariance()
		}
		if err != nil {
			return f, fmt.Errorf("%s: %w", p.Label, err)
		}
		heat := &Heat{Min: x[0], Max: x[len(x)-1]}
		for i := range slices.Backward(x) {
			heat.Values = append(heat.Values, mat.Row(nil, i, covariance)...)
		}
		f.Panels = append(f.Panels, Panel{Title: p.Label, Heat: heat})
	}
	f.LabelAxes("x", "x′")
	return f, nil
}

// Losses is a training history that is only the loss of each step, as a classifier's is.
type Losses []float32

// Losses returns the losses themselves.
func (l Losses) Losses() []float32 { return l }

// PlotHistory draws the learning curve of a training history, such as an np.History.
// The vertical range leaves out the steep first twentieth.
func PlotHistory(history interface{ Losses() []float32 }) Figure {
	steps, objective := LearningCurve(history.Losses(), min(200, (len(history.Losses())+9)/10+1))
	panel := Panel{XLabel: "Step", YLabel: "Objective per target", Series: []Series{{Colour: Colour(0), X: steps, Y: objective}}}
	if len(objective) >= 20 {
		settled := objective[len(objective)/20:]
		lo, hi := slices.Min(settled), slices.Max(settled)
		panel.YMin, panel.YMax = max(lo-(hi-lo)/2, slices.Min(objective)), hi+(hi-lo)/20
	}
	return Figure{Name: "learning-curve", Title: "Learning curve", Panels: []Panel{panel}, Aspect: 0.28}
}
