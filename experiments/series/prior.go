package series

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nplab/nplab/np"
	"github.com/nplab/nplab/process"
)

// dice draws the many small choices of a random series.
type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool             { return d.Float64() < p }
func (d dice) uniform(lo, hi float64) float64    { return lo + (hi-lo)*d.Float64() }
func (d dice) logUniform(lo, hi float64) float64 { return lo * math.Pow(hi/lo, d.Float64()) }
func (d dice) sign() float64                     { return float64(2*d.IntN(2) - 1) }

// inputs draws about n sorted inputs from [0, span]: evenly spaced, scattered or
// repeated, and at times crowded to one end or with gaps. It also returns how many differ.
func (d dice) inputs(n int, span float64) (x []float64, distinct int) {
	repeats, jitter, even := 1, 0.0, d.chance(0.6)
	if distinct = n; d.chance(0.17) {
		distinct = min(n, int(d.logUniform(4, 100)))
		repeats = int(d.logUniform(2, min(80, 900/float64(distinct))))
		if d.chance(0.35) {
			jitter = d.logUniform(0.01, 0.5) * span / float64(distinct)
		}
	}
	power, mirrored, ragged := 1.0, d.chance(0.3), d.chance(0.3)
	if d.chance(0.15) {
		power = d.uniform(1, 3)
	}
	for i := range distinct {
		u := float64(i) / float64(distinct-1)
		if !even && i > 0 && i < distinct-1 {
			u = d.Float64()
		}
		if u = math.Pow(u, power); mirrored {
			u = 1 - u
		}
		count := repeats
		if ragged {
			count = 1 + d.IntN(repeats)
		}
		for range count {
			x = append(x, min(max(u*span+jitter*d.NormFloat64(), 0), span))
		}
	}
	for len(x) > 12 && d.chance(0.2) {
		from, width := d.uniform(0, span), d.logUniform(0.03, 0.3)*span
		if rest := slices.DeleteFunc(slices.Clone(x), func(v float64) bool { return v > from && v < min(from+width, span) }); len(rest) > 6 {
			x = rest
		}
	}
	slices.Sort(x)
	return x, distinct
}

// drawWindow draws a task of the general prior, in the network's units.
func drawWindow(rng *rand.Rand) (process.Task, error) {
	d := dice{rng}
	span := d.logUniform(14, 200)
	if d.chance(0.5) {
		span = d.uniform(200, 330)
	}
	density := d.logUniform(0.14, 2.5)
	if d.chance(0.05) {
		density = d.logUniform(2.5, 12)
	}
	x, distinct := d.inputs(max(int(density*span), 3+d.IntN(4)), span)
	w := windowAt(d.uniform(0, span), span)

	// The targets are points held out, new inputs among the data and beyond them, and
	// second looks at inputs that were seen. The first two fix the grid, as in prediction.
	var seen []float64
	asked, rate := []float64{w.lo, w.hi}, min(d.uniform(0.03, 0.3), 100/float64(len(x)))
	for i, v := range x {
		if i > 0 && i < len(x)-1 && d.chance(rate) {
			asked = append(asked, v)
		} else {
			seen = append(seen, v)
		}
	}
	for range 12 + len(asked)/2 {
		i := d.IntN(len(x) - 1)
		beyond := stride * d.Float64() * d.Float64()
		asked = append(asked, d.uniform(x[i], x[i+1]), d.uniform(0, span), []float64{-beyond, span + beyond}[d.IntN(2)])
		if d.chance(0.4) {
			asked = append(asked, x[i])
		}
	}
	asked = slices.DeleteFunc(asked, func(v float64) bool { return v < w.lo || v > w.hi })

	y := sketch{d, slices.Concat(seen, asked), len(seen), span, max(span/float64(distinct), 0.6)}.values()
	y = np.Standardise(process.Set{Y: y[:len(seen)]}).Y.Apply(y)
	context := thin(w.cut(process.Set{X: seen, Y: y[:len(seen)]}))
	if context.Len() < 2 || floats.Max(context.Y) == floats.Min(context.Y) && d.chance(0.8) {
		return drawWindow(rng)
	}
	w.standardise(context.Y)
	task := process.Task{Context: w.apply(context), Target: w.apply(process.Set{X: asked, Y: y[len(seen):]})}
	for i, v := range task.Target.Y { // One runaway value would swamp a batch's gradient.
		task.Target.Y[i] = min(max(v, -8), 8)
	}
	return task, nil
}

// sketch draws one random function at the inputs x, of which the first are seen and
// lie in [0, span], about spacing apart.
type sketch struct {
	dice
	x             []float64
	seen          int
	span, spacing float64
}

