package process

// Outline describes a model, or one of its parts, for people.
type Outline struct {
	Name     string
	Settings string
	Weights  int // Those of its parts included.
	Parts    []Outline
}
