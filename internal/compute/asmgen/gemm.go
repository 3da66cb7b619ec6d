package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// panel is a strip of columns, with the tile heights that walk down it.
type panel struct {
	vectors int
	heights []int
}

// gemm multiplies without packing: it broadcasts elements of A, so any strides
// serve, and streams rows of B. Tiles are as large as the registers allow.
func (t target) gemm() {
	t.function("gemm", "func(c, a, b, start []%[1]s, m, n, k, cStride, aRowStep, aColStep, bStride, startStride int, alpha, slope %[1]s)")
	panels := []panel{{2, []int{6, 4, 2, 1}}}
	if t.width == zmm {
		panels = []panel{{4, []int{6, 4, 3, 2, 1}}, {2, []int{8, 4, 2, 1}}}
	}
	// Registers are scarce, so the outermost loop counts on the stack.
	left, column := argument("n"), build.AllocLocal(8)
	build.MOVQ(operand.U32(0), column)
	for _, p := range panels {
		consume(left, p.vectors*t.lanes(), func() { t.gemmPanel(p, column, nil) })
	}
	narrow := panel{1, []int{8, 4, 1}}
	if t.width == ymm { // Masked moves are slow here, so keep them for the very end.
		consume(left, t.lanes(), func() { t.gemmPanel(narrow, column, nil) })
	}
	t.masked(left, func(mask reg.Register) { t.gemmPanel(narrow, column, mask) })
	finish()
}

// gemmPanel computes the panel that begins column bytes into a row, and moves
// column past it.
func (t target) gemmPanel(p panel, column operand.Mem, mask reg.Register) {
	rows, a, c, start := integer("m"), pointer("a"), pointer("c"), pointer("start")
	build.ADDQ(column, c)
	build.ADDQ(column, start)
	for _, height := range p.heights {
		consume(rows, height, func() {
			b := pointer("b")
			build.ADDQ(column, b)
			t.gemmStore(t.gemmTile(a, b, height, p.vectors, mask), c, start, mask)
		})
	}
	build.ADDQ(operand.I32(p.vectors*t.width), column)
}

// gemmTile returns a tile of A·B, indexed by row and vector, and moves a down
// to the next tile.
func (t target) gemmTile(a, b reg.Register, height, vectors int, mask reg.Register) [][]reg.VecVirtual {
	tile := make([][]reg.VecVirtual, height)
	for i := range tile {
		tile[i] = t.zeros(vectors)
	}
	rowStep, colStep, bStride := t.stride("aRowStep"), t.stride("aColStep"), t.stride("bStride")
	threeRows := build.GP64()
	build.LEAQ(operand.Mem{Base: rowStep, Index: rowStep, Scale: 2}, threeRows)
	bases := []reg.Register{clone(a)} // One pointer addresses four rows.
	if height > 4 {
		bases = append(bases, build.GP64())
		build.LEAQ(operand.Mem{Base: a, Index: rowStep, Scale: 4}, bases[1])
	}
	repeat(integer("k"), func() {
		bRow := make([]reg.VecVirtual, vectors)
		for j := range bRow {
			bRow[j] = t.load(at(b, j*t.width), mask)
		}
		for i, row := range tile {
			address := []operand.Mem{{}, {Index: rowStep, Scale: 1}, {Index: rowStep, Scale: 2}, {Index: threeRows, Scale: 1}}[i%4]
			address.Base = bases[i/4]
			element := t.broadcast(address)
			for j, sum := range row {
				t.accumulate(element, bRow[j], sum)
			}
		}
		build.ADDQ(bStride, b)
		for _, base := range bases {
			build.ADDQ(colStep, base)
		}
	})
	build.IMUL3Q(operand.U8(height), rowStep, rowStep)
	build.ADDQ(rowStep, a)
	return tile
}

// gemmStore finishes a tile and moves c and start down to the next.
func (t target) gemmStore(tile [][]reg.VecVirtual, c, start, mask reg.Register) {
	each := func(row reg.Register, stride string, f func(reg.VecVirtual, operand.Mem)) {
		step := t.stride(stride)
		for _, sums := range tile {
			for j, sum := range sums {
				f(sum, at(row, j*t.width))
			}
			build.ADDQ(step, row)
		}
	}
	alpha := t.broadcast(argument("alpha"))
	scaled, done := newLabel(), newLabel()
	build.CMPQ(length("start"), operand.I32(0))
	build.JE(scaled)
	each(start, "startStride", func(sum reg.VecVirtual, m operand.Mem) {
		if mask == nil {
			t.horner(m, alpha, sum)
		} else {
			t.horner(t.load(m, mask), alpha, sum)
		}
	})
	build.JMP(done)
	place(scaled)
	for _, sums := range tile {
		for _, sum := range sums {
			t.multiply(alpha, sum, sum)
		}
	}
	place(done)
	slope := t.broadcast(argument("slope"))
	each(c, "cStride", func(sum reg.VecVirtual, m operand.Mem) {
		if t.size == 4 { // Only networks have activations.
			t.rectify(sum, slope)
		}
		t.store(sum, m, mask)
	})
}
