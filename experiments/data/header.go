package data

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// layout says where the wanted columns are in a file.
type layout struct {
	separator rune
	above     int      // Lines before the first row.
	width     int      // Cells in the header; zero if there is none.
	shortest  int      // Cells that most rows have at the least.
	positions []int    // Of the wanted columns, from zero.
	names     []string // As the header spells them, or else their numbers.
}

// headLines is how far down a file its table may begin.
const headLines = 1000

// separators are in order of preference: the later ones also occur within cells.
const separators = "\t;|, "

var errNoHeader = errors.New("it needs a header")

// head is the first lines of a file.
type head []string

func (h head) isComment(line int) bool {
	text := strings.TrimSpace(h[line])
	return strings.HasPrefix(text, "#") && !spreadsheetError.MatchString(text)
}

// cells splits a line, without the mark of a comment: headers are often written as one.
func (h head) cells(line int, separator rune) []string {
	text := h[line]
	if rest, ok := strings.CutPrefix(text, "#"); ok && h.isComment(line) && (separator == ' ' || !strings.HasPrefix(rest, string(separator))) {
		text = rest
	}
	if separator == ' ' {
		text = strings.ReplaceAll(text, "\t", " ")
	} else {
		text = unpad(text)
	}
	if !strings.ContainsAny(text, string(separator)+`"`) {
		return tidy([]string{text})
	}
	cells, _ := newReader(text, separator).Read() // A line that does not parse has none.
	return tidy(cells)
}

// values counts the numbers and dates that a line has at some positions.
func (h head) values(line int, separator rune, positions []int) (n int) {
	if h.isComment(line) {
		return 0
	}
	cells := h.cells(line, separator)
	for _, position := range positions {
		if position < len(cells) && isValue(cells[position]) {
			n++
		}
	}
	return n
}

// findLayout finds the wanted columns, which are names in any letter case, or numbers
// from 1. The first few hold numbers or dates.
func findLayout(text string, wanted []string, numeric int) (l layout, err error) {
	h := head(strings.SplitN(text, "\n", headLines+1))
	h = h[:min(len(h), headLines)]
	for i, line := range h {
		if len(line) > MaxColumns && slices.ContainsFunc([]rune(separators), func(r rune) bool { return len(h.cells(i, r)) > MaxColumns }) {
			return l, fmt.Errorf("line %d is past the limit of %d columns; put each observation on a row of its own", i+1, MaxColumns)
		}
	}
	found := false
	if !slices.ContainsFunc(wanted, func(column string) bool { return columnNumber(column) == 0 }) {
		l, found = h.byNumber(wanted, numeric)
	}
	if !found {
		if l, found, err = h.byName(wanted, numeric); err != nil {
			return l, err
		}
	}
	if !found {
		return l, h.explain(wanted)
	}
	var widths []int
	for line := l.above; line < min(len(h), l.above+20); line++ {
		if h.values(line, l.separator, l.positions[:numeric]) > 0 {
			widths = append(widths, len(h.cells(line, l.separator)))
		}
	}
	if slices.Sort(widths); len(widths) > 0 {
		l.shortest = widths[(len(widths)-1)/2]
	}
	return l, nil
}

// columnNumber returns the number that a column is given by, or zero for a name.
func columnNumber(column string) int {
	n, _ := strconv.Atoi(column)
	return max(n, 0)
}

// hasRowNames reports whether the rows below a header start with a number that it has no
// name for, as R writes them.
func (h head) hasRowNames(header int, separator rune) bool {
	return header+1 < len(h) && strings.HasPrefix(h[header], `"`) && strings.HasPrefix(h[header+1], `"`) &&
		len(h.cells(header+1, separator)) == len(h.cells(header, separator))+1
}

// byName takes as the header the last line above the data that has all the columns. A
// comment, or a sentence, may have them too, and yields to a line that is neither.
func (h head) byName(wanted []string, numeric int) (best layout, found bool, err error) {
	bestRank := 0
	for line := 0; line < len(h) && (!found || h.values(line, best.separator, best.positions[:numeric]) < numeric); line++ {
		for _, separator := range separators {
			cells := h.cells(line, separator)
			if h.hasRowNames(line, separator) {
				cells = slices.Insert(cells, 0, "")
			}
			l, twice := locate(cells, wanted)
			if l.positions == nil {
				continue
			}
			rank := 3
			if h.isComment(line) {
				rank -= 2
			}
			if separator == ' ' {
				rank--
			}
			if len(cells) == 1 { // One column, in which commas are decimal marks.
				separator = '\t'
			}
			if !found || rank > bestRank || rank == bestRank && rank < 3 {
				if best, bestRank, found, err = l, rank, true, nil; twice != "" {
					err = fmt.Errorf("line %d: two columns are named %s; rename one, or give its number", line+1, twice)
				}
				best.separator, best.above = separator, line+1
			}
			break
		}
	}
	return best, found, err
}

