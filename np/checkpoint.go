package np

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/nplab/nplab/np/internal/checkpoint"
	"github.com/nplab/nplab/np/nn"
)

const checkpointKind = "np"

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

// vectors returns the weights, and the optimiser's state if one is given.
func (m *Model) vectors(optimiser *nn.Optimiser) checkpoint.Vectors {
	vectors := checkpoint.Vectors{"": m.params.Weights()}
	if optimiser != nil {
		vectors["optimiser.first."], vectors["optimiser.second."] = optimiser.First, optimiser.Second
	}
	return vectors
}

// Save writes the model to a safetensors file, atomically: its architecture,
// scaling, weights and history.
func (m *Model) Save(path string) error { return m.save(path, nil) }

func (m *Model) save(path string, optimiser *nn.Optimiser) error {
	text, err := m.describe()
	if err != nil {
		return fmt.Errorf("np: cannot save %s: %w", path, err)
	}
	f := checkpoint.New(checkpointKind, text, m.history.Loss)
	f.Put(m.params, m.vectors(optimiser))
	return f.Write(path)
}

// Load reads a model that [Model.Save] or a [Trainer] wrote. It uses no defaults:
// every setting comes from the file.
func Load(path string) (*Model, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoint: %w", err)
	}
	m, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("cannot load checkpoint %s: %w", path, err)
	}
	return m, nil
}

// Decode is [Load] for the content of a file.
func Decode(data []byte) (*Model, error) {
	f, err := checkpoint.Open(data, checkpointKind)
	if err != nil {
		return nil, err
	}
	var d description
	if err := json.Unmarshal([]byte(f.Description()), &d); err != nil {
		return nil, err
	}
	m, err := d.Architecture.Build(0)
	if err != nil {
		return nil, err
	}
	m.Scaling, m.history = d.Scaling, History{d.Training, f.Loss()}
	return m, f.Get(m.params, m.vectors(nil))
}

// state returns the optimiser, unless the run is over after the given steps. The
// checkpoint of a finished run is just the model.
func (t *Trainer) state(steps int) *nn.Optimiser {
	if steps == t.config.Steps {
		return nil
	}
	return t.optimiser
}

func (t *Trainer) save() error {
	if t.Checkpoint == "" {
		return nil
	}
	return t.model.save(t.Checkpoint, t.state(t.optimiser.Step))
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
	f, err := checkpoint.Open(data, checkpointKind)
	if err != nil {
		return err
	}
	own, err := t.model.describe()
	if err != nil {
		return err
	}
	if own != f.Description() {
		return errors.New("it belongs to another model or other settings; move it away, or choose another file")
	}
	if err := f.Get(t.model.params, t.model.vectors(t.state(len(f.Loss())))); err != nil {
		return err
	}
	t.model.history.Loss, t.optimiser.Step = f.Loss(), len(f.Loss())
	return nil
}
