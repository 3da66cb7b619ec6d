package fewshot

import "github.com/nplab/nplab/np/nn"

// MANN meets each image with the label of the one before, so it must hold an image
// in memory until it learns its class. Its state is one row: the controller's output
// and cell, the last reads, the memory, and that image and label.

func (c Config) stateWidths(features int) []int {
	return []int{c.Hidden, c.Hidden, c.Memory.Heads * c.Memory.Width, c.Memory.State(), c.Classes, features}
}

func (c Config) stateWidth(features int) (sum int) {
	for _, width := range c.stateWidths(features) {
		sum += width
	}
	return sum
}

// split cuts a state into its parts.
func (b builder) split(state *nn.Node) (parts []*nn.Node) {
	first := 0
	for _, width := range b.stateWidths(b.features) {
		parts, first = append(parts, b.Columns(state, first, first+width)), first+width
	}
	return parts
}

// advance returns the log-probabilities of an image's class, and the state that
// follows once its label is known.
func (b builder) advance(state []*nn.Node, image, label *nn.Node) (*nn.Node, []*nn.Node) {
	controller := b.In("controller").LSTM(nn.LSTMState{Output: state[0], Cell: state[1]}, b.Concat(image, state[2], state[4]))
	reads, memory := b.Access(b.Memory, b.controls(controller.Output, image, state[5], state[4]), state[3])
	logits := b.In("output").Linear(nn.Linear{Width: b.Classes, Gain: 0.1}, b.Concat(controller.Output, reads))
	return b.LogSoftmax(logits), []*nn.Node{controller.Output, controller.Cell, reads, memory, label, image}
}

// controls returns the keys, additions and gates of the heads.
func (b builder) controls(controller, image, previous, label *nn.Node) *nn.Node {
	if !b.Guided {
		return b.In("heads").Linear(nn.Linear{Width: b.Memory.Controls()}, controller)
	}
	vectors := nn.Linear{Width: b.Memory.Heads * b.Memory.Width}
	gates := b.In("gates").Linear(nn.Linear{Width: b.Memory.Heads, Bias: nn.Constant(-2)}, controller)
	return b.Concat(b.In("key").Linear(vectors, image), b.Add(b.In("key").Linear(vectors, previous), b.In("label").Linear(vectors, label)), gates)
}

func (b builder) compileMANN(s stage) (*nn.Program, error) {
	if s.job == learning {
		return b.compileSequence(s.length)
	}
	image, width := b.Input(b.features), b.stateWidth(b.features)
	if s.job == deciding { // Each query follows the support on its own.
		answer, _ := b.advance(b.split(b.Broadcast(b.Input(width), image)), image, nil)
		return b.Compile(answer)
	}
	label := b.Input(b.Classes)
	_, next := b.advance(b.split(b.Input(width)), image, label)
	return b.Compile(b.Concat(next...))
}

// compileSequence learns from every image of an episode, given as the support.
func (b builder) compileSequence(length int) (*nn.Program, error) {
	images, labels := b.Regroup(b.encode(b.Input(b.Image.Len()), nn.BatchStatistics), length*b.features), b.Input(b.Classes)
	allLabels := b.Regroup(labels, length*b.Classes)
	var state []*nn.Node
	for _, width := range b.stateWidths(b.features) {
		state = append(state, b.Fill(allLabels, width, 0))
	}
	answers := make([]*nn.Node, length)
	for t := range answers {
		answers[t], state = b.advance(state, b.Columns(images, t*b.features, (t+1)*b.features), b.Columns(allLabels, t*b.Classes, (t+1)*b.Classes))
	}
	return b.CompileGradient(b.crossEntropy(b.Regroup(b.Concat(answers...), b.Classes), labels))
}
