package data

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var missingWords = []string{"", "na", "n/a", "#n/a", "nan", "null", "nat", "<na>"}

func isMissingWord(cell string) bool {
	return len(cell) <= 4 && slices.Contains(missingWords, strings.ToLower(cell))
}

// isValue reports whether a cell could be a number or a date.
func isValue(cell string) bool {
	if !strings.ContainsAny(cell, "0123456789") {
		return false
	}
	_, point := parseNumber(cell, '.')
	_, comma := parseNumber(cell, ',')
	return point || comma || looksLikeDate(cell)
}

// grouped matches a number with marks between its thousands, by decimal mark.
var grouped = map[byte]*regexp.Regexp{
	'.': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+(\.\d*)?$`),
	',': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.' \x{a0}\x{202f}]\d{3})+(,\d*)?$`),
}

// parseNumber reads a finite number with the given decimal mark.
func parseNumber(cell string, mark byte) (float64, bool) {
	plain := func(cell string) (float64, bool) {
		if mark == ',' {
			if strings.Contains(cell, ".") {
				return 0, false
			}
			cell = strings.Replace(cell, ",", ".", 1)
		}
		v, err := strconv.ParseFloat(cell, 64)
		return v, err == nil && !math.IsNaN(v-v)
	}
	cell = strings.ReplaceAll(cell, "−", "-")
	if v, ok := plain(cell); ok || !grouped[mark].MatchString(cell) {
		return v, ok
	}
	return plain(strings.Map(func(r rune) rune {
		if r == rune(mark) || r == '-' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, cell))
}

func (s *sheet) isMissing(cell string) bool {
	return isMissingWord(cell) || slices.Contains(s.missing, cell)
}

// shownMark returns the decimal mark of the first cell in a column that can be read with
// only one, or zero.
func (s *sheet) shownMark(column int) byte {
	for _, cell := range s.cells[column] {
		if !strings.ContainsAny(cell, ".,") || s.isMissing(cell) {
			continue
		}
		_, point := parseNumber(cell, '.')
		if _, comma := parseNumber(cell, ','); point && !comma {
			return '.'
		} else if comma && !point {
			return ','
		} else if !point {
			break // Not a column of numbers.
		}
	}
	return 0
}

// numbers parses a column. Missing values are NaN. If the column does not show its decimal
// mark, as with 1,234 alone, the other columns do, or else a semicolon between cells.
func (s *sheet) numbers(column int) ([]float64, error) {
	mark := s.shownMark(column)
	shown := mark != 0
	for other := 0; other < len(s.cells) && mark == 0; other++ {
		mark = s.shownMark(other)
	}
	var codes []float64
	for _, code := range s.missing {
		if v, ok := parseNumber(strings.Replace(code, ",", ".", 1), '.'); ok {
			codes = append(codes, v)
		}
	}
	values := make([]float64, len(s.lines))
	for i, cell := range s.cells[column] {
		if values[i] = math.NaN(); s.isMissing(cell) {
			continue
		}
		own, hasComma := mark, strings.Contains(cell, ",")
		if mark == 0 {
			if own = '.'; hasComma && s.separator == ';' {
				own = ','
			}
		}
		v, ok := parseNumber(cell, own)
		switch {
		case !ok && (!isValue(cell) || looksLikeDate(cell)):
			return nil, s.errorAt(i, column, "%.40q is not a finite number; correct it, or name it with --missing", cell)
		case !ok || own == '.' && hasComma && mark == 0 || own == ',' && !shown && strings.Contains(cell, "."):
			return nil, s.errorAt(i, column, "the mark in %q could be for decimals or thousands; write all numbers as in 1234.5", cell)
		case !slices.Contains(codes, v):
			values[i] = v
		}
	}
	return values, nil
}