// values returns a sum of a few components, perhaps bent, with noise.
func (s sketch) values() []float64 {
	components := []struct {
		chance float64
		draw   func() []float64
	}{{0.55, s.irregular}, {0.4, s.seasonal}, {0.04, s.seasonal}, {0.4, s.trend}, {0.08, s.steps}, {0.08, s.bursts}}
	y := make([]float64, len(s.x))
	for drawn := false; !drawn; {
		for _, c := range components {
			if s.chance(c.chance) {
				floats.AddScaled(y, s.sign()*s.logUniform(0.08, 1), s.unit(c.draw()))
				drawn = true
			}
		}
	}
	s.unit(y)
	if s.chance(0.2) { // Quantities that cannot be negative have sharp peaks and flat troughs.
		bend, exponential := s.uniform(0.2, 1.2), s.chance(0.6)
		for i, v := range y {
			if y[i] = math.Log1p(math.Exp(min(4*bend*v, 50))); exponential {
				y[i] = math.Exp(bend * min(v, 5))
			}
		}
		s.unit(y)
	}
	s.addNoise(y)
	floats.Scale(s.sign(), y)
	return y
}

// unit standardises y in place, by its seen values.
func (s sketch) unit(y []float64) []float64 {
	mean, sd := stat.PopMeanStdDev(y[:s.seen], nil)
	floats.AddConst(-mean, y)
	if sd > 1e-3 {
		floats.Scale(1/sd, y)
	}
	return y
}

func (s sketch) each(f func(x float64) float64) []float64 {
	y := make([]float64, len(s.x))
	for i, x := range s.x {
		y[i] = f(x)
	}
	return y
}

// smooth returns a cubic B-spline with normal coefficients at knots a given distance
// apart. It is close to an EQ process of unit variance, at a fixed cost for each point.
func (s sketch) smooth(knots float64) []float64 {
	c, start := make([]float64, int((s.span+2*stride)/knots)+6), s.Float64()
	for i := range c {
		c[i] = s.NormFloat64() / 4.15
	}
	return s.each(func(x float64) float64 {
		u := start + (x+stride)/knots
		i := int(u)
		t, r := u-float64(i), 1-u+float64(i)
		return c[i]*r*r*r + c[i+1]*(4-3*t*t*(1+r)) + c[i+2]*(4-3*r*r*(1+t)) + c[i+3]*t*t*t
	})
}

// irregular is smooth, or has ever finer detail that falls off as a power of its size,
// as a Matérn process or a random walk does.
func (s sketch) irregular() []float64 {
	longest := s.logUniform(1.5*s.spacing, 2*s.span)
	if s.chance(0.3) {
		return s.smooth(min(longest, s.span/2))
	}
	y, exponent := s.smooth(longest), s.logUniform(0.35, 2.5)
	for knots := longest / 2; knots > s.spacing/3; knots /= 2 {
		if weight := math.Pow(knots/longest, exponent); weight > 1e-3 {
			floats.AddScaled(y, weight, s.smooth(knots))
		}
	}
	return y
}

// seasonal repeats one shape, exactly or with a drifting phase and amplitude.
func (s sketch) seasonal() []float64 {
	period := s.logUniform(min(3.5*s.spacing, s.span/2), max(s.span/2, 8*s.spacing))
	if s.chance(0.4) { // Weeks in days, years in months, days in hours.
		period = s.spacing * s.logUniform(4, 26)
	}
	shape, decay := make([]float64, 129), s.uniform(0.8, 3.5)
	for k := range []int{1, 2, 3, 6}[s.IntN(4)] {
		weight, phase := math.Pow(float64(k+1), -decay)*s.uniform(0.4, 1.4), s.uniform(0, 2*math.Pi)
		for i := range shape {
			shape[i] += weight * math.Sin(float64((k+1)*i)*math.Pi/64+phase)
		}
	}
	if duty, saw := s.uniform(15, 110), s.chance(0.5); s.chance(0.1) {
		for i := range shape {
			if shape[i] = math.Copysign(1, duty-float64(i%128)); saw {
				shape[i] = float64(i % 128)
			}
		}
	}
	drift, swell := 0.0, 0.0
	if s.chance(0.5) {
		drift = s.logUniform(0.02, 0.35)
	}
	if s.chance(0.6) {
		swell = s.logUniform(0.05, 0.6)
	}
	phase, amplitude := s.smooth(period*s.logUniform(1, 6)), s.smooth(period*s.logUniform(0.8, 8))
	start, level := s.Float64(), stat.Mean(shape, nil)
	if s.chance(0.4) {
		level = floats.Min(shape)
	}
	y := make([]float64, len(s.x))
	for i, x := range s.x {
		turns := start + x/period + drift*phase[i]
		u := min(128*(turns-math.Floor(turns)), 127.999)
		j := int(u)
		y[i] = (shape[j] + (u-float64(j))*(shape[j+1]-shape[j]) - level) * math.Exp(swell*amplitude[i])
	}
	return y
}

