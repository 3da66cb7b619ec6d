package data

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/nplab/nplab/internal/names"
	"github.com/nplab/nplab/process"
)

// Columns says what to read from a table. A column is given by its name, in any letter
// case, or by its number from 1.
type Columns struct {
	X, Y []string
	// Group, if set, is the column that tells related series apart.
	Group string
	// Missing lists codes for a missing value, beside the empty cell, NA and NaN.
	Missing []string
	Dates   DateOrder
}

// Table is the observations in a user's file, in the file's order. Dates are Unix seconds.
type Table struct {
	process.Set
	XNames, YNames []string
	// GroupName is empty without a group column. Groups has each row's index in GroupLabels.
	GroupName   string
	Groups      []int
	GroupLabels []string
	// Notes say which rows were left out and why, and what else was assumed.
	Notes []string

	columns   Columns
	calendars []*calendar // One for each input; nil for numbers.
}

// ReadFile calls read with a file, or with standard input if the path is "-", and puts the
// file's name in any error.
func ReadFile(path string, read func(io.Reader) error) (err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // It is only read.
	}
	info, err := file.Stat()
	if err == nil && info.Size() > MaxTableBytes {
		err = errTooLarge
	}
	if err == nil {
		err = read(file)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	return nil
}

// LoadTable is [ReadTable] for a file, or for standard input if the path is "-".
func LoadTable(path string, columns Columns) (t *Table, err error) {
	err = ReadFile(path, func(r io.Reader) (err error) {
		t, err = ReadTable(r, columns)
		return err
	})
	return t, err
}

// ReadTable reads delimited text as people save it; docs/own-data.md lists the forms. Rows
// that lack an input, the group or every output are left out and noted. What is ambiguous,
// or is neither a value nor missing, is an error that gives its line and column.
func ReadTable(r io.Reader, columns Columns) (*Table, error) {
	dx, dy := len(columns.X), len(columns.Y)
	wanted := slices.Concat(columns.X, columns.Y)
	if columns.Group != "" {
		wanted = append(wanted, columns.Group)
	}
	if dx == 0 || dy == 0 || slices.Contains(wanted, "") {
		return nil, errors.New("name at least one input column and one output column")
	}
	if dx+dy > MaxChosen {
		return nil, fmt.Errorf("%d inputs and outputs are past the limit of %d; choose fewer", dx+dy, MaxChosen)
	}
	if columns.Dates != "" {
		var err error
		if columns.Dates, err = names.Parse("date order", string(columns.Dates), DayFirst, MonthFirst); err != nil {
			return nil, err
		}
	}
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	s, err := readSheet(text, wanted, dx+dy, columns.Missing)
	if err != nil {
		return nil, err
	}
	for i, position := range s.positions {
		if slices.Index(s.positions, position) < i {
			return nil, fmt.Errorf("column %s is chosen twice; give each column one part to play", s.names[i])
		}
	}
	t := &Table{XNames: s.names[:dx], YNames: s.names[dx : dx+dy], Notes: s.notes, columns: columns, calendars: make([]*calendar, dx)}
	t.XDim, t.YDim = dx, dy
	if columns.Group != "" {
		t.GroupName = s.names[dx+dy]
	}
	values := make([][]float64, dx+dy)
	for column := range values {
		if column < dx && s.hasDates(column) {
			t.calendars[column] = new(calendar)
			values[column], *t.calendars[column], err = s.dates(column, columns.Dates)
		} else {
			values[column], err = s.numbers(column)
		}
		if err != nil {
			return nil, err
		}
	}
	return t, t.keepRows(s, values)
}

// keepRows adds the rows that are complete enough.
func (t *Table) keepRows(s *sheet, values [][]float64) error {
	dx, dy := t.Dims()
	t.X, t.Y = make([]float64, 0, dx*len(s.lines)), make([]float64, 0, dy*len(s.lines))
	leftOut, groups := make([]int, len(s.cells)), map[string]int{} // By the column that is missing.
	for row := range s.lines {
		missing := func(column []float64) bool { return math.IsNaN(column[row]) }
		switch input := slices.IndexFunc(values[:dx], missing); {
		case !slices.ContainsFunc(values[dx:], func(column []float64) bool { return !missing(column) }):
			leftOut[dx]++
		case input >= 0 && strings.EqualFold(s.cells[input][row], "nan") && !slices.Contains(s.missing, s.cells[input][row]):
			// Unlike an empty cell, it is the trace of a calculation that went wrong.
			return s.errorAt(row, input, "an input cannot be NaN; correct it, or leave such rows out with --missing %s", s.cells[input][row])
		case input >= 0:
			leftOut[input]++
		case t.GroupName != "" && s.cells[dx+dy][row] == "":
			leftOut[dx+dy]++
		default:
			for _, column := range values[:dx] {
				t.X = append(t.X, column[row])
			}
			for _, column := range values[dx:] {
				t.Y = append(t.Y, column[row])
			}
			if t.GroupName != "" {
				label := norm.NFC.String(s.cells[dx+dy][row])
				if _, known := groups[label]; !known {
					groups[label], t.GroupLabels = len(groups), append(t.GroupLabels, label)
				}
				t.Groups = append(t.Groups, groups[label])
			}
		}
	}
	for column, n := range leftOut {
		name := s.names[column]
		if column == dx && dy > 1 {
			name = "every output"
		}
		if n > 0 {
			t.Notes = append(t.Notes, fmt.Sprintf("rows left out because %s is missing: %d", name, n))
		}
	}
	if t.Len() == 0 {
		return errors.New(strings.Join(append([]string{"it has no rows with values"}, t.Notes...), "; "))
	}
	for output, column := range values[dx:] {
		if !slices.ContainsFunc(column, func(v float64) bool { return !math.IsNaN(v) }) {
			return fmt.Errorf("column %s has no values; leave it out", t.YNames[output])
		}
	}
	return nil
}

// IsDate reports whether an input was read from dates or times.
func (t *Table) IsDate(input int) bool { return input < len(t.calendars) && t.calendars[input] != nil }

// Series returns a set for each group, or else one of all the rows. Each is in order of
// its inputs and then its outputs, so the order of the rows does not matter.
func (t *Table) Series() []process.Set {
	dx, dy := t.Dims()
	rows := make([][]int, max(len(t.GroupLabels), 1))
	for row := range t.Len() {
		group := 0
		if t.Groups != nil {
			group = t.Groups[row]
		}
		rows[group] = append(rows[group], row)
	}
	series := make([]process.Set, len(rows))
	for group, own := range rows {
		slices.SortFunc(own, func(i, j int) int {
			if a, b := t.X[i*dx], t.X[j*dx]; a != b {
				return cmp.Compare(a, b)
			}
			return cmp.Or(slices.Compare(t.X[i*dx:][:dx], t.X[j*dx:][:dx]), slices.Compare(t.Y[i*dy:][:dy], t.Y[j*dy:][:dy]))
		})
		series[group] = t.Pick(own)
	}
	return series
}
