package np

import (
	"math"

	"github.com/nplab/nplab/np/nn"
)

// FixedGaussianCoder reads every channel as a mean, with one deviation for all points.
type FixedGaussianCoder struct {
	SD float64 `json:"sd"`
	// Learn makes SD only the initial value, of a deviation for each channel.
	Learn bool `json:"learn"`
}

// FixedGaussian returns a Gaussian with a known deviation.
func FixedGaussian(sd float64) FixedGaussianCoder { return FixedGaussianCoder{SD: sd} }

// Code implements [Coder].
func (c FixedGaussianCoder) Code(b *Builder, f Func, _ Points) Func {
	mean := f.Values(b)
	if !(c.SD > 0) {
		return f.With(b.Failf("its deviation is %v; it must be positive", c.SD))
	}
	sd := b.Fill(mean, nn.Width(mean), c.SD)
	if c.Learn {
		sd = b.Broadcast(b.Map(nn.Exp(1, 0), b.Param("logSD", 1, nn.Width(mean), nn.Constant(math.Log(c.SD)))), mean)
	}
	return Func{At: f.At, law: diagonal{mean, sd}}
}

// AmortisedGaussianCoder reads all channels but the last few as means. It pools
// those over the points into one deviation for each output and task, which
// therefore depends on where the prediction is asked for.
type AmortisedGaussianCoder struct {
	Channels int `json:"channels"` // That are pooled.
	HeterogeneousGaussianCoder
}

// AmortisedGaussian returns a Gaussian that infers its noise from eight channels.
func AmortisedGaussian() AmortisedGaussianCoder {
	return AmortisedGaussianCoder{8, HeterogeneousGaussian()}
}

// Code implements [Coder].
func (c AmortisedGaussianCoder) Code(b *Builder, f Func, _ Points) Func {
	values := f.Values(b)
	n := nn.Width(values) - c.Channels
	if n < 1 || f.At.domain == nil {
		return f.With(b.Failf("it needs values at points, with the means and %d more channels, but gets %d", c.Channels, nn.Width(values)))
	}
	pooled := b.MeanPool(b.In("point").MLP(MLP(c.Channels, c.Channels, c.Channels).MLP, b.Columns(values, n, n+c.Channels)))
	sd := b.Map(nn.Softplus(c.Shift, c.Floor), b.In("pooled").MLP(nn.MLP{Widths: []int{c.Channels, c.Channels, n}, LastGain: 0.1}, pooled))
	mean := b.Columns(values, 0, n)
	return Func{At: f.At, law: diagonal{mean, b.Broadcast(sd, mean)}}
}
