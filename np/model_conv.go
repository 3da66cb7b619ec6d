package np

import "math"

// grid returns the grid of a convolutional model.
func (s Spec) grid(compactDensity, paperMargin float64) Discretisation {
	if s.Pixels {
		return Canvas()
	}
	if s.paper() {
		return Discretisation{64 / float64(s.XDim), paperMargin}
	}
	return Grid(min(compactDensity, 32/float64(s.XDim*s.XDim)) * s.Resolution)
}

func (s Spec) setConv() SetConvCoder {
	if s.paper() {
		return SetConvCoder{Steps: 2, Gain: 1, Epsilon: 1e-8}
	}
	return SetConv()
}

// write returns the coder that puts the data on a grid.
func (s Spec) write() Coder {
	if s.Pixels {
		return PixelsCoder{Size: 11, Raw: !s.paper()}
	}
	if !s.MultiScale || s.paper() {
		return s.setConv()
	}
	var scales []Coder
	for _, steps := range []float64{1, 2, 4} {
		scales = append(scales, SetConvCoder{Steps: steps, Gain: 0.5, Epsilon: 0.01})
	}
	return Chain(Parallel(scales...), Materialise())
}

// read returns the coder that takes some channels off the grid.
func (s Spec) read(channels int) Coder {
	if s.Pixels {
		return s.write()
	}
	read := s.setConv()
	read.SharedScale = channels > 2*s.YDim
	return read
}

// cnn returns a network on a grid, with the given channels and blocks if compact.
func (s Spec) cnn(grid Discretisation, channels, blocks, outputs int) Coder {
	if s.Network == UNetNetwork {
		u := UNet(s.width(channels), max(1, int(math.Ceil(math.Log2(s.ReceptiveField*grid.PointsPerUnit/8+1)))))
		if u.Outputs = outputs; s.paper() { // As in Bruinsma's thesis.
			u.Channels, u.Levels, u.LastGain = 64, 7-s.XDim, 1
		}
		return u
	}
	c := CNNCoder{Channels: s.width(channels), Blocks: s.depth(blocks), Outputs: outputs, Residual: 0.5, LastGain: 0.1}
	if s.paper() && s.Pixels { // As in Dubois et al. (2020), where each block has two of ours.
		return CNNCoder{Channels: 128, Blocks: 10, Size: 9, Outputs: outputs, Residual: 0.5, LastGain: 1}
	} else if s.paper() {
		c = CNNCoder{Channels: 64, Blocks: 8, Outputs: outputs, LastGain: 1}
	}
	c.Size = FilterSize(s.ReceptiveField, grid.PointsPerUnit, c.Blocks)
	return c
}

// convMap returns the two halves of a ConvCNP with the given outputs.
func (s Spec) convMap(outputs int) (encoder, decoder Coder) {
	grid := s.grid(32, 0.1)
	return Functional(grid, Chain(s.write(), Deterministic())), Chain(s.cnn(grid, 32, 6, outputs), s.read(outputs))
}

// brisk adjusts a compact convolutional recipe: these networks learn fastest from
// small batches at twice the usual rates.
func (s Spec) brisk(r Recipe) Recipe {
	if !s.paper() {
		r.Training.Batch = 8
		r.Training.Optimiser.Rate *= 2
		r.Training.Optimiser.MuonRate *= 2
	}
	return r
}

func (s Spec) convConditional(channels int, likelihood Coder) Recipe {
	encoder, decoder := s.convMap(channels)
	return s.brisk(s.conditional(encoder, Chain(decoder, likelihood), 12_000))
}

func convCNP(s Spec) Recipe { return s.convConditional(s.likelihood()) }
func convGNP(s Spec) Recipe { return s.convConditional(s.lowRank()) }

func convNP(s Spec) Recipe {
	// Every latent cell costs the bound something, so the compact grid is coarse.
	grid, latents := s.grid(8, 1), 2*s.YDim
	if s.paper() {
		latents = 16
	}
	channels, likelihood := s.likelihood()
	return s.brisk(s.latent(
		Functional(grid, Chain(s.write(), s.cnn(grid, 32, 6, 2*latents), s.gaussian())),
		Chain(s.cnn(grid, 32, 4, channels), s.read(s.YDim), likelihood),
		10_000, ImportanceWeighted(2)))
}
