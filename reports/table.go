// Package reports turns results into tables and figures: one [Table] as terminal
// text, Markdown, LaTeX, CSV and HTML, and one [Figure] as SVG, PNG and PDF.
// Labels, titles and notes are plain text, and stay so in every format.
package reports

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Table compares models, one to a row.
type Table struct {
	Name    string // Of its files, and its LaTeX label.
	Title   string
	Corner  string // The heading of the row labels. Empty means "Model".
	Columns []Column
	Groups  []Group
	Notes   []string
}

// Column is a quantity.
type Column struct {
	Title  string
	Better Direction
	Digits int // After the decimal point.
}

// Direction says which values of a column are best.
type Direction int

// The directions.
const (
	Neither Direction = 0
	Higher  Direction = 1
	Lower   Direction = -1
)

// Group is a block of rows under a heading, which may be empty.
type Group struct {
	Title string
	Role  Role
	Rows  []Row
}

// Role says how a group's numbers are to be read.
type Role int

// The roles. Only competitors are set in bold.
const (
	Competing Role = iota
	Reference      // Measured here but not ranked, such as the true process.
	Published      // Quoted from elsewhere, and set in italics.
)

// Row has a cell for each column. Missing cells are empty.
type Row struct {
	Label string
	Cells []Cell
}

// Cell is a number with its 95% interval. The zero value is an empty cell.
type Cell struct {
	Value float64
	CI95  float64 // The half-width. Zero if there is none.

	present bool
	scores  []float64
	remark  string
}

// Measured returns the mean of per-task scores with its Student-t interval. For
// the paired test, score i must be of the same task in all the cells of a column.
func Measured(scores []float64) Cell {
	if len(scores) == 0 {
		return Cell{}
	}
	c := Cell{Value: stat.Mean(scores, nil), present: true, scores: scores}
	if n := float64(len(scores)); n > 1 {
		c.CI95 = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdDev(scores, nil) / math.Sqrt(n)
	}
	return c
}

// Given returns a cell with a known value, and an interval unless that is zero.
func Given(value, ci95 float64) Cell { return Cell{Value: value, CI95: ci95, present: true} }

// Remark returns a cell that holds text. CSV, which has only the numbers, leaves it out.
func Remark(text string) Cell { return Cell{remark: text} }

// Present reports whether the cell holds a number.
func (c Cell) Present() bool { return c.present }

// N returns the number of scores behind the cell.
func (c Cell) N() int { return len(c.scores) }

// tiesWith reports whether c is not significantly worse than the best cell: the
// 95% interval of their difference, paired by task if it can be, includes zero.
func (c Cell) tiesWith(best Cell) bool {
	if c.N() < 2 || c.N() != best.N() {
		return math.Abs(best.Value-c.Value) <= math.Hypot(c.CI95, best.CI95)
	}
	differences := make([]float64, c.N())
	for i := range differences {
		differences[i] = best.scores[i] - c.scores[i]
	}
	d := Measured(differences)
	return math.Abs(d.Value) <= d.CI95
}

func (r Row) cell(column int) Cell {
	if column < len(r.Cells) {
		return r.Cells[column]
	}
	return Cell{}
}

// best returns the winning cell of a column, which is empty if there is none.
func (t Table) best(column int) (best Cell) {
	sign := float64(t.Columns[column].Better)
	for _, g := range t.Groups {
		for _, row := range g.Rows {
			c := row.cell(column)
			if sign != 0 && g.Role == Competing && c.present && !math.IsNaN(c.Value) && (!best.present || sign*c.Value > sign*best.Value) {
				best = c
			}
		}
	}
	return best
}

// layout is a table with everything decided but its markup. The fields are
// exported for the HTML template.
type layout struct {
	Title  string
	Header []string
	Blocks []block
	Notes  []string
}

type block struct {
	Title     string
	Published bool
	Lines     []line
}

type line struct {
	Label   string
	Entries []entry
}

type entry struct {
	Cell
	Number, Interval string // Empty if there is none.
	Bold             bool
	Remark           string
}

func (t Table) layout() layout {
	l := layout{Title: t.Title, Header: []string{cmp.Or(t.Corner, "Model")}, Notes: t.Notes}
	best := make([]Cell, len(t.Columns))
	for j, column := range t.Columns {
		l.Header, best[j] = append(l.Header, column.Title), t.best(j)
	}
	for _, g := range t.Groups {
		b := block{Title: g.Title, Published: g.Role == Published}
		for _, row := range g.Rows {
			entries := make([]entry, len(t.Columns))
			for j, column := range t.Columns {
				c := row.cell(j)
				entries[j] = c.format(column.Digits, b.Published)
				entries[j].Bold = g.Role == Competing && c.present && best[j].present && c.tiesWith(best[j])
			}
			b.Lines = append(b.Lines, line{row.Label, entries})
		}
		if len(b.Lines) > 0 {
			l.Blocks = append(l.Blocks, b)
		}
	}
	return l
}

// format rounds a cell. A quoted one gains no zeros that its source did not print.
func (c Cell) format(digits int, quoted bool) entry {
	e := entry{Cell: c, Remark: c.remark}
	if !c.present {
		return e
	}
	number := func(v float64) string {
		text := strconv.FormatFloat(v, 'f', digits, 64)
		if strings.Trim(text, "-0.") == "" {
			text = strings.TrimPrefix(text, "-")
		}
		if quoted && digits > 2 {
			keep := len(text) - digits + 2
			text = text[:keep] + strings.TrimRight(text[keep:], "0")
		}
		return text
	}
	if e.Number = number(c.Value); c.CI95 > 0 {
		e.Interval = number(c.CI95)
	}
	return e
}
