package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nplab/nplab/experiments"
)

// runnerFlags adds --preset and --out, and returns a function that reads them.
func runnerFlags(c *cobra.Command) func() (experiments.Runner, error) {
	preset := c.Flags().String("preset", string(experiments.Quick), "budget: quick, standard or paper")
	dir := c.Flags().String("out", ".", "folder that holds runs/, results/ and reports/generated/")
	return func() (experiments.Runner, error) {
		p, err := experiments.FindPreset(*preset)
		return experiments.Runner{Dir: *dir, Preset: p, Progress: os.Stderr}, err
	}
}

func reproduceCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "reproduce [STUDY...]",
		Short: "Train and test the studies' models, and write the tables and figures",
		Long: "Train and test the models of the named studies, or of all, and write the records, tables and figures.\n" +
			"A run that was stopped continues from the work in runs/. Delete that folder to start afresh.",
	}
	runner := runnerFlags(c)
	dataDir := c.Flags().String("data", "", "folder of the real data sets (default: $NPLAB_DATA, then nplab in your cache folder)")
	c.RunE = func(c *cobra.Command, args []string) error {
		r, err := runner()
		if err != nil {
			return err
		}
		r.Data.Dir = *dataDir
		studies := experiments.Studies()
		var chosen []string
		for _, name := range args {
			study, err := experiments.FindStudy(name)
			if err != nil {
				return err
			}
			chosen = append(chosen, study.Name)
		}
		studies = slices.DeleteFunc(studies, func(s experiments.Study) bool { return chosen != nil && !slices.Contains(chosen, s.Name) })
		if err := r.Run(c.Context(), studies...); err != nil {
			return failed(err)
		}
		return report(r, chosen)
	}
	return c
}

func reportCommand() *cobra.Command {
	c := &cobra.Command{Use: "report", Short: "Write the tables and figures from stored records, without training", Args: cobra.NoArgs}
	runner := runnerFlags(c)
	c.RunE = func(*cobra.Command, []string) error {
		r, err := runner()
		if err != nil {
			return err
		}
		return report(r, nil)
	}
	return c
}

// report renders every study, and prints the tables of those shown, or of all if nil.
func report(r experiments.Runner, shown []string) error {
	written, err := r.Report(experiments.Studies()...)
	if err != nil {
		return failed(err)
	}
	for _, section := range written.Sections {
		for _, table := range section.Tables {
			if shown == nil || slices.Contains(shown, section.Name) {
				fmt.Println(table)
			}
		}
	}
	fmt.Printf("Preset %s. ± is a 95%% interval; * marks the best and those not significantly worse.\n", r.Preset)
	fmt.Println("Summary:", filepath.Join(r.ResultsDir(), "summary.csv"))
	fmt.Println("Report, with budgets, estimators and figures:", filepath.Join(r.ReportDir(), "index.html"))
	return nil
}
