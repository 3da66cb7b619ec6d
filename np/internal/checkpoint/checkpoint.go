// Package checkpoint is the container in which models are stored: a safetensors
// file with a format version, a description in JSON and a checksum.
package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/nplab/nplab/internal/files"
	"github.com/nplab/nplab/internal/safetensors"
	"github.com/nplab/nplab/np/nn"
)

// Format is the version that is written.
const Format = 1

// Metadata keys.
const (
	FormatKey      = "nplab.format"
	kindKey        = "nplab.kind"
	descriptionKey = "nplab.model"
	checksumKey    = "nplab.sha256"
)

const lossTensor = "history.loss"

// File is a checkpoint.
type File struct{ safetensors.File }

// New returns a checkpoint without weights. kind is the package that can load it.
func New(kind, description string, loss []float32) File {
	return File{safetensors.File{
		Metadata: map[string]string{FormatKey: strconv.Itoa(Format), kindKey: kind, descriptionKey: description},
		Tensors:  map[string]safetensors.Tensor{lossTensor: {Shape: []int{len(loss)}, Data: loss}},
	}}
}

// Description returns the JSON from which the model is rebuilt.
func (f File) Description() string { return f.Metadata[descriptionKey] }

// Loss returns the loss of each training step.
func (f File) Loss() []float32 { return f.Tensors[lossTensor].Data }

// Vectors maps prefixes of tensor names to vectors that are laid out like weights.
// The weights themselves have no prefix.
type Vectors map[string][]float32

// Put adds a tensor for each vector and parameter.
func (f File) Put(params *nn.Params, vectors Vectors) {
	for prefix, vector := range vectors {
		for _, p := range params.List() {
			f.Tensors[prefix+p.Name] = safetensors.Tensor{Shape: []int{p.Rows, p.Cols}, Data: p.In(vector)}
		}
	}
}

// Get copies back what Put has added.
func (f File) Get(params *nn.Params, vectors Vectors) error {
	for _, prefix := range slices.Sorted(maps.Keys(vectors)) {
		for _, p := range params.List() {
			t := f.Tensors[prefix+p.Name]
			if !slices.Equal(t.Shape, []int{p.Rows, p.Cols}) {
				return fmt.Errorf("it has no %d×%d tensor %s", p.Rows, p.Cols, prefix+p.Name)
			}
			copy(p.In(vectors[prefix]), t.Data)
		}
	}
	return nil
}

// checksum hashes the file as it is encoded without its checksum.
func (f File) checksum() string {
	f.Metadata = maps.Clone(f.Metadata)
	delete(f.Metadata, checksumKey)
	sum := sha256.Sum256(f.Encode())
	return hex.EncodeToString(sum[:])
}

// Seal returns the file's bytes, with its checksum.
func (f File) Seal() []byte {
	f.Metadata[checksumKey] = f.checksum()
	return f.Encode()
}

// Write saves the file atomically.
func (f File) Write(path string) error { return files.Write(path, f.Seal()) }

// Open parses a checkpoint of the given kind, and checks that it is whole.
func Open(data []byte, kind string) (File, error) {
	const remedy = "; copy it again, or delete it and train again"
	decoded, err := safetensors.Decode(data)
	if err != nil {
		return File{}, fmt.Errorf("%w%s", err, remedy)
	}
	f := File{decoded}
	switch format, err := strconv.Atoi(f.Metadata[FormatKey]); {
	case err != nil:
		return f, errors.New("it was not written by nplab")
	case format > Format:
		return f, fmt.Errorf("it has format %d, and this version reads up to %d; upgrade nplab", format, Format)
	case f.Metadata[checksumKey] != f.checksum():
		return f, errors.New("it is damaged (its checksum does not match)" + remedy)
	case f.Metadata[kindKey] != kind:
		return f, fmt.Errorf("it holds another kind of model; load it with %s.Load", f.Metadata[kindKey])
	}
	return f, nil
}
