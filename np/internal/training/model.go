// Package training stores models, and runs their steps so that a run can be stopped and continued.
package training

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/nplab/nplab/np/internal/checkpoint"
	"github.com/nplab/nplab/np/nn"
)

const stateKey = "nplab.state"

// Model is what a checkpoint holds.
type Model struct {
	Kind        string // The package that can load it.
	Description any    // In JSON, all that it takes to build the model again.
	Params      *nn.Params
	Loss        *[]float32 // Of each step made.
}

func (m Model) describe() (string, error) {
	text, err := json.Marshal(m.Description)
	for nested := new(json.MarshalerError); errors.As(err, &nested); {
		err = nested.Unwrap() // Each enclosing coder has added a layer.
	}
	return string(text), err
}

func (m Model) vectors(o *nn.Optimiser) checkpoint.Vectors {
	if o == nil {
		return checkpoint.Vectors{"": m.Params.Weights()}
	}
	return checkpoint.Vectors{"": m.Params.Weights(), "optimiser.first.": o.First, "optimiser.second.": o.Second}
}

// Save writes the model atomically.
func (m Model) Save(path string) error { return m.save(path, nil, nil) }

func (m Model) save(path string, o *nn.Optimiser, state any) error {
	description, err := m.describe()
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	f := checkpoint.New(m.Kind, description, *m.Loss)
	if f.Put(m.Params, m.vectors(o)); o != nil && state != nil {
		text, err := json.Marshal(state)
		if err != nil {
			return fmt.Errorf("cannot save %s: %w", path, err)
		}
		f.Metadata[stateKey] = string(text)
	}
	return f.Write(path)
}

// Decode reads a checkpoint's description, and fills the model that build makes of it.
func Decode[Description any](data []byte, kind string, build func(Description) (Model, error)) error {
	f, err := checkpoint.Open(data, kind)
	if err != nil {
		return err
	}
	var d Description
	if err := json.Unmarshal([]byte(f.Description()), &d); err != nil {
		return err
	}
	m, err := build(d)
	if err != nil {
		return err
	}
	*m.Loss = f.Loss()
	return f.Get(m.Params, m.vectors(nil))
}

// Load decodes a file.
func Load[M any](path string, decode func([]byte) (*M, error)) (m *M, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		m, err = decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load checkpoint %s: %w", path, err)
	}
	return m, nil
}
