package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

var datasetTitles = map[string]string{"mnist": "MNIST", "celeba": "CelebA", "omniglot": "Omniglot", "glyphs": "Glyphs (made-up handwriting)"}

// imageSource is an image set that some jobs share. The first of them reads it.
type imageSource struct {
	name      string
	insteadOf string // The real set for which glyphs stand in.
	most      int    // See [data.ImageFiles.Load].

	once sync.Once
	set  data.ImageSet
	err  error
}

// withStandIn returns the source of a real set and, in preset quick, that of glyphs.
func withStandIn(preset Preset, name string) []*imageSource {
	sources := []*imageSource{{name: name}}
	if preset == Quick {
		sources = append(sources, &imageSource{name: "glyphs", insteadOf: name})
	}
	return sources
}

func imageNeed(name string) *Need {
	return &Need{Name: name, Optional: name == "celeba", Find: func(ctx context.Context, store data.Store) (string, error) {
		found, err := store.FindImages(ctx, name)
		return found.Identity, err
	}}
}

// job completes a job that runs on the images.
func (s *imageSource) job(job Job, run func(context.Context, *Workspace, data.ImageSet) error) Job {
	if job.Dataset = s.name; s.insteadOf != "" {
		job.InsteadOf = imageNeed(s.insteadOf)
	} else {
		job.Needs = imageNeed(s.name)
	}
	job.Run = func(ctx context.Context, w *Workspace) error {
		s.once.Do(func() {
			var found data.ImageFiles
			if found, s.err = w.Data().FindImages(ctx, s.name); s.err == nil {
				s.set, s.err = found.Load(ctx, s.most)
			}
		})
		if s.err != nil {
			return s.err
		}
		w.record.TrainingSize = s.set.Training.Len()
		return run(ctx, w, s.set)
	}
	return job
}

// on returns the records of one data set.
func (rs Records) on(dataset string) Records {
	return slices.DeleteFunc(slices.Clone(rs), func(r *Record) bool { return r.Dataset != dataset })
}

// keepCompletions stores some rows of pictures under a name, with 256 levels. What was
// not observed is −1.
func (w *Workspace) keepCompletions(name string, rows ...reports.Completion) {
	for i, row := range rows {
		var levels []float64
		for _, im := range row.Images {
			for _, v := range im.Values {
				if v = math.Round(255 * min(max(v, 0), 1)); math.IsNaN(v) {
					v = -1
				}
				levels = append(levels, v)
			}
		}
		w.Keep(fmt.Sprint(name, "/", i), levels)
	}
}

// completions returns stored rows of grey square pictures, with a label for each.
func (r *Record) completions(name string, side int, labels ...string) (rows []reports.Completion) {
	for i, label := range labels {
		row := reports.Completion{Label: label}
		for values := range slices.Chunk(r.series(fmt.Sprint(name, "/", i)), side*side) {
			for j, v := range values {
				if values[j] = v / 255; v < 0 {
					values[j] = math.NaN()
				}
			}
			row.Images = append(row.Images, process.Image{Height: side, Width: side, Channels: 1, Values: values})
		}
		if row.Images != nil {
			rows = append(rows, row)
		}
	}
	return rows
}
