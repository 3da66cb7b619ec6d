package data

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
)

// MaxGrid bounds the points of a grid of inputs.
const MaxGrid = 1_000_000

// Inputs are points to predict at, laid out like the X of a table.
type Inputs struct {
	X      []float64
	Labels []string // Each value as it was typed, or as the table would write it.
}

// Label writes values of the table's inputs as the table does.
func (t *Table) Label(x []float64) Inputs {
	dx, _ := t.Dims()
	labels := make([]string, len(x))
	for i, v := range x {
		switch size := math.Abs(v); {
		case t.IsDate(i % dx):
			labels[i] = t.calendars[i%dx].format(v)
		case size < 1e-6 || size > 1e18:
			labels[i] = strconv.FormatFloat(v, 'g', -1, 64)
		default:
			labels[i] = strconv.FormatFloat(v, 'f', -1, 64)
		}
	}
	return Inputs{x, labels}
}

// ParseInputs reads numbers or dates, as the table's inputs are, point after point.
func (t *Table) ParseInputs(cells ...string) (Inputs, error) {
	dx, _ := t.Dims()
	if len(cells) == 0 || len(cells)%dx != 0 {
		return Inputs{}, fmt.Errorf("%d values do not make whole points; give %d for each", len(cells), dx)
	}
	s := &sheet{layout: layout{names: t.XNames}, cells: make([][]string, dx), lines: make([]int32, len(cells)/dx)}
	for i, cell := range cells {
		s.cells[i%dx] = append(s.cells[i%dx], trim(cell))
	}
	return t.inputs(s)
}

// ReadInputs reads a table that has this one's input columns, or else nothing but the inputs.
func (t *Table) ReadInputs(r io.Reader) (Inputs, error) {
	text, err := readText(r)
	if err != nil {
		return Inputs{}, err
	}
	s, err := readSheet(text, t.XNames, len(t.XNames), nil)
	if errors.Is(err, errNoHeader) {
		numbers := make([]string, len(t.XNames))
		for i := range numbers {
			numbers[i] = strconv.Itoa(i + 1)
		}
		if bare, bareErr := readSheet(text, numbers, len(numbers), nil); bareErr == nil && bare.shortest == len(numbers) {
			s, err = bare, nil
		}
	}
	if err != nil {
		return Inputs{}, err
	}
	if len(s.lines) == 0 {
		return Inputs{}, errors.New("it has no rows")
	}
	return t.inputs(s)
}

func (t *Table) inputs(s *sheet) (Inputs, error) {
	dx := len(s.cells)
	in := Inputs{make([]float64, dx*len(s.lines)), make([]string, dx*len(s.lines))}
	for column, cells := range s.cells {
		var values []float64
		var err error
		if t.IsDate(column) {
			values, _, err = s.dates(column, cmp.Or(t.columns.Dates, t.calendars[column].order))
		} else {
			values, err = s.numbers(column)
		}
		if row := slices.IndexFunc(values, math.IsNaN); row >= 0 {
			err = s.errorAt(row, column, "%q is no input to predict at; fill it in or remove it", cells[row])
		}
		if err != nil {
			return Inputs{}, err
		}
		for row, v := range values {
			in.X[row*dx+column], in.Labels[row*dx+column] = v, cells[row]
		}
	}
	return in, nil
}

// Grid returns n evenly spaced values across the range of each input, in every combination.
// Zero means about 200 points in all, and no more dates than the table can spell.
func (t *Table) Grid(n int) (Inputs, error) {
	dx, _ := t.Dims()
	perAxis := cmp.Or(n, max(int(math.Pow(200.5, 1/float64(dx))), 2))
	if size := math.Pow(float64(perAxis), float64(dx)); n < 0 || size > MaxGrid {
		return Inputs{}, fmt.Errorf("a grid of %.0f points is outside the limit of 1 to %d; ask for fewer, or list the inputs in a file", size, MaxGrid)
	}
	axes, size := make([]Inputs, dx), 1
	for input := range axes {
		axes[input] = t.axis(input, perAxis, n == 0)
		size *= len(axes[input].X)
	}
	grid := Inputs{make([]float64, size*dx), make([]string, size*dx)}
	for point := range size {
		for input, rest := dx-1, point; input >= 0; input-- {
			axis := axes[input]
			i := rest % len(axis.X)
			grid.X[point*dx+input], grid.Labels[point*dx+input], rest = axis.X[i], axis.Labels[i], rest/len(axis.X)
		}
	}
	return grid, nil
}

// axis returns n values across the range of an input, or the distinct ones among them.
func (t *Table) axis(input, n int, distinct bool) Inputs {
	dx, _ := t.Dims()
	lo, hi := math.Inf(1), math.Inf(-1)
	for i := input; i < len(t.X); i += dx {
		lo, hi = min(lo, t.X[i]), max(hi, t.X[i])
	}
	exact := make([]float64, n)
	for i := range exact {
		share := float64(i) / float64(max(n-1, 1))
		exact[i] = lo*(1-share) + hi*share
	}
	var own Table // Of this input alone.
	x := slices.Clone(exact)
	if t.IsDate(input) {
		c := *t.calendars[input]
		own.calendars, c.order = []*calendar{&c}, DayFirst
		for i, v := range x { // A prediction is at the date that is printed.
			x[i], _ = c.parse(c.format(v))
		}
		if !distinct && len(slices.Compact(slices.Clone(x))) < n {
			x, c.layout = exact, "2006-01-02 15:04:05.999999"
		}
	}
	for i := 1; i < n-1 && !t.IsDate(input) && hi > lo; i++ { // 0.3, not 0.30000000000000004.
		digits := min(max(12+math.Log10(math.Abs(x[i])/(hi-lo)), 1), 17)
		x[i], _ = strconv.ParseFloat(strconv.FormatFloat(x[i], 'g', int(digits), 64), 64)
	}
	if distinct {
		x = slices.Compact(x)
	}
	return own.Label(x)
}
