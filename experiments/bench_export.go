package experiments

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/nplab/nplab/internal/files"
	"github.com/nplab/nplab/internal/safetensors"
	"github.com/nplab/nplab/internal/seed"
	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/np/nn"
)

// ExportBench writes what another program needs to repeat a training step of the
// model that [Bench] times:
//
//   - NAME.safetensors, the model;
//   - NAME.batch.safetensors, the next tasks, with their latent noise if they need any;
//   - NAME.step.safetensors, a checkpoint after the step on them. Its Adam has no
//     momentum, so the first moment is the gradient.
func ExportBench(ctx context.Context, name, dir string) error {
	if name == BenchOmniglot {
		return exportOmniglot(ctx, dir)
	}
	model, config, source, err := benchModel(name)
	if err != nil {
		return err
	}
	stem := filepath.Join(dir, model.Architecture().Name)
	config.Steps, config.Batch, config.Optimiser = 10, 2, nn.Adam(1e-4)
	if err := model.Train(ctx, source, config); err != nil {
		return err
	}
	if err := model.Save(stem + ".safetensors"); err != nil {
		return err
	}
	config.Steps, config.Seed, config.Optimiser.Beta1 = 2, config.Seed+1, 0
	batch := tensors{}
	for i := range config.Batch {
		rng := seed.Rand(config.Seed, seed.Key("training"), 0, uint64(i))
		task, err := source.Draw(rng)
		if err != nil {
			return err
		}
		batch.add("xc", task.Context.X)
		batch.add("yc", task.Context.Y)
		batch.add("xt", task.Target.X)
		batch.add("yt", task.Target.Y)
		if model.Latent() {
			batch.add("noise", benchNoise(model.Architecture().Name, rng.Uint64(), config.Objective.Samples))
		}
	}
	if err := batch.write(stem + ".batch.safetensors"); err != nil {
		return err
	}
	trainer, err := np.NewTrainer(model, source, config)
	if err != nil {
		return err
	}
	trainer.Checkpoint = stem + ".step.safetensors"
	if err := forget(trainer.Checkpoint); err != nil {
		return err
	}
	// Only an unfinished run saves its moments.
	oneStep, stop := context.WithCancel(ctx)
	defer stop()
	trainer.Progress = func(np.History) { stop() }
	if err := trainer.Run(oneStep); !errors.Is(err, context.Canceled) {
		return err
	}
	return ctx.Err()
}

// forget removes an earlier export's checkpoint, from which training would resume.
func forget(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// benchNoise returns the normals, by sample, position and channel, with which package
// np draws the latent variable of a task that spans [−2, 2].
func benchNoise(model string, taskSeed uint64, samples int) (noise []float64) {
	positions, channels := [][]float64{nil}, 128
	if model == "convnp" {
		positions, channels = nil, 16
		for cell := -3 * 64; cell <= 3*64; cell++ {
			positions = append(positions, []float64{float64(cell) / 64})
		}
	}
	for sample := range samples {
		for _, x := range positions {
			noise = append(noise, benchNormals(seed.Rand(seed.At(seed.Mix(taskSeed, 0), x), uint64(sample)), channels)...)
		}
	}
	return noise
}

// tensors is the content of a file of matrices.
type tensors map[string]safetensors.Tensor

// add appends a row to a matrix.
func (ts tensors) add(name string, row []float64) {
	t := ts[name]
	for _, v := range row {
		t.Data = append(t.Data, float32(v))
	}
	t.Shape = []int{len(t.Data) / len(row), len(row)}
	ts[name] = t
}

func (ts tensors) write(path string) error {
	return files.Write(path, safetensors.File{Metadata: map[string]string{}, Tensors: ts}.Encode())
}

func benchNormals(rng *rand.Rand, n int) []float64 {
	z := make([]float64, n)
	for i := range z {
		z[i] = rng.NormFloat64()
	}
	return z
}
