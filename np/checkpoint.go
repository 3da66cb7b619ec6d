package np

import "github.com/nplab/nplab/np/internal/training"

const checkpointKind = "np"

// description is the JSON that makes a checkpoint describe itself.
type description struct {
	Architecture Architecture `json:"architecture"`
	Scaling      Scaling      `json:"scaling"`
	Training     TrainConfig  `json:"training,omitzero"`
}

func (m *Model) stored() training.Model {
	return training.Model{Kind: checkpointKind, Description: description{m.arch, m.Scaling, m.history.Config}, Params: m.params, Loss: &m.history.Loss}
}

// Save writes the model to a safetensors file, atomically: its architecture,
// scaling, weights and history.
func (m *Model) Save(path string) error { return m.stored().Save(path) }

// Load reads a model that [Model.Save] or a [Trainer] wrote. It uses no defaults:
// every setting comes from the file.
func Load(path string) (*Model, error) { return training.Load(path, Decode) }

// Decode is [Load] for the content of a file.
func Decode(data []byte) (m *Model, err error) {
	if err := training.Decode(data, checkpointKind, func(d description) (training.Model, error) {
		if m, err = d.Architecture.Build(0); err != nil {
			return training.Model{}, err
		}
		m.Scaling, m.history.Config = d.Scaling, d.Training
		return m.stored(), nil
	}); err != nil {
		return nil, err
	}
	return m, nil
}
