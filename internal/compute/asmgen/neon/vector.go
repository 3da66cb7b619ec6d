package main

import "math"

const unroll = 4 // Vectors in one turn of a sweep.

// cursor is one vector or one element within a turn of a sweep.
type cursor struct{ part, bytes int }

func (c cursor) load(base gp) vec     { return load(at(base, c.part*width), c.bytes) }
func (c cursor) store(v vec, base gp) { store(v, at(base, c.part*width), c.bytes) }

// sweep emits body for each whole vector of n elements and for each element of the
// rest, and moves the pointers past them.
func (t target) sweep(n gp, pointers []gp, body func(cursor)) {
	for _, turn := range []struct{ parts, bytes int }{{unroll, width}, {1, width}, {1, t.size}} {
		consume(n, turn.parts*turn.bytes/t.size, func() {
			for part := range turn.parts {
				scope(func() { body(cursor{part, turn.bytes}) })
			}
			advance(turn.parts*turn.bytes, pointers...)
		})
	}
}

// eachRow calls body with pointers to the rows of some arguments, whose strides are
// named after them.
func (t target) eachRow(rows gp, names []string, body func(row []gp)) {
	starts, strides := make([]gp, len(names)), make([]gp, len(names))
	for i, name := range names {
		starts[i], strides[i] = pointer(name), t.stride(name+"Stride")
	}
	repeat(rows, func() {
		row := make([]gp, len(names))
		for i := range row {
			row[i] = clone(starts[i])
			advance(strides[i], starts[i])
		}
		body(row)
	})
}

func (t target) combine() {
	t.function("combine", "func(dst, x, y []%[1]s, rows, cols, dstStride, xStride, yStride int, a, b %[1]s)", func() {
		a, b := t.scalar("a"), t.scalar("b")
		t.combineWith(func() (_, _ vec) { return a, b })
	})
}

func (t target) combineRows() {
	t.function("combineRows", "func(dst, x, y, a, b []%[1]s, rows, cols, dstStride, xStride, yStride int)", func() {
		as, bs := pointer("a"), pointer("b")
		t.combineWith(func() (a, b vec) {
			defer advance(t.size, as, bs)
			return t.spread(load(at(as, 0), t.size)), t.spread(load(at(bs, 0), t.size))
		})
	})
}

func (t target) combineWith(weights func() (a, b vec)) {
	t.eachRow(integer("rows"), []string{"dst", "x", "y"}, func(row []gp) {
		a, b := weights()
		t.sweep(integer("cols"), row, func(c cursor) {
			v := c.load(row[1])
			t.op(fmul, v, v, a)
			t.op(fmla, v, c.load(row[2]), b)
			c.store(v, row[0])
		})
	})
}

func (t target) mul() {
	t.function("mul", "func(dst, x, y []%[1]s)", func() {
		dst, x, y := pointer("dst"), pointer("x"), pointer("y")
		t.sweep(length("dst"), []gp{dst, x, y}, func(c cursor) {
			v := c.load(x)
			t.op(fmul, v, v, c.load(y))
			c.store(v, dst)
		})
	})
}

func (t target) leaky() {
	t.function("leaky", "func(x []%[1]s, slope %[1]s)", func() {
		x, slope := pointer("x"), t.scalar("slope")
		t.sweep(length("x"), []gp{x}, func(c cursor) {
			v := c.load(x)
			t.rectify(v, slope)
			c.store(v, x)
		})
	})
}

func (t target) leakyGrad() {
	t.function("leakyGrad", "func(dx, dy, y []%[1]s, above, below %[1]s)", func() {
		dx, dy, y := pointer("dx"), pointer("dy"), pointer("y")
		above, below, zero := t.scalar("above"), t.scalar("below"), zeros(1)[0]
		t.sweep(length("dx"), []gp{dx, dy, y}, func(c cursor) {
			v := c.load(y)
			t.op(fcmgt, v, v, zero)
			emit("VBSL V%d.B16, V%d.B16, V%d.B16", below, above, v)
			t.op(fmul, v, v, c.load(dy))
			c.store(v, dx)
		})
	})
}

// fold reduces a sweep's accumulators to the first lane of the first.
func (t target) fold(parts []vec, whole, pairs instruction) vec {
	for _, part := range parts[1:] {
		t.op(whole, parts[0], parts[0], part)
	}
	for n := t.lanes(); n > 1; n /= 2 {
		t.op(pairs, parts[0], parts[0], parts[0])
	}
	return parts[0]
}

func (t target) innerProduct(x, y, n gp) vec {
	sums := zeros(unroll)
	t.sweep(n, []gp{x, y}, func(c cursor) { t.op(fmla, sums[c.part], c.load(x), c.load(y)) })
	return t.fold(sums, fadd, faddp)
}

func (t target) dot() {
	t.function("dot", "func(x, y []%[1]s) %[1]s", func() {
		emit("%s F%d, ret+%d(FP)", moves[t.size], t.innerProduct(pointer("x"), pointer("y"), length("x")), frame["ret"])
	})
}

