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
	printf(`%% Let floats fill the pages, in their order.`)
	printf(`\renewcommand{\topfraction}{1}\renewcommand{\bottomfraction}{1}\renewcommand{\textfraction}{0}`)
	printf(`\makeatletter\def\fps@figure{!htbp}\setlength{\@fptop}{0pt}\setlength{\@fpsep}{24pt}\makeatother`)
	printf(`\title{%s}\author{}\date{}`, latexText(r.Title))
	printf(`\begin{document}`)
	printf(`\maketitle\sloppy`)
	for _, note := range r.Notes {
		printf("%s\n", latexText(note))
	}
	printf(`\tableofcontents`)
	for _, s := range r.Sections {
		printf(`\clearpage\section{%s}\suppressfloats[t]`, latexText(s.Title))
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
			printf(`\begin{figure}\centering\includegraphics[width=0.9\linewidth,height=0.85\textheight,keepaspectratio]{%s.pdf}`, f.Name)
			printf(`\caption{%s. %s}\label{fig:%s}\end{figure}`, latexText(f.Title), latexText(f.Caption), latexLabel(f.Name))
		}
	}
	if r.Bibliography != "" {
		printf(`\clearpage\bibliographystyle{plain}\bibliography{references}`)
	}
	printf(`\end{document}`)
	return out.String()
}
