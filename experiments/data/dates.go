package data

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// DateOrder says how a date such as 03/04/2024 is read. The zero value lets a column tell,
// as it does if it has a day past the 12th.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// calendar reads and writes the dates of one column as Unix seconds. A time without a zone
// is taken as UTC, so no result depends on the machine's.
type calendar struct {
	order DateOrder
	// layout, in the terms of package time, is that of the date that was last read.
	layout string
}

const compactDate = "20060102"

// layouts lists the spellings of dates and times, by order. Padded ones come first, so
// that dates are written as they were read.
var layouts = func() map[DateOrder][]string {
	clocks := []string{"15:04:05.999999999", "15:04", "3:04:05 PM", "3:04 PM"}
	withTimes := func(dates ...string) (all []string) {
		for _, date := range dates {
			all = append(all, date)
			for _, clock := range clocks {
				all = append(all, date+" "+clock)
			}
		}
		return all
	}
	shared := withTimes("2006-01-02", "2006-1-2", "2006/01/02", "2006/1/2", "2006.01.02", "02.01.2006", "2.1.2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006")
	for _, clock := range clocks[:2] {
		shared = append(shared, "2006-01-02T"+clock)
		for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
			shared = append(shared, "2006-01-02T"+clock+zone, "2006-01-02 "+clock+zone)
		}
	}
	shared = slices.Concat(shared, clocks, []string{"2006-01", "2006/01", "01/2006", "Jan 2006", "January 2006", "Jan-2006", "2006 Jan", "2006-Jan", compactDate})
	return map[DateOrder][]string{
		DayFirst:   slices.Concat(shared, withTimes("02/01/2006", "2/1/2006", "02-01-2006", "2-1-2006")),
		MonthFirst: slices.Concat(shared, withTimes("01/02/2006", "1/2/2006", "01-02-2006", "1-2-2006")),
	}
}()

func (c *calendar) parse(cell string) (float64, bool) {
	t, err := time.ParseInLocation(c.layout, cell, time.UTC)
	for i := 0; err != nil && i < len(layouts[c.order]); i++ {
		if t, err = time.ParseInLocation(layouts[c.order][i], cell, time.UTC); err == nil {
			c.layout = layouts[c.order][i]
		}
	}
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9, err == nil
}

func (c calendar) format(seconds float64) string {
	return time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC().Format(c.layout)
}

func looksLikeDate(cell string) bool {
	if len(cell) < 4 || len(cell) > 40 || !strings.ContainsAny(cell[1:], "-/.: ") {
		return false
	}
	_, dayFirst := (&calendar{order: DayFirst}).parse(cell)
	_, monthFirst := (&calendar{order: MonthFirst}).parse(cell)
	return dayFirst || monthFirst
}

// hasDates reports whether a column begins with a date, or has only ones like 20240131.
func (s *sheet) hasDates(column int) (compact bool) {
	for _, cell := range s.cells[column] {
		if s.isMissing(cell) {
			continue
		}
		if len(cell) != len(compactDate) || !wholeNumber.MatchString(cell) {
			return !compact && looksLikeDate(cell)
		}
		if t, err := time.Parse(compactDate, cell); err != nil || t.Year() < 1700 || t.Year() > 2200 {
			return false
		}
		compact = true
	}
	return compact
}

// dates parses a column. Missing values are NaN.
func (s *sheet) dates(column int, order DateOrder) ([]float64, calendar, error) {
	read := func(order DateOrder) (values []float64, c calendar) { // As far as it can.
		c.order = order
		for _, cell := range s.cells[column] {
			v, ok := math.NaN(), true
			if !s.isMissing(cell) {
				v, ok = c.parse(cell)
			}
			if !ok {
				break
			}
			values = append(values, v)
		}
		return values, c
	}
	values, c := read(cmp.Or(order, DayFirst))
	if order == "" {
		other, monthFirst := read(MonthFirst)
		if len(other) > len(values) {
			values, c = other, monthFirst
		} else if len(other) == len(s.lines) {
			for i, v := range values {
				if v != other[i] && !math.IsNaN(v) {
					return nil, c, s.errorAt(i, column, "the date %q is ambiguous: its day or its month could come first; say which with --dates dmy or --dates mdy", s.cells[column][i])
				}
			}
			c.order = ""
		}
	}
	if row := len(values); row < len(s.lines) {
		return nil, c, s.errorAt(row, column, "%.40q is not a date like those of the column; write it as in 2024-01-31 or 2024-01-31 23:59:00", s.cells[column][row])
	}
	return values, c, nil
}