// trend is a line, a parabola, growth or decay, an S-curve, or a rise and a fall.
func (s sketch) trend() []float64 {
	at, rate, second, mirrored := s.Float64(), s.logUniform(1, 8), s.logUniform(1.5, 15), s.chance(0.3)
	line := func(u float64) float64 { return u }
	shape := []func(u float64) float64{
		line, line, line,
		func(u float64) float64 { return (u - 3*at + 1) * (u - 3*at + 1) },
		func(u float64) float64 { return math.Exp(rate * min(u-1, 1) / 2) },
		func(u float64) float64 { return math.Exp(-rate * max(u, -0.3)) },
		func(u float64) float64 { return math.Tanh(2 * rate * (u - at)) },
		func(u float64) float64 { return math.Exp(-rate*max(u, 0)/2) - math.Exp(-2*rate*second*max(u, 0)) },
	}[s.IntN(8)]
	return s.each(func(x float64) float64 {
		if mirrored {
			x = s.span - x
		}
		return shape(x / s.span)
	})
}

// steps changes its level, or its slope, at a few places.
func (s sketch) steps() []float64 {
	y, kinks, gap := make([]float64, len(s.x)), s.chance(0.3), s.logUniform(min(8*s.spacing, s.span/2), s.span)
	for at := gap*s.ExpFloat64() - stride; at < s.span+stride; at += gap * s.ExpFloat64() {
		size := s.NormFloat64()
		for i, x := range s.x {
			if x > at && kinks {
				y[i] += size * (x - at) / gap
			} else if x > at {
				y[i] += size
			}
		}
	}
	return y
}

// bursts is quiet but for a few peaks or spells of activity.
func (s sketch) bursts() []float64 {
	y, width := make([]float64, len(s.x)), s.logUniform(s.spacing, max(s.span/5, 2*s.spacing))
	for range 1 + s.IntN(4) {
		at, size, w := s.uniform(0, s.span), s.logUniform(0.2, 1), width*s.logUniform(0.6, 1.6)
		for i, x := range s.x {
			y[i] += size * math.Exp(-min((x-at)*(x-at)/(2*w*w), 50))
		}
	}
	if s.chance(0.5) {
		floats.Mul(y, s.smooth(width*s.logUniform(0.4, 1.5)))
	}
	return y
}

// addNoise adds noise that may vary with x or with y, have heavy tails, or round.
func (s sketch) addNoise(y []float64) {
	level := s.logUniform(0.03, 1)
	switch u := s.Float64(); {
	case u < 0.25:
		level = s.logUniform(0.002, 0.03)
	case u < 0.31:
		level = s.logUniform(1, 5)
	}
	sd := make([]float64, len(y)) // Its logarithm, at first.
	switch u := s.Float64(); {
	case u < 0.2:
		floats.ScaleTo(sd, s.uniform(0.3, 1.4), s.smooth(s.span*s.logUniform(0.1, 0.8)))
	case u < 0.35:
		least, power, offset := floats.Min(y[:s.seen]), s.uniform(0.4, 1.2), s.logUniform(0.02, 1)
		for i, v := range y {
			sd[i] = power * math.Log((max(v-least, 0)+offset)/(offset-least))
		}
	case u < 0.39:
		floats.ScaleTo(sd, s.uniform(0.3, 1.2), s.unit(s.steps()))
	}
	heavy, skewed := s.chance(0.15), s.chance(0.08)
	for i := range y {
		e := s.NormFloat64()
		if skewed {
			e = s.ExpFloat64() - 1
		} else if heavy {
			e *= math.Exp(0.5 * s.NormFloat64())
		}
		y[i] += level * math.Exp(min(sd[i], 2.5)) * e
	}
	if step := s.logUniform(0.05, 1); s.chance(0.06) {
		for i, v := range y {
			y[i] = step * math.Round(v/step)
		}
	}
}

// Prior returns the tasks that the general model is trained on: windows of random
// series that are smooth or rough, with seasons, trends, steps, bursts and varying noise.
func Prior() process.Source { return process.SourceFunc(drawWindow) }

// priorName begins the name of the data of a network that belongs in a [General].
const priorName = "general prior"

func generalEncoder(marginCells float64) np.Coder {
	return np.Functional(np.Discretisation{PointsPerUnit: cellsPerUnit, Margin: marginCells / cellsPerUnit}, np.Chain(np.Moments(), np.Deterministic()))
}

// GeneralRecipe returns the network of the shipped general model, to be trained on [Prior].
func GeneralRecipe() np.Recipe {
	training := np.Training(52_000)
	training.Batch, training.Seed, training.Data = 32, 1, priorName
	training.Optimiser.Rate, training.Optimiser.MuonRate, training.Optimiser.Schedule.Decay = 0.0035, 0.007, 0.9
	return np.Recipe{Training: training, Architecture: np.Architecture{
		Name:    "convcnp",
		Encoder: generalEncoder(2),
		Decoder: np.Chain(
			np.CNN(np.CNNCoder{Channels: 80, Blocks: 12, Size: 21, Residual: 0.5, LastGain: 0.1}),
			np.SetConvCoder{Steps: 0.8, Gain: 0.5}, np.HeterogeneousGaussian()),
	}}
}
