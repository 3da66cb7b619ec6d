package data

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a user's table.
const (
	MaxTableBytes = 1 << 29
	MaxRows       = 10_000_000
	MaxColumns    = 10_000
	MaxChosen     = 64 // Inputs and outputs together.
)

// sheet holds the wanted columns of a delimited text file, as trimmed text.
type sheet struct {
	layout
	missing []string
	cells   [][]string // By wanted column, and then by row.
	lines   []int32    // Where each row is in the file.
	notes   []string   // What the user should know about how it was read.
}

func readText(r io.Reader) (string, error) {
	var decoded strings.Builder
	if _, err := io.Copy(&decoded, io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), MaxTableBytes+1)); err != nil {
		return "", err
	}
	if decoded.Len() > MaxTableBytes {
		return "", errTooLarge
	}
	text := strings.ReplaceAll(strings.ReplaceAll(decoded.String(), "\r\n", "\n"), "\r", "\n")
	if strings.Count(text, "\n") > MaxRows+headLines {
		return "", fmt.Errorf("it is past the limit of %d rows; split it, or average neighbouring rows", MaxRows)
	}
	return text, nil
}

var errTooLarge = fmt.Errorf("it is past the limit of %d MB; split it, or remove the columns that are not needed", MaxTableBytes>>20)

func newReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = separator, -1, true, true
	r.TrimLeadingSpace = separator != '\t'
	return r
}

func trim(cell string) string { return strings.Trim(strings.TrimSpace(cell), `"`) }

// tidy trims the cells of a row in place, and drops the empty ones at its end.
func tidy(cells []string) []string {
	used := 0
	for i, cell := range cells {
		if cells[i] = trim(cell); cells[i] != "" {
			used = i + 1
		}
	}
	return cells[:used]
}

// readSheet reads the wanted columns, of which the first few hold numbers or dates.
// Empty rows, comment lines and repeats of the header are skipped.
func readSheet(text string, wanted []string, numeric int, missing []string) (*sheet, error) {
	l, err := findLayout(text, wanted, numeric)
	if err != nil {
		return nil, err
	}
	s := &sheet{layout: l, missing: missing, cells: make([][]string, len(wanted))}
	for range l.above {
		_, text, _ = strings.Cut(text, "\n")
	}
	if l.separator == ' ' {
		text = strings.ReplaceAll(text, "\t", " ")
	}
	quoted := strings.Contains(text, `"`)
	if quoted && l.separator != ' ' {
		text = unpad(text)
	}
	reader, last := newReader(text, l.separator), slices.Max(l.positions)
	usual, endsInValue := 0, false // Of the first row.
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return nil, fmt.Errorf("below line %d: %w", l.above, err)
		}
		line, _ := reader.FieldPos(0)
		short := len(cells) < l.width
		line, cells = l.above+line, tidy(cells)
		if quoted && slices.ContainsFunc(cells, func(cell string) bool { return s.swallowsRows(cell, numeric) }) {
			return nil, fmt.Errorf("line %d opens a quote that runs over the rows below it; close or remove it", line)
		}
		if len(cells) == 0 || s.isComment(cells, short, numeric) || s.isHeader(cells) {
			continue
		}
		if usual == 0 {
			endsInValue = isValue(cells[len(cells)-1])
			if usual = max(len(cells), l.width, l.shortest, last+1); l.width > 0 && usual > l.width {
				s.notes = append(s.notes, fmt.Sprintf("the header names %d columns and the rows have %d; the names are taken from the left", l.width, usual))
			}
		}
		switch {
		case len(cells) > usual && isValue(cells[len(cells)-1]) == endsInValue && s.maybeSplit(cells[:last+2]),
			len(cells) == 2*l.width && l.separator == ',' && !slices.ContainsFunc(cells, func(c string) bool { return !wholeNumber.MatchString(c) }):
			return nil, fmt.Errorf("line %d has %d cells, not %d; quote any that contain %q", line, len(cells), max(l.width, min(usual, len(cells)-1)), l.separator)
		case l.separator == ' ' && len(cells) > last && len(cells) < min(usual, l.shortest):
			return nil, fmt.Errorf("line %d has %d cells, not %d, and spaces cannot show which are empty; write NA in them", line, len(cells), usual)
		}
		for i, position := range l.positions {
			cell := ""
			if position < len(cells) {
				cell = cells[position]
			}
			s.cells[i] = append(s.cells[i], cell)
		}
		s.lines = append(s.lines, int32(line))
	}
}

var (
	paddedQuote = regexp.MustCompile(`(?m)" +([,;\t|]|$)`)
	wholeNumber = regexp.MustCompile(`^[-+]?\d+$`)
	afterComma  = regexp.MustCompile(`^(\d+|\d{3}\.\d+)$`)
)

// unpad removes the spaces after closing quotes, which package csv would read on past.
func unpad(text string) string {
	if !strings.Contains(text, `" `) {
		return text
	}
	return paddedQuote.ReplaceAllString(text, `"$1`)
}

// swallowsRows tells a cell with a stray quote from a remark of several lines.
func (s *sheet) swallowsRows(cell string, numeric int) bool {
	_, below, ok := strings.Cut(cell, "\n")
	if !ok {
		return false
	}
	lines := head(strings.SplitN(below, "\n", 10))
	for line := range min(len(lines), 9) {
		if lines.values(line, s.separator, s.positions[:numeric]) == numeric {
			return true
		}
	}
	return false
}

// isComment tells a comment from a row whose first cell is a name such as #1, or #N/A.
func (s *sheet) isComment(cells []string, short bool, numeric int) bool {
	if first := cells[0]; !strings.HasPrefix(first, "#") || spreadsheetError.MatchString(first) {
		return false
	}
	return cells[0] == "#" || strings.HasPrefix(cells[0], "# ") || short || len(cells) == 1 || slices.Contains(s.positions[:numeric], 0)
}

var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z][A-Z/0]+[!?])`)

func (s *sheet) isHeader(cells []string) bool {
	for i, position := range s.positions {
		if position >= len(cells) || !strings.EqualFold(cells[position], s.names[i]) {
			return false
		}
	}
	return s.width > 0
}

// maybeSplit reports whether two neighbours could be one cell with a separator in it,
// which would have moved the cells after it.
func (s *sheet) maybeSplit(cells []string) bool {
	for i := 1; i < len(cells); i++ {
		if a, b := cells[i-1], cells[i]; !isValue(a) && !isValue(b) || s.separator == ',' && wholeNumber.MatchString(a) && afterComma.MatchString(b) {
			return true
		}
	}
	return false
}

func (s *sheet) errorAt(row, column int, format string, args ...any) error {
	if s.lines[row] == 0 { // The cell was typed, not read from a file.
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("line %d, column %s: %s", s.lines[row], s.names[column], fmt.Sprintf(format, args...))
}
