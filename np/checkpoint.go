package np

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/nplab/nplab/internal/files"
	"github.com/nplab/nplab/internal/safetensors"
	"github.com/nplab/nplab/np/nn"
)

// CheckpointFormat is the version of the checkpoints that this package writes.
const CheckpointFormat = 1

// Metadata keys, and the prefixes of tensor names.
const (
	formatKey      = "nplab.format"
	descriptionKey = "nplab.model"
	checksumKey    = "nplab.sha256"

	weightsPrefix = ""
	firstPrefix   = "optimiser.first."
	secondPrefix  = "optimiser.second."
	lossTensor    = "history.loss"
)

// description is the JSON that makes a checkpoint describe itself.
type description struct {
	Architecture Architecture `json:"architecture"`
	Scaling      Scaling      `json:"scaling"`
	Training     TrainConfig  `json:"training,omitzero"`
}

func (m *Model) describe() (string, error) {
	text, err := json.Marshal(description{m.arch, m.Scaling, m.history.Config})
	for nested := new(json.MarshalerError); errors.As(err, &nested); {
		err = nested.Unwrap() // Each enclosing coder has added a layer.
	}
	return string(text), err
}

// Save writes the model to a safetensors file, atomically: its architecture,
// scaling, weights and history.
func (m *Model) Save(path string) error { return m.save(path, nil) }

func (m *Model) save(path string, optimiser *nn.Optimiser) error {
	text, err := m.describe()
	if err != nil {
		return fmt.Errorf("np: cannot save %s: %w", path, err)
	}
	f := safetensors.File{
		Metadata: map[string]string{formatKey: strconv.Itoa(CheckpointFormat), descriptionKey: text},
		Tensors:  map[string]safetensors.Tensor{lossTensor: {Shape: []int{len(m.history.Loss)}, Data: m.history.Loss}},
	}
	for prefix, vector := range m.vectors(optimiser) {
		for _, p := range m.params.List() {
			f.Tensors[prefix+p.Name] = safetensors.Tensor{Shape: []int{p.Rows, p.Cols}, Data: p.In(vector)}
		}
	}
	f.Metadata[checksumKey] = checksum(f)
	data, err := f.Encode()
	if err != nil {
		return fmt.Errorf("np: cannot save %s: %w", path, err)
	}
	return files.Write(path, data)
}

// vectors returns what is stored for each parameter, by prefix.
func (m *Model) vectors(optimiser *nn.Optimiser) map[string][]float32 {
	vectors := map[string][]float32{weightsPrefix: m.params.Weights()}
	if optimiser != nil {
		vectors[firstPrefix], vectors[secondPrefix] = optimiser.First, optimiser.Second
	}
	return vectors
}

// checksum hashes the file as it is encoded without its checksum.
func checksum(f safetensors.File) string {
	f.Metadata = maps.Clone(f.Metadata)
	delete(f.Metadata, checksumKey)
	data, _ := f.Encode() // Strings and integers always encode.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Load reads a model that [Model.Save] or a [Trainer] wrote. It uses no defaults:
// every setting comes from the file.
func Load(path string) (*Model, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoint: %w", err)
	}
	m, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("cannot load checkpoint %s: %w", path, err)
	}
	return m, nil
}

func decode(data []byte) (*Model, error) {
	f, err := verify(data)
	if err != nil {
		return nil, err
	}
	var d description
	if err := json.Unmarshal([]byte(f.Metadata[descriptionKey]), &d); err != nil {
		return nil, err
	}
	m, err := d.Architecture.Build(0)
	if err != nil {
		return nil, err
	}
	m.Scaling, m.history.Config = d.Scaling, d.Training
	return m, m.restore(f, nil)
}

// verify parses a checkpoint and checks that it is whole.
func verify(data []byte) (safetensors.File, error) {
	const remedy = "; copy it again, or delete it and train again"
	f, err := safetensors.Decode(data)
	if err != nil {
		return f, fmt.Errorf("%w%s", err, remedy)
	}
	switch format, err := strconv.Atoi(f.Metadata[formatKey]); {
	case err != nil:
		return f, errors.New("it was not written by nplab")
	case format > CheckpointFormat:
		return f, fmt.Errorf("it has format %d, and this version reads up to %d; upgrade nplab", format, CheckpointFormat)
	case f.Metadata[checksumKey] != checksum(f):
		return f, errors.New("it is damaged (its checksum does not match)" + remedy)
	}
	return f, nil
}

// restore copies the weights and history, and the optimiser's state if one is given.
func (m *Model) restore(f safetensors.File, optimiser *nn.Optimiser) error {
	vectors := m.vectors(optimiser)
	for _, prefix := range slices.Sorted(maps.Keys(vectors)) {
		for _, p := range m.params.List() {
			t := f.Tensors[prefix+p.Name]
			if !slices.Equal(t.Shape, []int{p.Rows, p.Cols}) {
				return fmt.Errorf("it has no %d×%d tensor %s", p.Rows, p.Cols, prefix+p.Name)
			}
			copy(p.In(vectors[prefix]), t.Data)
		}
	}
	m.history.Loss = f.Tensors[lossTensor].Data
	return nil
}

// save writes the run's checkpoint. That of a finished run is just the model.
func (t *Trainer) save() error {
	switch {
	case t.Checkpoint == "":
		return nil
	case t.optimiser.Step == t.config.Steps:
		return t.model.save(t.Checkpoint, nil)
	}
	return t.model.save(t.Checkpoint, t.optimiser)
}

func (t *Trainer) resume() error {
	data, err := os.ReadFile(t.Checkpoint)
	if err == nil {
		err = t.restore(data)
	}
	if err != nil {
		return fmt.Errorf("cannot resume from checkpoint %s: %w", t.Checkpoint, err)
	}
	return nil
}

func (t *Trainer) restore(data []byte) error {
	f, err := verify(data)
	if err != nil {
		return err
	}
	own, err := t.model.describe()
	if err != nil {
		return err
	}
	if own != f.Metadata[descriptionKey] {
		return errors.New("it belongs to another model or other settings; move it away, or choose another file")
	}
	steps, optimiser := len(f.Tensors[lossTensor].Data), t.optimiser
	if steps == t.config.Steps {
		optimiser = nil
	}
	if err := t.model.restore(f, optimiser); err != nil {
		return err
	}
	t.optimiser.Step = steps
	return nil
}
