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

// taps computes eight pixels at a time, one vector's worth of their channels.
// Along a filter row it slides a window of inputs through the registers, so that
// eight products need only two loads.
func (t target) taps() {
	t.function("taps", "func(dst, src, weights, bias []%[1]s, height, width, pitch int)")
	dst, src, bias, pitch := pointer("dst"), pointer("src"), pointer("bias"), t.stride("pitch")
	consume(length("dst"), sums*pixel/t.size, func() {
		for part := 0; part < pixel; part += t.width {
			tile := make([]reg.VecVirtual, sums)
			for i := range tile {
				tile[i] = t.load(at(bias, part), nil)
			}
			weights, row := pointer("weights"), clone(src)
			repeat(integer("height"), func() {
				t.tapsRow(tile, clone(row), weights, part)
				build.ADDQ(pitch, row)
			})
			for i, sum := range tile {
				t.store(sum, at(dst, i*pixel+part), nil)
			}
		}
		advance(sums*pixel, dst, src)
	})
	finish()
}

// tapsRow applies one row of the filter, and moves weights past it. The window is
// one register short of the tile, which is all that AVX2 has room for: the oldest
// input is replaced by the newest as soon as it has been used.
func (t target) tapsRow(tile []reg.VecVirtual, x, weights reg.Register, part int) {
	window := make([]reg.VecVirtual, sums-1)
	for i := range window {
		window[i] = t.load(at(x, i*pixel+part), nil)
	}
	left, top, done := integer("width"), newLabel(), newLabel()
	place(top)
	for tap, oldest := range window {
		w := t.load(at(weights, part), nil)
		for i, sum := range tile {
			t.accumulate(window[(tap+i)%len(window)], w, sum)
			if i == 0 {
				build.VMOVUPS(at(x, (tap+len(window))*pixel+part), oldest)
			}
		}
		advance(pixel, weights)
		build.DECQ(left)
		build.JZ(done)
	}
	advance(len(window)*pixel, x)
	build.JMP(top)
	place(done)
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
