package compute

import "github.com/nplab/nplab/internal/parallel"

const (
	// strip is the height of the products that update a symmetric matrix, so that
	// little of its lower triangle is computed.
	strip = 48
	// panel is the side of the tiles of a large update: whole tiles of every kernel.
	panel = 96
	// lowerStrip is the width of the products with a triangular matrix.
	lowerStrip = 32
	// largeProduct is the number of multiplications that repays calling other cores.
	largeProduct = 1 << 23
)

// subtractProductT subtracts aᵀ·b from c. If upper is set, it may skip what is below
// the diagonal.
func subtractProductT(c, a, b Matrix[float64], upper bool) {
	switch {
	case min(c.Rows, c.Cols) >= panel && c.Rows*c.Cols*a.Rows >= largeProduct:
		subtractInPanels(c, a, b, upper)
	case upper:
		for i := 0; i < c.Rows; i += strip {
			k := min(i+strip, c.Rows)
			AddProductT(c.Slice(i, k, i, c.Cols), -1, a.ColRange(i, k), b.ColRange(i, c.Cols))
		}
	default:
		AddProductT(c, -1, a, b)
	}
}

// subtractInPanels uses the free cores. Going down the columns of a large matrix
// touches a page for each row, so it first copies them into narrow panels. Every
// sum has the order that it has in one product.
func subtractInPanels(c, a, b Matrix[float64], upper bool) {
	s := Borrow()
	defer s.Return()
	down, across := (c.Rows+panel-1)/panel, (c.Cols+panel-1)/panel
	panels := make([]Matrix[float64], down+across)
	for p := 0; p < a.Rows; p += blockDepth {
		s.Release(Mark{})
		end := min(p+blockDepth, a.Rows)
		packed := s.Matrix64(len(panels)*(end-p), panel)
		parallel.Each(len(panels), func(i int) {
			from, first := a, i*panel
			if i >= down {
				from, first = b, (i-down)*panel
			}
			from = from.Slice(p, end, first, min(first+panel, from.Cols))
			panels[i] = packed.Slice(i*from.Rows, (i+1)*from.Rows, 0, from.Cols)
			for row := range from.Rows {
				copy(panels[i].Data[row*panel:][:from.Cols], from.Data[row*from.Stride:])
			}
		})
		parallel.Each(down*across, func(tile int) {
			if i, j := tile/across, tile%across; j >= i || !upper {
				left, right := panels[i], panels[down+j]
				AddProductT(c.Slice(i*panel, i*panel+left.Cols, j*panel, j*panel+right.Cols), -1, left, right)
			}
		})
	}
}

// addLowerProductT adds alpha·aᵀ·l to c for a lower-triangular l, without multiplying
// most of its zeros. If upper is set, it may skip what is below the diagonal.
func addLowerProductT(c Matrix[float64], alpha float64, a, l Matrix[float64], upper bool) {
	if c.Rows*l.Rows*l.Rows >= largeProduct {
		addStripsInParallel(c, alpha, a, l, upper)
		return
	}
	for j := 0; j < l.Rows; j += lowerStrip {
		addStrip(c, alpha, a, l, upper, j)
	}
}

func addStripsInParallel(c Matrix[float64], alpha float64, a, l Matrix[float64], upper bool) {
	parallel.Each((l.Rows+lowerStrip-1)/lowerStrip, func(i int) { addStrip(c, alpha, a, l, upper, i*lowerStrip) })
}

// addStrip is addLowerProductT for a strip of columns, from j on.
func addStrip(c Matrix[float64], alpha float64, a, l Matrix[float64], upper bool, j int) {
	k, rows := min(j+lowerStrip, l.Rows), c.Rows
	if upper {
		rows = k
	}
	for p := j; p < l.Rows; p = roundUp(p+1, blockDepth) { // The blocks of the full product.
		end := min(roundUp(p+1, blockDepth), l.Rows)
		AddProductT(c.Slice(0, rows, j, k), alpha, a.Slice(p, end, 0, rows), l.Slice(p, end, j, k))
	}
}
