// Package np composes, trains and runs neural processes: models that map a small
// data set straight to a predictive distribution.
//
// Data, representations and predictions are all functions, held as values at
// points ([Func]). A [Coder] maps one such function to another. A model is an
// encoder and a decoder, glued together with [Chain] and [Parallel], and a
// likelihood ends each branch. This is a ConvCNP:
//
//	cnn := np.CNNCoder{Channels: 32, Blocks: 6, Size: 13, Residual: 0.5}
//	model, err := np.New(
//		np.Functional(np.Grid(32), np.Chain(np.SetConv(), np.Deterministic())),
//		np.Chain(np.CNN(cnn), np.SetConv(), np.HeterogeneousGaussian()),
//	)
//
// An encoder that ends in a Gaussian instead makes a latent-variable model.
// Training, prediction and checkpoints follow from the composition. [Named]
// builds the published models.
//
// The same seeds give the same bytes on one kind of processor, whatever
// GOMAXPROCS is. A model may predict on many goroutines, but not while it trains.
package np
