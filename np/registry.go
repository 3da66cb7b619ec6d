package np

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
)

// kinds maps the names in checkpoints to the types of coders. A released name,
// and the meaning of its settings, must never change.
var kinds = struct {
	sync.RWMutex
	byName map[string]Coder
}{byName: map[string]Coder{
	"Chain":                 chain{},
	"Parallel":              branches{},
	"Materialise":           materialise{},
	"Split":                 split{},
	"Inputs":                InputsCoder{},
	"Functional":            functional{},
	"MLP":                   MLPCoder{},
	"DeepSet":               DeepSetCoder{},
	"SpectralSet":           SpectralSetCoder{},
	"Spectrum":              SpectrumCoder{},
	"Attention":             AttentionCoder{},
	"SetConv":               SetConvCoder{},
	"Pixels":                PixelsCoder{},
	"Moments":               MomentsCoder{},
	"PairSetConv":           PairSetConvCoder{},
	"CovarianceRoot":        CovarianceRootCoder{},
	"CNN":                   CNNCoder{},
	"UNet":                  UNetCoder{},
	"SelfAttention":         SelfAttentionCoder{},
	"Transformer":           TransformerCoder{},
	"TriangularRoot":        triangularRoot{},
	"Sequential":            SequentialCoder{},
	"FixedGaussian":         FixedGaussianCoder{},
	"AmortisedGaussian":     AmortisedGaussianCoder{},
	"LowRankGaussian":       LowRankGaussianCoder{},
	"Deterministic":         deterministic{},
	"HeterogeneousGaussian": HeterogeneousGaussianCoder{},
	"CorrelatedGaussian":    CorrelatedGaussianCoder{},
}}

// Register lets models that contain coders of c's type be saved and loaded,
// under the given name. Registering a name again replaces its type, unless it is
// one of this package's.
func Register(name string, c Coder) error {
	kinds.Lock()
	defer kinds.Unlock()
	if old, taken := kinds.byName[name]; c == nil || taken && reflect.TypeOf(old).PkgPath() == reflect.TypeFor[Part]().PkgPath() {
		return fmt.Errorf("np: cannot register %q: give a coder, and a name that is not built in", name)
	}
	kinds.byName[name] = c
	return nil
}

// registered returns the name of c's type: the least, if it has several.
func registered(c Coder) (name string, ok bool) {
	kinds.RLock()
	defer kinds.RUnlock()
	for candidate, example := range kinds.byName {
		if reflect.TypeOf(example) == reflect.TypeOf(c) && (!ok || candidate < name) {
			name, ok = candidate, true
		}
	}
	return name, ok
}

func kindOf(c Coder) string {
	if name, ok := registered(c); ok {
		return name
	}
	return fmt.Sprintf("%T", c)
}

// Part holds a coder inside another, and records its kind in JSON.
type Part struct{ Coder }

type taggedPart struct {
	Kind     string          `json:"kind"`
	Settings json.RawMessage `json:"settings"`
}

// MarshalJSON implements [json.Marshaler].
func (p Part) MarshalJSON() ([]byte, error) {
	name, ok := registered(p.Coder)
	if !ok {
		return nil, fmt.Errorf("coder %T has no name; call np.Register first", p.Coder)
	}
	settings, err := json.Marshal(p.Coder)
	if err != nil {
		return nil, err
	}
	return json.Marshal(taggedPart{name, settings})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Part) UnmarshalJSON(data []byte) error {
	var tagged taggedPart
	if err := json.Unmarshal(data, &tagged); err != nil {
		return err
	}
	kinds.RLock()
	example, ok := kinds.byName[tagged.Kind]
	kinds.RUnlock()
	if !ok {
		return fmt.Errorf("it uses the coder %q; load it from a program that has called np.Register for that", tagged.Kind)
	}
	coder, decoder := reflect.New(reflect.TypeOf(example)), json.NewDecoder(bytes.NewReader(tagged.Settings))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(coder.Interface()); err != nil {
		return err
	}
	p.Coder = coder.Elem().Interface().(Coder)
	return nil
}
