package reports

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"sync"

	"github.com/nplab/nplab/process"
)

// Notebooks show a value by methods such as HTML, SVG and PNG, which need no import.
// Both gophernotes and nplab's own kernel look for them.

// shown encodes the figure, or else one that says what is wrong with it.
func (f Figure) shown(format string) []byte {
	data, err := f.Encode(format)
	if err != nil {
		data, _ = Figure{Panels: []Panel{{Title: "Cannot draw: " + err.Error()}}, Aspect: 0.1}.Encode(format)
	}
	return data
}

// SVG shows the figure in a notebook, on white whatever its theme. For errors, use [Figure.Encode].
func (f Figure) SVG() string {
	return strings.Replace(string(f.shown("svg")), "<svg ", `<svg style="background: white" `, 1)
}

// PNG shows the figure in a notebook that is not trusted with SVG.
func (f Figure) PNG() []byte { return f.shown("png") }

// String names the figure, where it cannot be shown.
func (f Figure) String() string { return strings.TrimSuffix("Figure: "+oneLine(f.Title), ": ") }

//go:embed notebook.html.tmpl
var fragments string

var notebookTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"table": func(t Table) template.HTML { return template.HTML(t.HTML()) },
		"image": func(f Figure) template.URL {
			return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(f.PNG()))
		},
	}).Parse(fragments))
})

func fragment(name string, data any) string {
	var out strings.Builder
	if err := notebookTemplates().ExecuteTemplate(&out, name, data); err != nil {
		panic(err) // The template and its data are both ours.
	}
	return out.String()
}

// HTML returns a study's results as a fragment of a page, with the figures inside it.
func (s Section) HTML() string { return fragment("section", s) }

// String returns the section's tables for a terminal.
func (s Section) String() string {
	parts := []string{oneLine(s.Title)}
	for _, t := range s.Tables {
		parts = append(parts, t.String())
	}
	return strings.Join(parts, "\n\n")
}

// HTML returns all the results as a fragment of a page, with the figures inside it.
func (r Report) HTML() string { return fragment("report", r) }

// String returns the report's tables for a terminal.
func (r Report) String() string {
	parts := []string{oneLine(r.Title)}
	for _, s := range r.Sections {
		parts = append(parts, s.String())
	}
	return strings.Join(parts, "\n\n")
}

// Tree shows the parts of a model, each with its settings and its number of weights.
type Tree process.Outline

// Describe returns the tree of a model, such as an np.Model.
func Describe(model interface{ Outline() process.Outline }) Tree { return Tree(model.Outline()) }

// branch is a line of a tree.
type branch struct {
	process.Outline
	Guide string // The strokes to its left.
}

func branches(o process.Outline, guide, below string) []branch {
	all := []branch{{o, guide}}
	for i, part := range o.Parts {
		if i < len(o.Parts)-1 {
			all = append(all, branches(part, below+"├─ ", below+"│  ")...)
		} else {
			all = append(all, branches(part, below+"└─ ", below+"   ")...)
		}
	}
	return all
}

// HTML returns the tree as a fragment of a page.
func (t Tree) HTML() string { return fragment("tree", branches(process.Outline(t), "", "")) }

// String returns the tree for a terminal.
func (t Tree) String() string {
	lines := []string{fmt.Sprintf("%9s", "weights")}
	for _, b := range branches(process.Outline(t), "", "") {
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%9d  %s%s  %s", b.Weights, b.Guide, oneLine(b.Name), oneLine(b.Settings)), " "))
	}
	return strings.Join(lines, "\n")
}
