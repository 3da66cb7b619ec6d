package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nplab/nplab/experiments"
	"github.com/nplab/nplab/np"
)

func benchCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "bench [MODEL...]",
		Short: "Time a training step and a prediction at the paper's sizes",
		Long: "Print the median milliseconds of one training step (draw 16 tasks, forward, backward, Adam) and of one\n" +
			"prediction, at the paper's sizes, with 25 context points, 50 targets and 20 latent samples.",
	}
	seconds := c.Flags().Float64("seconds", 2, "time to spend on each model's steps")
	c.RunE = func(c *cobra.Command, models []string) error {
		if len(models) == 0 {
			models = experiments.BenchModels()
		}
		for _, model := range models {
			if _, err := np.Find(model); err != nil {
				return err
			}
		}
		for _, model := range models {
			timing, err := experiments.Bench(c.Context(), model, time.Duration(*seconds*float64(time.Second)))
			if err != nil {
				return failed(err)
			}
			fmt.Println(timing)
		}
		return nil
	}
	return c
}
