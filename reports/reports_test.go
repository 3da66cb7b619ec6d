package reports

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nplab/nplab/process"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// comparison has scores that vary much between tasks and little between models, so
// that only a paired test can tell the models apart.
func comparison(label string) Table {
	return Table{
		Name: "scores", Title: label, Columns: []Column{{Title: label, Better: Higher, Digits: 2}},
		Groups: []Group{
			{Role: Reference, Rows: []Row{{"truth", []Cell{Measured([]float64{9, 9, 9, 9})}}}},
			{Rows: []Row{
				{label, []Cell{Measured([]float64{1, 2, 3, 4})}},
				{"tied", []Cell{Measured([]float64{1.2, 1.7, 3.1, 3.92})}},
				{"worse", []Cell{Measured([]float64{0.9, 1.9, 2.89, 3.91})}},
				{"not run", nil},
			}},
			{Title: "Published", Role: Published, Rows: []Row{{"paper", []Cell{Given(8, 0.01)}}}},
		},
	}
}

func ExampleTable() {
	fmt.Print(comparison("best").Markdown())
	// Output:
	// ### best
	//
	// | Model       |            best |
	// |:------------|----------------:|
	// | truth       |            9.00 |
	// | best        | **2.50** ± 2.05 |
	// | tied        | **2.48** ± 1.99 |
	// | worse       |     2.40 ± 2.06 |
	// | not run     |                 |
	// | _Published_ |                 |
	// |   paper     |   _8.00 ± 0.01_ |
}

func TestLowerCanBeBetter(t *testing.T) {
	table := comparison("a")
	table.Columns[0].Better = Lower
	if text := table.String(); !strings.Contains(text, "*2.40") || strings.Contains(text, "*2.50") {
		t.Errorf("got\n%s", text)
	}
}

const hostile = "=1+1 <script>&\"|\n*a*_b_ [c] \\input{x} 5% $#^~ é"

func TestTextStaysText(t *testing.T) {
	table := comparison(hostile)
	table.Notes = []string{hostile}
	if html := table.HTML(); strings.Contains(html, "<script") || strings.Count(html, "&lt;script&gt;") != 4 {
		t.Errorf("HTML:\n%s", html)
	}
	for line := range strings.Lines(table.Markdown()) {
		if bars := strings.Count(line, "|") - strings.Count(line, `\|`); bars != 0 && bars != 3 || strings.Contains(line, "<") {
			t.Errorf("Markdown line %q", line)
		}
	}
	if rows := must(csv.NewReader(strings.NewReader(table.CSV())).ReadAll()); len(rows) != 6 || rows[2][1] != "'"+oneLine(hostile) || rows[2][6] != "true" {
		t.Errorf("CSV: %q", rows)
	}
	if tex := table.Latex(); strings.Contains(tex, `\input`) || !strings.Contains(tex, `5\% \$\#`) || !strings.Contains(tex, `\mathbf{2.50}`) {
		t.Errorf("LaTeX:\n%s", tex)
	}
}

func TestLatexCompiles(t *testing.T) {
	if _, err := exec.LookPath("pdflatex"); err != nil {
		t.Skip("pdflatex is not installed")
	}
	table := comparison(strings.ReplaceAll(hostile, "$", "") + " −2 ± 1") // A dollar needs fonts that a minimal TeX lacks.
	command := exec.CommandContext(t.Context(), "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
	command.Dir = t.TempDir()
	document := `\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}` + "\n" + table.Latex() + `\end{document}`
	if err := os.WriteFile(filepath.Join(command.Dir, "paper.tex"), []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func sampleFigure() Figure {
	f := must(Plot(process.Prediction{
		Distribution: process.LowRank{Means: []float64{1, 0, 2}, Root: []float64{1, 1, 1}, NoiseVariance: []float64{1, 1, 1}},
		Context:      process.Set{X: []float64{0.5}, Y: []float64{1}},
		X:            []float64{1, 0, 2},
	}))
	f.Panels = append(f.Panels, Panel{Title: hostile, Heat: &Heat{Values: []float64{1, 0, 0, -1}, Max: 1}})
	return f
}

func TestFiguresAreValidAndRepeatable(t *testing.T) {
	f := sampleFigure()
	for format, check := range map[string]func([]byte) error{
		"png": func(data []byte) error { _, err := png.Decode(bytes.NewReader(data)); return err },
		"pdf": func(data []byte) error {
			if !bytes.HasPrefix(data, []byte("%PDF")) {
				return errors.New("no PDF header")
			}
			return nil
		},
		"svg": func(data []byte) error {
			for decoder := xml.NewDecoder(bytes.NewReader(data)); ; {
				token, err := decoder.Token()
				if start, ok := token.(xml.StartElement); ok && start.Name.Local == "script" {
					return errors.New("a title became markup")
				} else if errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
			}
		},
	} {
		data := must(f.Encode(format))
		if err := check(data); err != nil || !bytes.Equal(data, must(f.Encode(format))) {
			t.Errorf("%s: error %v, or a second encoding differs", format, err)
		}
	}
}

func TestSketchesAreInOrderOfX(t *testing.T) {
	band := sampleFigure().Panels[0].Series[0]
	if band.X[0] != 0 || band.X[2] != 2 || math.Abs(band.Upper[2]-(2+1.96*math.Sqrt2)) > 1e-12 {
		t.Errorf("got %+v", band)
	}
}

func TestBadFiguresAreErrors(t *testing.T) {
	for want, panel := range map[string]Panel{
		"NaN":         {Series: []Series{{X: []float64{0}, Y: []float64{math.NaN()}}}},
		"x values":    {Series: []Series{{X: []float64{0}}}},
		"logarithmic": {Series: []Series{{X: []float64{0, 1}, Y: []float64{1, 2}}}, LogX: true},
		"square":      {Heat: &Heat{Values: []float64{1, 2}, Max: 1}},
	} {
		if _, err := (Figure{Panels: []Panel{panel}}).Encode("svg"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
	if err := sampleFigure().Save(filepath.Join(t.TempDir(), "a.gif")); err == nil || !strings.Contains(err.Error(), "pdf, png, svg") {
		t.Errorf("got error %v", err)
	}
}