func (t target) dotRows() {
	t.function("dotRows", "func(dst, x, y []%[1]s, cols, xStride, yStride int)", func() {
		dst := pointer("dst")
		t.eachRow(length("dst"), []string{"x", "y"}, func(row []gp) {
			store(t.innerProduct(row[0], row[1], integer("cols")), at(dst, 0), t.size)
			advance(t.size, dst)
		})
	})
}

func (t target) maxRows() {
	t.function("maxRows", "func(dst, x []%[1]s, cols int)", func() {
		dst, x := pointer("dst"), pointer("x")
		repeat(length("dst"), func() {
			best := make([]vec, unroll)
			for i := range best {
				best[i] = t.spread(load(at(x, 0), t.size))
			}
			t.sweep(integer("cols"), []gp{x}, func(c cursor) {
				v := c.load(x)
				if c.bytes < width {
					t.spread(v)
				}
				t.op(fmax, best[c.part], best[c.part], v)
			})
			store(t.fold(best, fmax, fmaxp), at(dst, 0), t.size)
			advance(t.size, dst)
		})
	})
}

func (t target) adam() {
	t.function("adam", "func(w, g, m, v []%[1]s, mKeep, mGain, vKeep, vGain, rate, epsilon %[1]s)", func() {
		w, g, m, v := pointer("w"), pointer("g"), pointer("m"), pointer("v")
		mKeep, mGain, vKeep, vGain := t.scalar("mKeep"), t.scalar("mGain"), t.scalar("vKeep"), t.scalar("vGain")
		rate, epsilon := t.scalar("rate"), t.scalar("epsilon")
		t.sweep(length("w"), []gp{w, g, m, v}, func(c cursor) {
			grad, first, second, weight := c.load(g), c.load(m), c.load(v), c.load(w)
			t.op(fmul, first, first, mKeep)
			t.op(fmla, first, grad, mGain)
			c.store(first, m)
			t.op(fmul, grad, grad, grad)
			t.op(fmul, second, second, vKeep)
			t.op(fmla, second, grad, vGain)
			c.store(second, v)
			t.op(fsqrt, second, second, 0)
			t.op(fadd, second, second, epsilon)
			t.op(fdiv, first, first, second)
			t.op(fmls, weight, first, rate)
			c.store(weight, w)
		})
	})
}

// exp follows the amd64 form: 2ⁿ from the bits of n, times a Taylor series.
func (t target) exp() {
	t.function("exp", "func(x []%[1]s, lowest, highest %[1]s)", func() {
		const ln2Head = 0.693359375
		mantissa, terms := pick(t, 23, 52), make([]vec, pick(t, 8, 14))
		x, lowest, highest := pointer("x"), t.scalar("lowest"), t.scalar("highest")
		rounder := t.constant(math.Ldexp(1.5, mantissa) + pick(t, 127.0, 1023.0))
		log2E, head, tail := t.constant(math.Log2E), t.constant(-ln2Head), t.constant(ln2Head-math.Ln2)
		for i := range terms {
			terms[i] = t.constant(1 / math.Gamma(float64(len(terms)-i)))
		}
		t.sweep(length("x"), []gp{x}, func(c cursor) {
			r, power, series, next := c.load(x), newVec(), newVec(), newVec()
			t.op(fmax, r, r, lowest)
			t.op(fmin, r, r, highest)
			move(rounder, power)
			t.op(fmla, power, r, log2E)
			t.op(fsub, next, power, rounder)
			t.op(fmla, r, next, head)
			t.op(fmla, r, next, tail)
			move(terms[0], series)
			for _, term := range terms[1:] {
				move(term, next)
				t.op(fmla, next, series, r)
				series, next = next, series
			}
			emit("VSHL $%d, %s, %[2]s", mantissa, t.all(power))
			t.op(fmul, series, series, power)
			c.store(series, x)
		})
	})
}

// transposeStrip transposes a strip of 8 rows, in squares of 4, by two rounds of
// interleaving.
func (t target) transposeStrip() {
	interleave := func(rows []vec) (out []vec) {
		for i := range 4 {
			out = append(out, newVec())
			emit("VZIP%d %s, %s, %s", 1+i%2, t.all(rows[i/2+2]), t.all(rows[i/2]), t.all(out[i]))
		}
		return out
	}
	t.function("transposeStrip", "func(dst, src []%[1]s, cols, dstStride, srcStride int)", func() {
		dst, src, dstStride, srcStride := pointer("dst"), pointer("src"), t.stride("dstStride"), t.stride("srcStride")
		consume(integer("cols"), 4, func() {
			rows, p := make([]vec, 8), clone(src)
			for i := range rows {
				rows[i] = load(at(p, 0), width)
				advance(srcStride, p)
			}
			upper, lower := interleave(interleave(rows[:4])), interleave(interleave(rows[4:]))
			for i := range upper {
				store(upper[i], at(dst, 0), width)
				store(lower[i], at(dst, width), width)
				advance(dstStride, dst)
			}
			advance(width, src)
		})
	})
}
