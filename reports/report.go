package reports

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nplab/nplab/internal/files"
	"github.com/nplab/nplab/internal/parallel"
)

// Report is a page of results.
type Report struct {
	Title    string
	Notes    []string
	Sections []Section
	// Bibliography, in BibTeX, has the entries that the sections cite.
	Bibliography string
}

// Section is what one study shows.
type Section struct {
	Name, Title, Summary string
	Cites                []string
	Tables               []Table
	Figures              []Figure
}

// tableFormats maps file extensions to renderers.
var tableFormats = map[string]func(Table) string{
	"txt": Table.Text, "md": Table.Markdown, "tex": Table.Latex, "csv": Table.CSV, "html": Table.HTML,
}

//go:embed page.html.tmpl
var page string

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"layout":        Table.layout,
		"tableFormats":  func() []string { return []string{"tex", "md", "csv", "txt"} },
		"figureFormats": func() []string { return slices.Sorted(maps.Keys(figureFormats)) },
	}).Parse(page))
})

func render(name string, data any) string {
	var out strings.Builder
	if err := templates().ExecuteTemplate(&out, name, data); err != nil {
		panic(err) // The template and its data are both ours.
	}
	return out.String()
}

// HTML returns the table as a fragment of a page.
func (t Table) HTML() string { return render("table", t.layout()) }

// Write saves every table and figure in every format, and then an index.html and a
// paper.tex that show them all. The same report gives the same bytes.
func (r Report) Write(dir string) error {
	var writes []func() error
	add := func(name, extension string, write func(path string) error) {
		writes = append(writes, func() error {
			if name == "" || name == "index" || name == "paper" || strings.ContainsAny(name, "/\\{}%#\n") {
				return fmt.Errorf("reports: %q cannot name a file; give each table and figure a plain Name", name)
			}
			return write(filepath.Join(dir, name+"."+extension))
		})
	}
	for _, s := range r.Sections {
		for _, t := range s.Tables {
			for extension, format := range tableFormats {
				add(t.Name, extension, func(path string) error { return files.Write(path, []byte(format(t))) })
			}
		}
		for _, f := range s.Figures {
			for extension := range figureFormats {
				add(f.Name, extension, f.Save)
			}
		}
	}
	if err := parallel.For(len(writes), func(i int) error { return writes[i]() }); err != nil {
		return err
	}
	return errors.Join(
		files.Write(filepath.Join(dir, "references.bib"), []byte(r.Bibliography)),
		files.Write(filepath.Join(dir, "paper.tex"), []byte(r.Paper())),
		files.Write(filepath.Join(dir, "index.html"), []byte(render("page", r))))
}
