package reports

import (
	"fmt"
	"regexp"
	"strings"
)

var latexSpecials = prefixer(`\`, "&%$#_{}",
	`\`, `\textbackslash{}`, "~", `\textasciitilde{}`, "^", `\textasciicircum{}`,
	"<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`, "[", "{[}", "]", "{]}", "*", "{*}",
	"−", "$-$", "±", `$\pm$`, "×", `$\times$`, "≤", `$\le$`, "≥", `$\ge$`, "δ", `$\delta$`, "σ", `$\sigma$`)

func latexText(s string) string { return latexSpecials.Replace(oneLine(s)) }

var notInLabel = regexp.MustCompile(`[^A-Za-z0-9-]+`)

func latexCell(e entry, published bool) string {
	if e.Number == "" {
		return latexText(e.Remark)
	}
	font := `\mathrm`
	if e.Bold {
		font = `\mathbf`
	} else if published {
		font = `\mathit`
	}
	text := fmt.Sprintf("%s{%s}", font, e.Number)
	if e.Interval != "" {
		text += fmt.Sprintf(`\,{\scriptstyle\pm %s}`, e.Interval)
	}
	return "$" + text + "$"
}

// Latex returns a table environment, ready to \input. It needs the booktabs and
// graphicx packages, and shrinks if it is wider than the line.
func (t Table) Latex() string {
	var out strings.Builder
	printf := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	l := t.layout()
	printf(`%% Needs \usepackage{booktabs,graphicx}.`)
	printf(`\begin{table}[tbp]`)
	printf(`\centering`)
	printf(`\caption{%s}`, latexText(l.Title))
	printf(`\label{tab:%s}`, latexLabel(t.Name))
	printf(`\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%`)
	printf(`\begin{tabular}{l%s}`, strings.Repeat("r", len(t.Columns)))
	printf(`\toprule`)
	for i, title := range l.Header {
		l.Header[i] = latexText(title)
	}
	printf(`%s \\`, strings.Join(l.Header, " & "))
	for _, b := range l.Blocks {
		printf(`\midrule`)
		if b.Title != "" {
			printf(`\multicolumn{%d}{l}{\emph{%s}} \\`, len(l.Header), latexText(b.Title))
		}
		for _, line := range b.Lines {
			row := []string{"{" + latexText(line.Label) + "}"}
			for _, e := range line.Entries {
				row = append(row, latexCell(e, b.Published))
			}
			printf(`%s \\`, strings.Join(row, " & "))
		}
	}
	printf(`\bottomrule`)
	printf(`\end{tabular}}`)
	if len(l.Notes) > 0 {
		printf(`\par\smallskip\parbox{\linewidth}{\footnotesize %s}`, latexText(strings.Join(l.Notes, " ")))
	}
	printf(`\end{table}`)
	return out.String()
}
