package experiments

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

var (
	digitContexts = []int{10, 100, 300, 784}
	faceContexts  = []int{15, 30, 90, 1024}
	// activeModels choose their own pixels.
	activeModels = []string{"cnp", "convcnp"}
)

const (
	canvasModel  = "convcnp-shifted"
	activePixels = 60
)

// complete predicts a whole image from some of its pixels. Their order is the same every
// time, so a larger context holds the smaller ones. It is the first whose ten first pixels
// are not all but blank.
func complete(ctx context.Context, m *np.Model, im process.Image, mask data.Mask, samples int) (reports.Completion, error) {
	order := 0
	for order < 100 && floats.Sum(data.Completion(im, data.RandomPixels(10), data.Illustration.Rand("images", order)).Context.Y) < 2 {
		order++
	}
	task := data.Completion(im, mask, data.Illustration.Rand("images", order))
	prediction, err := m.Predict(ctx, task.Context, task.Target.X)
	if err != nil {
		return reports.Completion{}, err
	}
	return reports.NewCompletion(prediction, samples)
}

// illustrate keeps the job's pictures. Faces stay out of the record, and so out of the
// results and the report: CelebA's licence forbids passing them on.
func (c completing) illustrate(ctx context.Context, w *Workspace, m *np.Model, set data.ImageSet) (err error) {
	im, faces := set.Test.At(0), w.record.Dataset == "celeba"
	var masks []data.Mask
	for _, n := range map[bool][]int{false: digitContexts, true: faceContexts}[faces] {
		masks = append(masks, data.RandomPixels(n))
	}
	rows := make([]reports.Completion, len(masks)+1)
	for i, mask := range append(masks, data.FirstPixels(im.Height*im.Width/2)) {
		if rows[i], err = complete(ctx, m, im, mask, 3); err != nil {
			return err
		}
	}
	if slices.Contains(activeModels, w.record.Model) {
		if err := c.keepActiveCurves(ctx, w, m, set); err != nil {
			return err
		}
	}
	if faces {
		return reports.Completions(rows...).Save(filepath.Join(filepath.Dir(w.dir), w.record.name()+".pdf"))
	}
	w.keepCompletions("contexts", rows[:len(masks)]...)
	w.keepCompletions("half", rows[len(masks)])
	if w.record.Model == "anp" {
		return keepCanvas(ctx, w, m, set)
	}
	return nil
}

// observeInTurn returns the error after each of some pixels. Each is the one that the
// model is least sure of, or else the next in the given order.
func observeInTurn(ctx context.Context, m *np.Model, im process.Image, order []int) (errors []float64, err error) {
	all := im.Pixels()
	var seen []int
	for {
		prediction, err := m.Predict(ctx, all.Pick(seen), all.X)
		if err != nil {
			return nil, err
		}
		if errors = append(errors, squaredError(prediction.Mean(), all.Y)); len(seen) == activePixels {
			return errors, nil
		}
		if order != nil {
			seen = order[:len(seen)+1]
			continue
		}
		doubt := make([]float64, all.Len())
		for i, variance := range prediction.Variance() {
			doubt[i/im.Channels] += variance
		}
		for _, pixel := range seen {
			doubt[pixel] = -1
		}
		seen = append(seen, floats.MaxIdx(doubt))
	}
}

func (c completing) activeImages() int { return max(c.TestTasks/10, 4) }

func (c completing) keepActiveCurves(ctx context.Context, w *Workspace, m *np.Model, set data.ImageSet) error {
	n := min(c.activeImages(), set.Test.Len(), w.limit)
	for _, way := range []string{"uncertain", "random"} {
		curves := make([][]float64, n)
		if err := parallel.For(n, func(i int) (err error) {
			var order []int
			if way == "random" {
				order = data.Test.Rand("active", i).Perm(set.Test.Side * set.Test.Side)
			}
			curves[i], err = observeInTurn(ctx, m, set.Test.At(i), order)
			return err
		}); err != nil {
			return err
		}
		mean := make([]float64, activePixels+1)
		for _, curve := range curves {
			floats.AddScaled(mean, 1/float64(n), curve)
		}
		w.Keep("active/"+way, mean)
	}
	return nil
}

// paste draws a grey image on another, with its top left corner at a row and column.
// What falls outside is lost.
func paste(canvas, im process.Image, row, col int) {
	for i, v := range im.Values {
		if r, c := row+i/im.Width, col+i%im.Width; r >= 0 && c >= 0 && r < canvas.Height && c < canvas.Width {
			canvas.Values[r*canvas.Width+c] = max(canvas.Values[r*canvas.Width+c], v)
		}
	}
}

func blank(side int) process.Image {
	return process.Image{Height: side, Width: side, Channels: 1, Values: make([]float64, side*side)}
}

// keepCanvas keeps the completion of three digits on a canvas of twice the usual side.
func keepCanvas(ctx context.Context, w *Workspace, m *np.Model, set data.ImageSet) error {
	side := set.Test.Side
	canvas := blank(2 * side)
	for i, corner := range [][2]int{{0, 2}, {8, side}, {side, 10}} {
		paste(canvas, set.Test.At(i*data.Drawings%set.Test.Len()), corner[0], corner[1])
	}
	row, err := complete(ctx, m, canvas, data.RandomPixels(len(canvas.Values)/5), 0)
	w.keepCompletions("canvas", row)
	return err
}

// runCanvas trains on single digits at random places, so that the edges of the image
// say nothing about where the ink is.
func (c completing) runCanvas(ctx context.Context, w *Workspace, set data.ImageSet) error {
	w.Stage(1)
	side := set.Training.Side
	m, err := w.Train(ctx, c.Recipe, process.SourceFunc(func(rng *rand.Rand) (process.Task, error) {
		im := blank(side)
		paste(im, set.Training.At(rng.IntN(set.Training.Len())), rng.IntN(side+1)-side/2, rng.IntN(side+1)-side/2)
		return data.Completion(im, data.RandomShare(0.3), rng), nil
	}))
	if err != nil {
		return err
	}
	return keepCanvas(ctx, w, m, set)
}
