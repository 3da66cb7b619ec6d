package experiments

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nplab/nplab/internal/files"
	"github.com/nplab/nplab/reports"
)

// Report writes summary.csv, and every table and figure, from the stored records
// of the given studies. It trains nothing.
func (r Runner) Report(studies ...Study) (reports.Report, error) {
	report := reports.Report{Title: fmt.Sprintf("nplab results, preset %s", r.Preset)}
	summary := [][]string{{"study", "dataset", "setting", "model", "metric", "value", "ci95", "n"}}
	var all Records
	for _, study := range studies {
		records, err := r.Records(study)
		if err != nil {
			return report, err
		}
		if len(records) == 0 {
			continue
		}
		section := reports.Section{Name: study.Name, Title: study.Title, Summary: study.Summary}
		if section.Tables, section.Figures, err = study.Report(r.Preset, records); err != nil {
			return report, fmt.Errorf("study %s: %w", study.Name, err)
		}
		section.Figures = slices.DeleteFunc(section.Figures, func(f reports.Figure) bool { return len(f.Panels) == 0 })
		report.Sections, all = append(report.Sections, section), append(all, records...)
	}
	if len(all) == 0 {
		return report, fmt.Errorf("there are no records in %s; run `nplab reproduce --preset %s` first", r.ResultsDir(), r.Preset)
	}
	for _, record := range all {
		for _, s := range record.Scores {
			summary = append(summary, append(reports.TextFields(record.Study, s.Dataset, s.Setting, s.Model, s.Metric), s.Cell().Fields()...))
		}
	}
	if err := files.Write(filepath.Join(r.ResultsDir(), "summary.csv"), []byte(reports.EncodeCSV(summary))); err != nil {
		return report, err
	}
	report.Notes = []string{provenance(all)}
	return report, report.Write(r.ReportDir())
}

// Records returns a study's stored records, in order of their file names.
func (r Runner) Records(study Study) (Records, error) {
	paths, err := r.recordPaths(study)
	records := make(Records, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		records[i], err = LoadRecord(paths[i])
	}
	return records, err
}

func provenance(records Records) string {
	versions, processors := map[string]bool{}, map[string]bool{}
	var seconds float64
	for _, r := range records {
		versions[r.Version], processors[fmt.Sprintf("%s (%s kernels)", r.Hardware.Processor, r.Hardware.Kernels)] = true, true
		seconds += r.Seconds
	}
	list := func(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), " and ") }
	return fmt.Sprintf("From %d jobs that took %.1f minutes in all, with nplab %s on %s.", len(records), seconds/60, list(versions), list(processors))
}
