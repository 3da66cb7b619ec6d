package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	pixel = 64 // Bytes in one packed pixel of 16 channels.
	sums  = 8  // Independent accumulators that hide the latency of two FMA units.
)

// shifted returns base moved by the element offset that is stored at offset.
func shifted(base reg.Register, offset operand.Mem) reg.Register {
	p := clone(offset)
	build.LEAQ(operand.Mem{Base: base, Index: p, Scale: 4}, p)
	return p
}

// loadPixel loads the one or two vectors of a pixel.
func (t target) loadPixel(p reg.Register) []reg.VecVirtual {
	parts := make([]reg.VecVirtual, pixel/t.width)
	for i := range parts {
		parts[i] = t.load(at(p, i*t.width), nil)
	}
	return parts
}

func (t target) taps() {
	t.function("taps", "func(dst, src, weights, bias []%[1]s, offsets []int)")
	dst, src, bias := pointer("dst"), pointer("src"), pointer("bias")
	consume(length("dst"), sums*t.lanes(), func() {
		tile := make([]reg.VecVirtual, sums)
		for i := range tile {
			tile[i] = t.load(at(bias, i*t.width%pixel), nil)
		}
		weights, offsets := pointer("weights"), pointer("offsets")
		repeat(length("offsets"), func() {
			x, w := shifted(src, at(offsets, 0)), t.loadPixel(weights)
			for i, sum := range tile {
				t.accumulate(at(x, i*t.width), w[i%len(w)], sum)
			}
			advance(pixel, weights)
			advance(8, offsets)
		})
		for i, sum := range tile {
			t.store(sum, at(dst, i*t.width), nil)
		}
		advance(sums*t.width, dst, src)
	})
	finish()
}

// tapsGrad takes four taps at a time over two consecutive vectors: two pixels
// with AVX-512, and the halves of one with AVX2.
func (t target) tapsGrad() {
	t.function("tapsGrad", "func(dWeights, dDst, src []%[1]s, offsets []int)")
	dWeights, src, offsets := pointer("dWeights"), pointer("src"), pointer("offsets")
	const group = sums / 2
	consume(length("offsets"), group, func() {
		tile := t.zeros(sums)
		xs := make([]reg.Register, group)
		for i := range xs {
			xs[i] = shifted(src, at(offsets, 8*i))
		}
		dDst := pointer("dDst")
		consume(length("dDst"), 2*t.lanes(), func() {
			for half := range 2 {
				g := t.load(at(dDst, half*t.width), nil)
				for i, x := range xs {
					t.accumulate(at(x, half*t.width), g, tile[2*i+half])
				}
			}
			advance(2*t.width, append(xs, dDst)...)
		})
		for i, sum := range tile {
			total := at(dWeights, i/2*pixel+i%2*t.width%pixel)
			t.add(total, sum, sum)
			t.store(sum, total, nil)
		}
		advance(group*pixel, dWeights)
		advance(group*8, offsets)
	})
	finish()
}
