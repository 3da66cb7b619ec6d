package reports

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/nplab/nplab/process"
)

// Panel is one pair of axes.
type Panel struct {
	Title, XLabel, YLabel string
	Series                []Series // Drawn in order.
	Heat                  *Heat    // Drawn beneath them.
	// Image, if set, is all that is drawn: grey or RGB, with no axes.
	Image      *process.Image
	YMin, YMax float64 // Equal values fit the data.
	LogX, LogY bool
	XTime      bool // Labels x, in Unix seconds, with dates and times in UTC.
}

// Series is a curve, a set of points or a band.
type Series struct {
	Label  string // For the legend. Empty leaves it out.
	Style  Style
	Colour color.Color // Nil is black.
	X, Y   []float64
	Upper  []float64 // Of a band, whose lower edge is Y.
}

// Style is the way a series is drawn.
type Style int

// The styles.
const (
	Solid Style = iota
	Thin
	Dashed
	Dots
	Band
)

// Colour returns colour i of the Okabe–Ito palette, which colour-blind readers
// can tell apart.
func Colour(i int) color.Color {
	palette := []color.NRGBA{
		{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
		{230, 159, 0, 255}, {86, 180, 233, 255}, {110, 110, 110, 255},
	}
	return palette[uint(i)%uint(len(palette))]
}

// Heat is a square matrix over [Min, Max]², row after row from the top. All those
// in a figure share one colour scale, centred on zero.
type Heat struct {
	Values   []float64
	Min, Max float64
}

const labelSize = 8

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: color.Black, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func newPlot() *plot.Plot {
	p := plot.New()
	p.Title.TextStyle.Font, p.Title.Padding = textStyle(labelSize+1).Font, 2
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = textStyle(labelSize).Font, textStyle(labelSize-1).Font
		axis.Padding, axis.Tick.Length, axis.Tick.Marker = 2, 3, plot.TickerFunc(roundTicks)
	}
	return p
}

// Plot returns the panel as a gonum plot, for further work.
func (p Panel) Plot() (*plot.Plot, error) { return p.plot(Figure{Panels: []Panel{p}}.colourLimit()) }

func (p Panel) plot(colourLimit float64) (*plot.Plot, error) {
	out := newPlot()
	out.Title.Text, out.X.Label.Text, out.Y.Label.Text = oneLine(p.Title), oneLine(p.XLabel), oneLine(p.YLabel)
	if p.Image != nil {
		return out, addImage(out, *p.Image)
	}
	if h := p.Heat; h != nil {
		side := int(math.Sqrt(float64(len(h.Values))))
		if side == 0 || side*side != len(h.Values) || plotter.CheckFloats(h.Values...) != nil || !(h.Min < h.Max) {
			return nil, errors.New("a heat map must be square and finite, with Min below Max")
		}
		out.Add(plotter.NewImage(paint(h.Values, side, colourLimit), h.Min, h.Min, h.Max, h.Max))
		out.X.Padding, out.Y.Padding = 0, 0
	}
	for _, s := range p.Series {
		if len(s.X) == 0 {
			continue
		}
		drawn, err := s.plotter()
		if err != nil {
			return nil, fmt.Errorf("series %q: %w", s.Label, err)
		}
		out.Add(drawn)
	}
	if p.XTime {
		out.X.Tick.Marker = plot.TickerFunc(timeTicks)
	}
	if p.YMin < p.YMax {
		out.Y.Min, out.Y.Max = p.YMin, p.YMax
	}
	for axis, log := range map[*plot.Axis]bool{&out.X: p.LogX, &out.Y: p.LogY} {
		if log && !(0 < axis.Min && axis.Min < axis.Max) {
			return nil, errors.New("a logarithmic axis needs a range of positive values")
		} else if log {
			axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
		}
	}
	return out, nil
}

func (s Series) colour() color.Color {
	if s.Colour == nil {
		s.Colour = color.Black
	}
	c := color.NRGBAModel.Convert(s.Colour).(color.NRGBA)
	switch s.Style {
	case Band:
		c.A = 56
	case Thin:
		c.A = 170
	default:
	}
	return c
}

func (s Series) lineStyle() draw.LineStyle {
	switch s.Style {
	case Thin:
		return draw.LineStyle{Color: s.colour(), Width: 0.45}
	case Dashed:
		return draw.LineStyle{Color: s.colour(), Width: 0.7, Dashes: []vg.Length{2.5, 1.5}}
	default:
		return draw.LineStyle{Color: s.colour(), Width: 1.1}
	}
}

func (s Series) glyphStyle() draw.GlyphStyle {
	return draw.GlyphStyle{Color: s.colour(), Radius: 1.8, Shape: draw.CircleGlyph{}}
}

func (s Series) plotter() (plot.Plotter, error) {
	if len(s.Y) != len(s.X) || s.Style == Band && len(s.Upper) != len(s.X) {
		return nil, fmt.Errorf("it has %d x values, and other numbers of y values", len(s.X))
	}
	points := make(plotter.XYs, len(s.X))
	for i, x := range s.X {
		points[i] = plotter.XY{X: x, Y: s.Y[i]}
	}
	switch s.Style {
	case Dots:
		dots, err := plotter.NewScatter(points)
		if err == nil {
			dots.GlyphStyle = s.glyphStyle()
		}
		return dots, err
	case Band:
		for i, x := range slices.Backward(s.X) {
			points = append(points, plotter.XY{X: x, Y: s.Upper[i]})
		}
		band, err := plotter.NewPolygon(points)
		if err == nil {
			band.Color, band.LineStyle = s.colour(), draw.LineStyle{Color: color.Transparent}
		}
		return band, err
	default:
		line, err := plotter.NewLine(points)
		if err == nil {
			line.LineStyle = s.lineStyle()
		}
		return line, err
	}
}

func (s Series) thumbnail(c *draw.Canvas) {
	switch s.Style {
	case Dots:
		c.DrawGlyph(s.glyphStyle(), c.Center())
	case Band:
		c.SetColor(s.colour())
		c.Fill(c.Path())
	default:
		c.StrokeLine2(s.lineStyle(), c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
	}
}

// colourLimit returns the largest magnitude in the figure's heat maps.
func (f Figure) colourLimit() (limit float64) {
	for _, p := range f.Panels {
		if p.Heat != nil {
			limit = max(limit, math.SmallestNonzeroFloat32)
			for _, v := range p.Heat.Values {
				limit = max(limit, math.Abs(v))
			}
		}
	}
	return limit
}

// paint colours a matrix from blue at −limit to red at limit.
func paint(values []float64, cols int, limit float64) image.Image {
	colours := moreland.SmoothBlueRed().Palette(255).Colors()
	img := image.NewNRGBA(image.Rect(0, 0, cols, len(values)/cols))
	for i, v := range values {
		img.Set(i%cols, i/cols, colours[min(max(int(127.5+127*v/limit), 0), 254)])
	}
	return img
}

func colourBar(limit float64) *plot.Plot {
	ramp := make([]float64, 255)
	for i := range ramp {
		ramp[i] = limit * float64(127-i) / 127
	}
	p := newPlot()
	p.Add(plotter.NewImage(paint(ramp, 1, limit), 0, -limit, 1, limit))
	p.HideX()
	p.Y.Padding = 0
	return p
}
