package series

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/nplab/nplab/internal/parallel"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/process"
	"github.com/nplab/nplab/reports"
)

// columns returns the output's values in the order of a file's columns.
func (o Output) columns() [][]float64 {
	return append([][]float64{o.Mean, o.SD, o.Lower, o.Upper}, o.Samples...)
}

func (f *Forecast) header() (header []string) {
	dx, dy := f.table.Dims()
	if f.table.GroupName != "" {
		header = append(header, f.table.GroupName)
	}
	if dx == 1 && dy == 1 {
		header = append(header, "x")
	} else {
		header = append(header, f.table.XNames...)
	}
	for _, o := range f.Outputs[:dy] {
		names := []string{"mean", "sd", "lower", "upper"}
		for k := range o.Samples {
			names = append(names, fmt.Sprint("sample", k+1))
		}
		for _, name := range names {
			if dy > 1 {
				name = o.Name + "_" + name
			}
			header = append(header, name)
		}
	}
	return reports.TextFields(header...)
}

// WriteCSV writes the columns x, mean, sd, lower and upper, and then the samples. With
// several inputs or outputs the columns take their names, and groups come in a first column.
func (f *Forecast) WriteCSV(w io.Writer) error {
	out, record := csv.NewWriter(w), f.header()
	dx, dy := f.table.Dims()
	_ = out.Write(record) // Errors are kept for the end.
	for outputs := range slices.Chunk(f.Outputs, dy) {
		var group []string
		if f.table.GroupName != "" {
			group = reports.TextFields(outputs[0].Group)
		}
		for i := range len(f.At.X) / dx {
			record = append(append(record[:0], group...), f.At.Labels[i*dx:(i+1)*dx]...)
			for _, o := range outputs {
				for _, values := range o.columns() { // To a millionth of the deviation, however large the value.
					digits := 7 + min(max(math.Log10(math.Abs(values[i])/o.SD[i]), 0), 10)
					record = append(record, strconv.FormatFloat(values[i], 'g', int(digits), 64))
				}
			}
			if err := out.Write(record); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

// String returns the forecast as CSV.
func (f *Forecast) String() string {
	var text strings.Builder
	_ = f.WriteCSV(&text) // A builder never fails.
	return text.String()
}

// Limits on what a plot draws.
const (
	mostPanels  = 12
	mostDots    = 2000
	mostSamples = 10
)

// Plot draws the data with the mean, the interval and any samples, across the range of both
// the data and the query. It has a panel for each output and group, up to twelve.
func (f *Forecast) Plot(ctx context.Context) (reports.Figure, error) {
	dx, dy := f.table.Dims()
	if dx != 1 {
		return reports.Figure{}, fmt.Errorf("a plot has one input, not %d", dx)
	}
	groups := min(len(f.series), max(mostPanels/dy, 1))
	figure := reports.Figure{Name: "forecast", Title: "Forecast", Panels: make([]reports.Panel, groups*dy), Aspect: 0.42}
	if len(figure.Panels) > 2 {
		figure.Columns, figure.Aspect = min((len(figure.Panels)+1)/2, 3), 0.7
	}
	lo, hi := min(floats.Min(f.table.X), floats.Min(f.At.X)), max(floats.Max(f.table.X), floats.Max(f.At.X))
	return figure, parallel.For(groups, func(group int) error {
		x := process.Span(min(max(2*f.series[group].Len(), 300), 1500), lo, hi)
		outputs, err := f.predict(ctx, group, x, 0, 0)
		dots := sample(f.series[group], mostDots, seed.Rand(seed.Key("dots")))
		for j, o := range outputs {
			seen := process.Set{X: dots.X, Y: column(dots.Y, j, dy)}.Observed()
			panel := reports.Panel{YLabel: o.Name, Series: []reports.Series{
				{Label: "95% interval", Style: reports.Band, Colour: reports.Colour(0), X: x, Y: o.Lower, Upper: o.Upper},
				{Label: "Data", Style: reports.Dots, Colour: reports.Colour(6), X: seen.X, Y: seen.Y},
				{Label: "Mean", Colour: reports.Colour(0), X: x, Y: o.Mean},
			}}
			for _, y := range f.Outputs[group*dy+j].Samples[:min(len(f.Outputs[0].Samples), mostSamples)] {
				path := sorted(process.Set{X: f.At.X, Y: y})
				panel.Series = append(panel.Series, reports.Series{Label: "Samples", Style: reports.Thin, Colour: reports.Colour(1), X: path.X, Y: path.Y})
			}
			panel.Title, panel.XLabel, panel.XTime = strings.TrimSpace(f.table.GroupName+" "+o.Group), f.table.XNames[0], f.table.IsDate(0)
			figure.Panels[group*dy+j] = panel
		}
		return err
	})
}
