package reports

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/process"
)

// Gallery returns a figure of images, with so many in each row.
func Gallery(columns int, images ...process.Image) Figure {
	f := Figure{Name: "images", Columns: columns, Aspect: 1}
	for i := range images {
		f.Panels = append(f.Panels, Panel{Image: &images[i]})
	}
	return f
}

// Completion is what is drawn of the prediction of an image. Unlike the prediction, it
// can be stored.
type Completion struct {
	Label string
	// Images are the context, with NaN where nothing was observed, the mean, twice the
	// deviation, and then samples.
	Images []process.Image
}

// NewCompletion sketches a prediction of every pixel of an image, in their order, as
// [process.Image.Pixels] asks for them. Samples are as in [NewSketch].
func NewCompletion(p process.Prediction, samples int) (Completion, error) {
	dx, channels := p.Context.Dims()
	frame, n := process.Image{Channels: channels}, len(p.X)
	if dx == 2 && n > 0 && (p.X[n-2]+1)*(p.X[n-1]+1) == float64(n/2) {
		frame.Height, frame.Width = int(p.X[n-2])+1, int(p.X[n-1])+1
	}
	if p.Distribution == nil || frame.Height < 1 || !slices.Equal(p.X, frame.Pixels().X) {
		return Completion{}, errors.New("reports: can only draw a prediction of a whole image; ask for the X of its Pixels")
	}
	context, spread := slices.Repeat([]float64{math.NaN()}, n/2*channels), p.Variance()
	for i := range p.Context.Len() {
		pixel := p.Context.Slice(i, i+1)
		if row, col := int(pixel.X[0]), int(pixel.X[1]); min(row, col) >= 0 && row < frame.Height && col < frame.Width {
			copy(context[(row*frame.Width+col)*channels:], pixel.Y)
		}
	}
	for i, variance := range spread {
		spread[i] = 2 * math.Sqrt(variance)
	}
	drawn, err := drawSamples(p, samples)
	c := Completion{Label: fmt.Sprint(p.Context.Len(), " pixels")}
	for _, frame.Values = range append([][]float64{context, p.Mean(), spread}, drawn...) {
		c.Images = append(c.Images, frame)
	}
	return c, err
}

// drawSamples draws from the signal, unless the model counts all its variance as noise.
func drawSamples(p process.Prediction, n int) (samples [][]float64, err error) {
	source, rng := p.Signal(), seed.Rand(0, seed.Key("sketch"))
	if !slices.ContainsFunc(source.Variance(), func(v float64) bool { return v > 0 }) {
		source = p.Distribution
	}
	samples = make([][]float64, max(n, 0))
	for i := 0; i < n && err == nil; i++ {
		from := source
		if mixture, ok := source.(process.Mixture); ok { // Drawing its components at random could show one twice.
			from = mixture[i%len(mixture)]
		}
		samples[i], err = from.Sample(rng)
	}
	return samples, err
}

// Completions returns a figure with a row for each completion. They must have equally
// many samples.
func Completions(rows ...Completion) Figure {
	f := Figure{Name: "completion", Aspect: 1 + 0.12/float64(max(len(rows), 1))}
	for r, row := range rows {
		f.Columns = len(row.Images)
		panels := Gallery(0, row.Images...).Panels
		for i := range panels {
			if r == 0 {
				panels[i].Title = [...]string{"Context", "Mean", "Deviation × 2", "Sample"}[min(i, 3)]
			}
			if i == 0 {
				panels[i].YLabel = row.Label
			}
		}
		f.Panels = append(f.Panels, panels...)
	}
	return f
}

// PlotImages draws predictions of whole images, each with three samples.
func PlotImages(predictions ...process.Prediction) (Figure, error) {
	rows := make([]Completion, len(predictions))
	for i, p := range predictions {
		var err error
		if rows[i], err = NewCompletion(p, 3); err != nil {
			return Figure{}, err
		}
	}
	return Completions(rows...), nil
}

// addImage makes a plot show an image. Values are cut to [0, 1], and NaN is blue.
func addImage(p *plot.Plot, im process.Image) error {
	if min(im.Height, im.Width) < 1 || im.Channels != 1 && im.Channels != 3 || float64(im.Height)*float64(im.Width*im.Channels) != float64(len(im.Values)) {
		return fmt.Errorf("cannot draw %d values as %d×%d pixels of %d channels; an image has 1 or 3", len(im.Values), im.Height, im.Width, im.Channels)
	}
	zoom := max(1, 128/max(im.Height, im.Width)) // Viewers would blur a small image as they enlarge it.
	large := image.NewNRGBA(image.Rect(0, 0, zoom*im.Width, zoom*im.Height))
	for i := range len(large.Pix) / 4 {
		pixel := im.Values[(i/large.Rect.Dx()/zoom*im.Width+i%large.Rect.Dx()/zoom)*im.Channels:]
		rgba := []byte{70, 110, 170, 255}
		for c := range 3 {
			if v := pixel[c%im.Channels]; !math.IsNaN(v) {
				rgba[c] = byte(255*min(max(v, 0), 1) + 0.5)
			}
		}
		copy(large.Pix[4*i:], rgba)
	}
	p.HideAxes()
	p.X.Padding, p.Y.Padding = 0, 0
	p.Add(undistorted{large})
	return nil
}

// undistorted draws an image as large as it fits, in the middle.
type undistorted struct{ image.Image }

func (u undistorted) Plot(c draw.Canvas, _ *plot.Plot) {
	pixels, room := u.Bounds().Size(), c.Size()
	half := vg.Point{X: vg.Length(pixels.X), Y: vg.Length(pixels.Y)}.Scale(min(room.X/vg.Length(pixels.X), room.Y/vg.Length(pixels.Y)) / 2)
	c.DrawImage(vg.Rectangle{Min: c.Center().Sub(half), Max: c.Center().Add(half)}, u.Image)
}
