package reports

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/nplab/nplab/internal/files"
	"github.com/nplab/nplab/internal/names"
)

// Figure is a grid of panels, with one legend for all that is labelled in them.
type Figure struct {
	Name           string // Of its files.
	Title, Caption string // Shown beside the figure, not in it.
	Panels         []Panel
	Columns        int // Zero means one.
	// Aspect is a panel's height over its width. Zero means 0.55.
	Aspect float64
}

// figureWidth is that of a two-column page's text.
const figureWidth = 7 * vg.Inch

var figureFormats = map[string]func(w, h vg.Length) vg.CanvasWriterTo{
	"svg": func(w, h vg.Length) vg.CanvasWriterTo { return vgsvg.New(w, h) },
	"pdf": func(w, h vg.Length) vg.CanvasWriterTo { return pdfCanvas{vgpdf.New(w, h), map[int]bool{}} },
	"png": func(w, h vg.Length) vg.CanvasWriterTo {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(w, h), vgimg.UseDPI(170))}
	},
}

func init() {
	// vgpdf has no other way to make its bytes independent of the clock and of map order.
	fpdf.SetDefaultCatalogSort(true)
	fpdf.SetDefaultCreationDate(time.Unix(0, 0).UTC())
	fpdf.SetDefaultModificationDate(time.Unix(0, 0).UTC())
}

// pdfCanvas mends some faults of vgpdf.
type pdfCanvas struct {
	*vgpdf.Canvas
	widths map[int]bool // Of the images so far.
}

// DrawImage undoes the flip with which vgpdf would draw the image upside down. Images of
// one width would be stored in random order, so clear columns give each its own.
func (c pdfCanvas) DrawImage(area vg.Rectangle, img image.Image) {
	bounds := img.Bounds()
	padded := bounds
	for c.widths[padded.Dx()] {
		padded.Max.X++
	}
	c.widths[padded.Dx()] = true
	area.Max.X = area.Min.X + area.Size().X*vg.Length(padded.Dx())/vg.Length(bounds.Dx())
	flipped := image.NewNRGBA(padded)
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			flipped.Set(x, bounds.Min.Y+bounds.Max.Y-1-y, img.At(x, y))
		}
	}
	c.Canvas.DrawImage(area, flipped)
}

// FillString writes text in the code page for which vgpdf embeds its fonts.
func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	text, _ = encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(text)
	c.Canvas.FillString(face, at, text)
}

// ShareY gives all panels the same vertical range, which fits all their series.
func (f Figure) ShareY() {
	lo, hi := math.Inf(1), math.Inf(-1)
	for _, p := range f.Panels {
		for _, s := range p.Series {
			for _, y := range slices.Concat(s.Y, s.Upper) {
				lo, hi = min(lo, y), max(hi, y)
			}
		}
	}
	for i := range f.Panels {
		f.Panels[i].YMin, f.Panels[i].YMax = lo, hi
	}
}

// LabelAxes labels the lowest panel of each column and the first of each row.
func (f Figure) LabelAxes(x, y string) {
	columns := max(f.Columns, 1)
	for i := range f.Panels {
		if i+columns >= len(f.Panels) {
			f.Panels[i].XLabel = x
		}
		if i%columns == 0 {
			f.Panels[i].YLabel = y
		}
	}
}

// Save writes the figure in the format that the file's extension names.
func (f Figure) Save(path string) error {
	data, err := f.Encode(strings.TrimPrefix(filepath.Ext(path), "."))
	if err != nil {
		return fmt.Errorf("cannot draw %s: %w", path, err)
	}
	return files.Write(path, data)
}

// Encode returns the figure as "svg", "png" or "pdf".
func (f Figure) Encode(format string) ([]byte, error) {
	format, err := names.Parse("figure format", format, slices.Sorted(maps.Keys(figureFormats))...)
	if err != nil {
		return nil, err
	}
	var grid [][]*plot.Plot
	columns, limit := max(f.Columns, 1), f.colourLimit()
	for panels := range slices.Chunk(f.Panels, columns) {
		row := make([]*plot.Plot, columns)
		for j, panel := range panels {
			if row[j], err = panel.plot(limit); err != nil {
				return nil, fmt.Errorf("panel %q: %w", panel.Title, err)
			}
		}
		grid = append(grid, row)
	}
	const pad = 4
	legend := f.legend()
	height := figureWidth*vg.Length(cmp.Or(f.Aspect, 0.55)*float64(len(grid))/float64(columns)) + legend.height() + 2*pad
	canvas := figureFormats[format](figureWidth, height)
	area := draw.Crop(draw.New(canvas), pad, -pad, pad, -pad)
	legend.draw(area)
	area = draw.Crop(area, 0, 0, 0, -legend.height())
	if limit > 0 {
		const width = 40
		colourBar(limit).Draw(draw.Crop(area, area.Size().X-width+2*pad, 0, area.Size().Y/4, -area.Size().Y/4))
		area = draw.Crop(area, 0, -width, 0, 0)
	}
	if len(grid) > 0 {
		tiles := plot.Align(grid, draw.Tiles{Rows: len(grid), Cols: columns, PadX: 2 * pad, PadY: 2 * pad}, area)
		for i := range f.Panels {
			grid[i/columns][i%columns].Draw(tiles[i/columns][i%columns])
		}
	}
	var out bytes.Buffer
	_, err = canvas.WriteTo(&out)
	return out.Bytes(), err
}

// legend is rows of labelled series across the top of a figure.
type legend [][]Series

const (
	legendRow   vg.Length = 13
	legendThumb vg.Length = 16
	legendGap   vg.Length = 12
)

func legendWidth(entries ...Series) (width vg.Length) {
	for _, s := range entries {
		width += legendThumb + 4 + textStyle(labelSize).Width(s.Label) + legendGap
	}
	return width
}

func (f Figure) legend() (rows legend) {
	seen := map[string]bool{"": true}
	for _, panel := range f.Panels {
		for _, s := range panel.Series {
			if s.Label = oneLine(s.Label); seen[s.Label] {
				continue
			}
			seen[s.Label] = true
			if len(rows) == 0 || legendWidth(rows[len(rows)-1]...)+legendWidth(s) > figureWidth {
				rows = append(rows, nil)
			}
			rows[len(rows)-1] = append(rows[len(rows)-1], s)
		}
	}
	return rows
}

func (l legend) height() vg.Length { return vg.Length(len(l))*legendRow + vg.Length(min(len(l), 1))*4 }

func (l legend) draw(area draw.Canvas) {
	style := textStyle(labelSize)
	style.YAlign = draw.YCenter
	for i, row := range l {
		x, y := area.Center().X-(legendWidth(row...)-legendGap)/2, area.Max.Y-(vg.Length(i)+0.5)*legendRow
		for _, s := range row {
			thumb := area
			thumb.Rectangle = vg.Rectangle{Min: vg.Point{X: x, Y: y - 4}, Max: vg.Point{X: x + legendThumb, Y: y + 4}}
			s.thumbnail(&thumb)
			area.FillText(style, vg.Point{X: x + legendThumb + 4, Y: y}, s.Label)
			x += legendWidth(s)
		}
	}
}
