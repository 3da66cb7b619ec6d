package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nplab/nplab/experiments"
	"github.com/nplab/nplab/experiments/data"
	"github.com/nplab/nplab/np"
)

func trainCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "train --model M --task T --out FILE.safetensors",
		Short: "Train one model and save it",
		Long: "Train one model and save it. The output is replaced only when training has ended.\n" +
			"Until then the run is saved beside it, and the same command continues from there.",
		Example: "  nplab train --model gnp --task eq --out gnp.safetensors",
		Args:    cobra.NoArgs,
	}
	flags := c.Flags()
	name := flags.String("model", "", "model to train; see 'nplab list models'")
	task := flags.String("task", "", "data to train on; see 'nplab list tasks'")
	var spec np.Spec
	flags.StringVar((*string)(&spec.Size), "arch", "", "compact (the default), or paper for the published size, optimiser and budget")
	flags.StringVar((*string)(&spec.Summary), "summary", "", "of cnp and np: mean (the default) or spectral")
	flags.StringVar((*string)(&spec.Network), "network", "", "of convcnp, convnp and convgnp: cnn (the default) or unet")
	flags.StringVar((*string)(&spec.Covariance), "covariance", "", "of the low-rank models: linear (the default) or kvv")
	flags.StringVar((*string)(&spec.Noise), "noise", "", "of models with independent noise: heterogeneous (the default), fixed or amortised")
	from := flags.String("from", "", "checkpoint to start from, in place of --model and --arch")
	steps := flags.Int("steps", 0, "training steps (default: the model's own)")
	seed := flags.Uint64("seed", 1, "seed of the weights and the tasks")
	out := flags.String("out", "", "checkpoint to write")
	cobra.CheckErr(errors.Join(c.MarkFlagRequired("task"), c.MarkFlagRequired("out")))
	c.MarkFlagsOneRequired("model", "from")

	c.RunE = func(c *cobra.Command, _ []string) error {
		generator, err := data.Find(*task)
		if err != nil {
			return err
		}
		var model *np.Model
		var plan experiments.Plan
		if *name != "" {
			if plan, err = experiments.DefaultPlan(*name, spec, generator); err != nil {
				return err
			}
		}
		if *from != "" {
			if model, err = np.Load(*from); err != nil {
				return failed(err)
			}
			if held := model.Architecture().Name; spec != (np.Spec{}) || *name != "" && held != plan.Architecture.Name {
				return fmt.Errorf("%s already fixes the architecture (%s); leave out the flags that choose one", *from, held)
			}
			plan = experiments.FurtherPlan(model, generator)
		}
		if plan.Training.Seed = *seed; flags.Changed("steps") {
			plan.Training.Steps = *steps
		}
		if plan.Training.Steps < 1 {
			return fmt.Errorf("--steps is %d; use at least 1", *steps)
		}
		if model, err = plan.TrainToFile(c.Context(), model, generator, *out, os.Stderr); err != nil {
			return failed(err)
		}
		fmt.Printf("Saved %s (%d weights, %d steps on %s) to %s\n", model.Architecture().Name, model.Params().Count(), plan.Training.Steps, generator.Name, *out)
		return nil
	}
	return c
}
