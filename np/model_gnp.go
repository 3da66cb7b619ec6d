package np

func gnp(s Spec) Recipe {
	meanEncoder, meanDecoder := s.convMap(1)
	grid, pairs, root, likelihood := Grid(12*s.Resolution), PairSetConv(s.ReceptiveField/2), CovarianceRoot(), CorrelatedGaussian()
	if s.paper() {
		grid, pairs, root = Discretisation{20, 0.1}, PairSetConvCoder{Gain: 1, Epsilon: 1e-8}, CovarianceRootCoder{1}
		likelihood = CorrelatedGaussianCoder{InitialVariance: 0.1, Rate: 1}
		s.ReceptiveField = min(s.ReceptiveField, 8)
	}
	r := s.conditional(
		Parallel(meanEncoder, Functional(grid, Chain(pairs, Deterministic()))),
		Chain(Parallel(meanDecoder, Chain(s.cnn(grid, 16, 6, 1), root)), likelihood),
		4000)
	if s.paper() {
		r.Training.SettleSteps = paperEpoch
	}
	return s.brisk(r)
}
