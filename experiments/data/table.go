package data

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxTableBytes bounds a user's table.
const maxTableBytes = 1 << 29

// table holds the wanted columns of a delimited text file.
type table struct {
	columns   []string
	separator rune
	rows      []row
	missing   []string
}

type row struct {
	line  int
	cells []string // One for each wanted column, trimmed.
}

func newReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = separator, -1, true, true
	r.TrimLeadingSpace = separator != '\t'
	return r
}

func trim(cell string) string { return strings.Trim(strings.TrimSpace(cell), `"`) }

// readTable finds the header, which is the first line with all the wanted columns,
// in any order and letter case, and reads the rows below it. The header tells the
// separator. Empty rows, comment lines and repeats of the header are skipped.
func readTable(r io.Reader, columns, missing []string) (*table, error) {
	decoded, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxTableBytes+1))
	if err != nil {
		return nil, err
	}
	if len(decoded) > maxTableBytes {
		return nil, fmt.Errorf("it is past the limit of %d MB; split it", maxTableBytes>>20)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	t := &table{columns: columns, missing: missing}
	for line, rest := 1, text; rest != "" && line <= 100; line++ {
		var header string
		header, rest, _ = strings.Cut(rest, "\n")
		for _, t.separator = range ",;\t| " {
			cells, _ := newReader(strings.TrimPrefix(header, "#"), t.separator).Read() // A line that does not parse is no header.
			positions, err := locate(cells, columns)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			if positions != nil && (t.separator != ' ' || len(cells) <= len(columns)+1) { // More words than that are a sentence.
				return t, t.readRows(rest, line, len(cells), positions)
			}
		}
	}
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return nil, fmt.Errorf("it needs a header with the columns %s, but begins %.60q", strings.Join(columns, ","), first)
}

// locate returns where each column is in a header, or nil if one is not there.
func locate(header, columns []string) (positions []int, err error) {
	for _, column := range columns {
		named := func(cell string) bool { return strings.EqualFold(trim(cell), column) }
		i := slices.IndexFunc(header, named)
		if i < 0 {
			return nil, nil
		}
		if slices.ContainsFunc(header[i+1:], named) {
			err = fmt.Errorf("two columns are named %s; rename one", column)
		}
		positions = append(positions, i)
	}
	return positions, err
}

func (t *table) readRows(text string, headerLine, width int, positions []int) error {
	reader := newReader(text, t.separator)
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("below line %d: %w", headerLine, err)
		}
		line, _ := reader.FieldPos(0)
		r, used := row{headerLine + line, make([]string, len(positions))}, len(cells)
		for used > 0 && trim(cells[used-1]) == "" {
			used--
		}
		for i, position := range positions {
			if position < used {
				r.cells[i] = trim(cells[position])
			}
		}
		switch comment := strings.HasPrefix(cells[0], "#") && (used < width || strings.HasPrefix(cells[0], "# ")); {
		case used == 0 || comment || slices.EqualFunc(r.cells, t.columns, strings.EqualFold):
		case used > width:
			return fmt.Errorf("line %d has %d cells, and the header %d; quote any that contain %q", r.line, used, width, t.separator)
		default:
			t.rows = append(t.rows, r)
		}
	}
}

func (t *table) errorAt(r row, column int, format string, args ...any) error {
	return fmt.Errorf("line %d, column %s: %s", r.line, t.columns[column], fmt.Sprintf(format, args...))
}

// groupedDigits matches what may be a whole number with a thousands separator.
var groupedDigits = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)

// numbers parses a column. Missing values are NaN. Commas are decimal marks if the
// column has no point, and either the separator is a semicolon or some comma
// cannot be a thousands separator.
func (t *table) numbers(column int) ([]float64, error) {
	points, commas := false, t.separator == ';'
	for _, r := range t.rows {
		cell := r.cells[column]
		points = points || strings.Contains(cell, ".") && !slices.Contains(t.missing, cell)
		commas = commas || strings.Contains(cell, ",") && !groupedDigits.MatchString(cell)
	}
	var codes []float64
	for _, code := range t.missing {
		if v, err := strconv.ParseFloat(plainNumber.Replace(code), 64); err == nil {
			codes = append(codes, v)
		}
	}
	values := make([]float64, len(t.rows))
	for i, r := range t.rows {
		cell := r.cells[column]
		v, err := strconv.ParseFloat(plainNumber.Replace(cell), 64)
		switch {
		case slices.Contains(t.missing, cell) || err == nil && slices.Contains(codes, v) || slices.Contains(missingWords, strings.ToLower(cell)):
			v = math.NaN()
		case strings.Contains(cell, ",") && (points || !commas):
			return nil, t.errorAt(r, column, "the comma in %q could mark decimals or thousands; write numbers as in 1234.5", cell)
		case err != nil || math.IsInf(v, 0):
			return nil, t.errorAt(r, column, "%.40q is not a finite number; correct it, or name it with --missing", cell)
		}
		values[i] = v
	}
	return values, nil
}

var (
	plainNumber  = strings.NewReplacer(",", ".", "−", "-")
	missingWords = []string{"", "na", "n/a", "#n/a", "nan", "null"}
)
