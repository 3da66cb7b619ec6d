package main

// taps takes a vector's worth of channels at a time, or one, and as many cells as
// fill half of the registers.
func (t target) taps() {
	t.function("taps", "func(dst, src, weights, bias []%[1]s, rows []int, cells, channels, width int)", func() {
		left, column := integer("channels"), constant(0)
		consume(left, t.lanes(), func() { t.tapsChannels([]int{16, 8}, column, width) })
		consume(left, 1, func() { t.tapsChannels([]int{8}, column, t.size) })
	})
}

// tapsChannels filters the channels that begin column bytes into a cell, and moves
// column past them. It uses each size of tile while the next would not suffice.
func (t target) tapsChannels(tiles []int, column gp, bytes int) {
	dst, cells, stride, along, done := pointer("dst"), integer("cells"), t.stride("channels"), clone(column), newLabel()
	for i, size := range tiles {
		top, next := newLabel(), newLabel()
		place(top)
		if i+1 < len(tiles) {
			emit("CMP $%d, %v", tiles[i+1], cells)
			emit("BLE %s", next)
		}
		scope(func() {
			bias, weights, row := shifted(pointer("bias"), column), shifted(pointer("weights"), column), pointer("rows")
			tile := make([]vec, size)
			for j := range tile {
				tile[j] = load(at(bias, 0), bytes)
			}
			consume(length("rows"), 3, func() { t.tapsRow(tile, t.padded(row, along, stride), weights, stride, bytes) })
			for _, sum := range tile {
				scope(func() { store(sum, at(shifted(dst, along), 0), bytes) })
				advance(stride, along)
				emit("SUB $1, %v", cells)
				emit("CBZ %v, %s", cells, done)
			}
		})
		emit("B %s", top)
		if i+1 < len(tiles) {
			place(next)
		}
	}
	place(done)
	advance(bytes, column)
}

// padded moves row past a source row's three numbers, and returns a function that
// gives the addresses of its cells in turn. Off either end it gives that of zeros.
func (t target) padded(row, along, stride gp) func() string {
	base, size, offset, outside, address := pointer("src"), newGP(), newGP(), newGP(), newGP()
	emit("MOVD.P 8(%v), %v", row, address)
	emit("ADD %v<<2, %v", address, base)
	emit("MOVD.P 8(%v), %v", row, size)
	emit("ADD %v<<2, ZR, %v", size, size)
	emit("MOVD.P 8(%v), %v", row, offset)
	emit("ADD %v<<2, %v, %v", offset, along, offset)
	emit("MOVD $zeros<>(SB), %v", outside)
	return func() string {
		emit("ADD %v, %v, %v", offset, base, address)
		emit("CMP %v, %v", size, offset)
		emit("CSEL LO, %v, %v, %[1]v", address, outside)
		advance(stride, offset)
		return at(address, 0)
	}
}

// tapsRow applies one row of the filter, and moves weights past it. It slides a
// window of inputs through the registers, as the amd64 form does.
func (t target) tapsRow(tile []vec, next func() string, weights, stride gp, bytes int) {
	window := make([]vec, len(tile)-1)
	for i := range window {
		window[i] = load(next(), bytes)
	}
	w, left, top, done := newVec(), integer("width"), newLabel(), newLabel()
	place(top)
	for tap, oldest := range window {
		loadInto(w, at(weights, 0), bytes)
		for i, sum := range tile {
			if t.op(fmla, sum, window[(tap+i)%len(window)], w); i == 0 {
				loadInto(oldest, next(), bytes)
			}
		}
		advance(stride, weights)
		emit("SUB $1, %v", left)
		emit("CBZ %v, %s", left, done)
	}
	emit("B %s", top)
	place(done)
}

// tapsGrad takes four taps at a time over one packed pixel, which is four vectors.
func (t target) tapsGrad() {
	const group, parts, pixel = 4, 4, 64
	t.function("tapsGrad", "func(dWeights, dDst, src []%[1]s, offsets []int)", func() {
		dWeights, src, offsets := pointer("dWeights"), pointer("src"), pointer("offsets")
		consume(length("offsets"), group, func() {
			tile, xs := zeros(group*parts), make([]gp, group)
			for i := range xs {
				xs[i] = newGP()
				emit("MOVD.P 8(%v), %v", offsets, xs[i])
				emit("ADD %v<<2, %v, %[1]v", xs[i], src)
			}
			dDst := pointer("dDst")
			consume(length("dDst"), pixel/t.size, func() {
				g := t.loadFour(dDst)
				for i, x := range xs {
					scope(func() {
						for part, v := range t.loadFour(x) {
							t.op(fmla, tile[i*parts+part], v, g[part])
						}
					})
				}
			})
			for i, sum := range tile {
				scope(func() { t.op(fadd, sum, sum, load(at(dWeights, i*width), width)) })
				store(sum, at(dWeights, i*width), width)
			}
			advance(group*pixel, dWeights)
		})
	})
}

// loadFour loads four vectors, and moves from past them.
func (t target) loadFour(from gp) []vec {
	v := []vec{newVec(), newVec(), newVec(), newVec()}
	emit("VLD1.P %d(%v), [%s, %s, %s, %s]", 4*width, from, t.all(v[0]), t.all(v[1]), t.all(v[2]), t.all(v[3]))
	return v
}
