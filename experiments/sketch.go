package experiments

import (
	"context"
	"slices"

	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

// sketch predicts at x and stores what a figure needs of that.
func (w *Workspace) sketch(ctx context.Context, name string, p process.Predictor, observed process.Set, x []float64, samples int) error {
	prediction, err := p.Predict(ctx, observed, x)
	if err != nil {
		return err
	}
	s, err := reports.NewSketch(prediction, samples)
	w.keepSketch(name, s)
	return err
}

// keepSketch stores a sketch under a name.
func (w *Workspace) keepSketch(name string, s reports.Sketch) {
	for key, values := range sketchParts(&s) {
		w.Keep(name+"/"+key, *values)
	}
	w.Keep(name+"/samples", slices.Concat(s.Samples...))
}

// sketch returns a stored sketch.
func (r *Record) sketch(name string) (s reports.Sketch) {
	for key, values := range sketchParts(&s) {
		*values = r.series(name + "/" + key)
	}
	s.Samples = slices.Collect(slices.Chunk(r.series(name+"/samples"), max(len(s.X), 1)))
	return s
}

func sketchParts(s *reports.Sketch) map[string]*[]float64 {
	return map[string]*[]float64{"xc": &s.Context.X, "yc": &s.Context.Y, "x": &s.X, "mean": &s.Mean, "sd": &s.SD}
}