// locate returns where the columns are in a header, unless one is not there, and any name
// that could mean two.
func locate(header, wanted []string) (l layout, twice string) {
	for _, column := range wanted {
		name := norm.NFC.String(strings.TrimSpace(column))
		var alike, same []int
		for i, cell := range header {
			if cell = norm.NFC.String(cell); cell == name {
				same = append(same, i)
			}
			if strings.EqualFold(cell, name) {
				alike = append(alike, i)
			}
		}
		switch n := columnNumber(column); {
		case n > 0 && n <= len(header):
			alike = []int{n - 1}
		case len(alike) == 0:
			return layout{}, ""
		case len(same) == 1: // T and t may both be columns.
			alike = same
		}
		if len(alike) > 1 {
			twice = column
		}
		l.positions, l.names = append(l.positions, alike[0]), append(l.names, nameOf(header, alike[0]))
	}
	l.width = len(header)
	return l, twice
}

func nameOf(header []string, position int) string {
	if position < len(header) && header[position] != "" {
		return header[position]
	}
	return strconv.Itoa(position + 1)
}

// separator returns the one under which the first lines have the most values at some
// positions, with the usual number of cells in those lines.
func (h head) separator(positions []int) (best rune, width int) {
	most := 0
	for _, separator := range separators {
		var widths []int
		count := 0
		for line := 0; line < len(h) && len(widths) < 200; line++ {
			if n := h.values(line, separator, positions); n > 0 {
				widths = append(widths, len(h.cells(line, separator)))
				count += n * min(widths[len(widths)-1], 2) // One that splits nothing is a last resort.
			}
		}
		if separator == ' ' { // It also splits titles.
			count -= count / 4
		}
		if slices.Sort(widths); count > most {
			best, width, most = separator, widths[len(widths)/2], count
		}
	}
	return best, width
}

// byNumber begins the table at the first line with values in the columns. The line
// above it is the header, if it is as wide.
func (h head) byNumber(wanted []string, numeric int) (l layout, found bool) {
	for _, column := range wanted {
		l.positions = append(l.positions, columnNumber(column)-1)
	}
	separator, width := h.separator(l.positions[:numeric])
	if l.separator = separator; width <= slices.Max(l.positions) {
		return l, false
	}
	var header []string
	l.above = -1
	for line := range h {
		cells, values := h.cells(line, separator), h.values(line, separator, l.positions[:numeric])
		if h.hasRowNames(line, separator) {
			cells = slices.Insert(cells, 0, "")
		}
		// A line with only some values is a row with a fault or a gap, unless a header
		// follows: then it was a line such as "exported, 2024-01-31".
		switch {
		case values > 0 && l.above < 0 && (values == numeric || separator != ' ' || isValue(cells[0])) && (len(cells) >= width || isValue(cells[0]) && separator != ' '):
			l.above = line
		case values == 0 && len(cells) > slices.Max(l.positions) && (len(cells) == width || !h.isComment(line) && separator != ' ') &&
			(l.above < 0 || !h.isComment(line) && !isMissingWord(cells[l.positions[0]])):
			header, l.above = cells, -1
		}
		if values == numeric && l.above >= 0 {
			break
		}
	}
	for _, position := range l.positions {
		l.names = append(l.names, nameOf(header, position))
	}
	l.width = len(header)
	return l, l.above >= 0
}

// explain says what columns a file has, when it lacks a wanted one.
func (h head) explain(wanted []string) error {
	separator, width := h.separator([]int{0, 1, 2, 3, 4, 5, 6, 7})
	has := fmt.Sprintf("it begins %.60q", strings.TrimSpace(h[0]))
	if width > 0 {
		has = fmt.Sprintf("its %d columns have no names; give their numbers", width)
	}
	for line := 0; line < len(h) && width > 0; line++ {
		cells := h.cells(line, separator)
		if len(cells) >= width-1 && !h.isComment(line) && slices.ContainsFunc(cells, isValue) {
			break
		}
		if len(cells) >= max(width-1, min(width, 2)) && (!h.isComment(line) || len(cells) == width) {
			has = fmt.Sprintf("its columns are %.300q", strings.Join(cells, ", "))
		}
	}
	return fmt.Errorf("%w with the columns %s, but %s", errNoHeader, strings.Join(wanted, ", "), has)
}
