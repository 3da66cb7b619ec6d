package np

import "github.com/nplab/nplab/np/nn"

// The paper sizes in this file are those of Singh et al. (2019).

func (s Spec) sequential(pooling bool) Recipe {
	encoder, decoder, likelihood := Sequential(s.TimeSteps, s.width(32)), s.head(3, 2*s.YDim), HeterogeneousGaussian()
	encoder.Embedding = Embedding{Harmonics: s.Harmonics, Period: 16}
	if s.paper() {
		encoder = SequentialCoder{Steps: s.TimeSteps, Point: plainMLP(128, 128, 128, 128), PosteriorRate: 0.3}
		decoder, likelihood.Floor = plainMLP(128, 128, 2*s.YDim), 0.1
	}
	r := s.conditional(nil, Chain(decoder, likelihood), 2000)
	r.Training.Objective = Objective{Estimator: ByELBO, Samples: 2}
	if encoder.Pooling = pooling; pooling { // No prior here ever sees a posterior sample.
		encoder.PosteriorRate, r.Training.Objective.Samples = 0, 1
	}
	if r.Architecture.Encoder = encoder; s.paper() {
		r.Training.Optimiser = nn.Adam(1e-4)
	}
	return r
}

func snp(s Spec) Recipe       { return s.sequential(false) }
func poolingNP(s Spec) Recipe { return s.sequential(true) }
