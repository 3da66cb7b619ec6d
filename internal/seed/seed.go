// Package seed derives independent random streams from one seed, so that what
// is drawn never depends on the order of other draws.
package seed

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
)

// Mix returns the seed of the stream that the keys name within a parent stream.
func Mix(parent uint64, keys ...uint64) uint64 {
	for _, key := range keys {
		parent = scramble(scramble(parent) ^ key)
	}
	return parent
}

// scramble is one step of SplitMix64 (Steele, Lea and Flood 2014).
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Key turns a name into a key.
func Key(name string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name)) // A hash never fails.
	return h.Sum64()
}

// Reset moves a generator to the start of a stream.
func Reset(source *rand.PCG, stream uint64) { source.Seed(stream, scramble(stream)) }

// Rand returns a generator at the start of the stream Mix(parent, keys...).
func Rand(parent uint64, keys ...uint64) *rand.Rand {
	source := new(rand.PCG)
	Reset(source, Mix(parent, keys...))
	return rand.New(source)
}

// At returns the seed of the stream that a point names within a parent stream.
func At(parent uint64, x []float64) uint64 {
	for _, v := range x {
		parent = Mix(parent, math.Float64bits(v+0)) // Adding zero turns −0 into 0.
	}
	return parent
}
