package reports

import (
	"fmt"
	"strings"
)

// latexLabel turns a name into the key of a label.
func latexLabel(name string) string { return notInLabel.ReplaceAllString(name, "-") }

// Paper returns a LaTeX document that shows every table and figure, from the files that
// [Report.Write] puts beside it.
func (r Report) Paper() string {
	var out strings.Builder
	printf := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	printf(`\documentclass{article}`)
	printf(`\usepackage[margin=2cm]{geometry}`)
	printf(`\usepackage{booktabs,graphicx}`)
	printf(`%% With no text to flow around them, tables and figures stay where they are.`)
	printf(`\makeatletter`)
	for _, float := range []string{"table", "figure"} {
		printf(`\renewenvironment{%s}[1][]{\par\bigskip\noindent\minipage{\linewidth}\def\@captype{%[1]s}}{\endminipage\par}`, float)
	}
	printf(`\makeatother\setlength{\belowcaptionskip}{4pt}`)
	printf(`\title{%s}\author{}\date{}`, latexText(r.Title))
	printf(`\begin{document}`)
	printf(`\maketitle\sloppy`)
	for _, note := range r.Notes {
		printf("%s\n", latexText(note))
	}
	printf(`\tableofcontents`)
	for _, s := range r.Sections {
		printf(`\clearpage\section{%s}`, latexText(s.Title))
		printf("%s", latexText(s.Summary))
		if keys := make([]string, len(s.Cites)); len(keys) > 0 && r.Bibliography != "" {
			for i, key := range s.Cites {
				keys[i] = latexLabel(key)
			}
			printf(`Methods and data:~\cite{%s}.`, strings.Join(keys, ","))
		}
		for _, t := range s.Tables {
			printf(`\input{%s.tex}`, t.Name)
		}
		for _, f := range s.Figures {
			printf(`\begin{figure}\centering\includegraphics[width=0.82\linewidth,height=0.85\textheight,keepaspectratio]{%s.pdf}`, f.Name)
			printf(`\caption{%s. %s}\label{fig:%s}\end{figure}`, latexText(f.Title), latexText(f.Caption), latexLabel(f.Name))
		}
	}
	if r.Bibliography != "" {
		printf(`\clearpage\bibliographystyle{plain}\bibliography{references}`)
	}
	printf(`\end{document}`)
	return out.String()
}
