package reports

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

// markup is how a text format writes things.
type markup struct {
	escape       func(string) string
	bold, italic string // Format strings.
	renderer     func() tw.Renderer
}

// oneLine replaces line breaks and other control characters by spaces.
func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}, s)
}

// prefixer returns a replacer that puts a prefix before each of the characters.
func prefixer(prefix, characters string, more ...string) *strings.Replacer {
	for _, c := range characters {
		more = append(more, string(c), prefix+string(c))
	}
	return strings.NewReplacer(more...)
}

var markdownSpecials = prefixer(`\`, "\\`*_[]|#~$", "<", "&lt;", ">", "&gt;", "&", "&amp;")

var (
	terminal = markup{oneLine, "*%s", "%s", func() tw.Renderer { return renderer.NewBlueprint() }}
	markdown = markup{
		func(s string) string { return markdownSpecials.Replace(oneLine(s)) },
		"**%s**", "_%s_", func() tw.Renderer { return renderer.NewMarkdown() },
	}
)

func (m markup) cell(e entry, published bool) string {
	text := e.Number + m.escape(e.Remark)
	if e.Bold {
		text = fmt.Sprintf(m.bold, text)
	}
	if e.Interval != "" {
		text += " ± " + e.Interval
	}
	if published && text != "" {
		text = fmt.Sprintf(m.italic, text)
	}
	return text
}

func (m markup) grid(l layout) string {
	var out strings.Builder
	alignment := slices.Repeat([]tw.Align{tw.AlignRight}, len(l.Header))
	alignment[0] = tw.AlignLeft
	table := tablewriter.NewTable(&out, tablewriter.WithRenderer(m.renderer()), tablewriter.WithAlignment(alignment),
		tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithTrimSpace(tw.Off), tablewriter.WithEastAsian(tw.Off))
	var header []string
	for _, title := range l.Header {
		header = append(header, m.escape(title))
	}
	table.Header(header)
	var rows [][]string
	for _, b := range l.Blocks {
		indent := ""
		if b.Title != "" {
			indent = "  "
			rows = append(rows, append([]string{fmt.Sprintf(m.italic, m.escape(b.Title))}, make([]string, len(header)-1)...))
		}
		for _, line := range b.Lines {
			row := []string{indent + m.escape(line.Label)}
			for _, e := range line.Entries {
				row = append(row, m.cell(e, b.Published))
			}
			rows = append(rows, row)
		}
	}
	_, _ = table.Bulk(rows), table.Render() // Strings always convert, and a Builder never fails.
	return out.String()
}

// String returns the table for a terminal, without its notes. A star stands for bold.
func (t Table) String() string { return oneLine(t.Title) + "\n" + terminal.grid(t.layout()) }

// Text returns the table for a terminal, with its notes.
func (t Table) Text() string {
	text := t.String()
	for _, note := range t.Notes {
		text += "- " + oneLine(note) + "\n"
	}
	return text
}

// Markdown returns the table in GitHub's dialect.
func (t Table) Markdown() string {
	text := fmt.Sprintf("### %s\n\n%s", markdown.escape(t.Title), markdown.grid(t.layout()))
	for i, note := range t.Notes {
		if i == 0 {
			text += "\n"
		}
		text += "- " + markdown.escape(note) + "\n"
	}
	return text
}

// CSV returns the table with one line for each cell that is not empty.
func (t Table) CSV() string {
	l := t.layout()
	records := [][]string{{"group", "row", "column", "value", "ci95", "n", "best", "published"}}
	for _, b := range l.Blocks {
		for _, line := range b.Lines {
			for j, e := range line.Entries {
				if e.present {
					records = append(records, slices.Concat(TextFields(b.Title, line.Label, l.Header[j+1]), e.Fields(),
						[]string{strconv.FormatBool(e.Bold), strconv.FormatBool(b.Published)}))
				}
			}
		}
	}
	return EncodeCSV(records)
}

// Fields returns the cell's value, interval and number of scores for a CSV file.
func (c Cell) Fields() []string {
	number := func(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) }
	fields := []string{number(c.Value), "", ""}
	if c.CI95 > 0 || c.N() > 1 {
		fields[1] = number(c.CI95)
	}
	if c.N() > 0 {
		fields[2] = strconv.Itoa(c.N())
	}
	return fields
}

// TextFields returns texts for a CSV file. One that a spreadsheet would run as a
// formula gets a leading apostrophe.
func TextFields(texts ...string) []string {
	fields := make([]string, len(texts))
	for i, text := range texts {
		if fields[i] = oneLine(text); strings.IndexAny(strings.TrimSpace(fields[i]), "=+-@") == 0 {
			fields[i] = "'" + fields[i]
		}
	}
	return fields
}

// EncodeCSV returns records as comma-separated text.
func EncodeCSV(records [][]string) string {
	var out strings.Builder
	_ = csv.NewWriter(&out).WriteAll(records) // A Builder never fails.
	return out.String()
}
