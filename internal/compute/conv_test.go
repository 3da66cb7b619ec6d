package compute

import (
	"math"
	"math/rand/v2"
	"testing"
)

// A convolution is linear in the image and in the filters, so for any dz the three
// products ⟨dz, z⟩, ⟨dx, x⟩ and ⟨dFilters, filters⟩ are equal. Package nn checks z itself.
func TestEveryConvolutionMethodHasItsAdjoint(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	noise := func(m Matrix[float32]) Matrix[float32] {
		for i := range m.Rows {
			for j := range m.Cols {
				*m.At(i, j) = float32(rng.NormFloat64())
			}
		}
		return m
	}
	for shape, method := range map[ConvShape]convMethod{
		{5, 6, 7, 3, 3, 1}: direct, {7, 6, 4, 5, 5, 0}: direct, {6, 5, 2, 9, 3, 1}: unfolded, {8, 6, 16, 19, 3, 1}: winograd, {7, 9, 17, 16, 3, 1}: winograd,
	} {
		var s Scratch
		height, _ := shape.Result()
		x, filters := noise(s.Matrix(1, shape.Height*shape.Width*shape.In)).Data, noise(s.Matrix(shape.Size*shape.Size*shape.In, shape.Out))
		c := NewConv(&s, shape, shape.Prepare(&s, filters, true), true)
		z, dx, dFilters := s.Matrix(height*shape.Pitch(), shape.Out), s.F32.Take(len(x)), s.F32.Take(len(filters.Data))
		c.Load(x)
		c.Forward(z)
		dz := noise(c.Gradient())
		c.Backward(dx)
		c.FilterGradient(dFilters)
		var want float32
		for i := range height {
			want += Dot(dz.Row(i), z.Row(i * shape.Pitch())[:dz.Cols])
		}
		if a, b := Dot(dx, x), Dot(dFilters, filters.Data); shape.method() != method || !(math.Abs(float64(a-want))+math.Abs(float64(b-want)) < 0.01) {
			t.Errorf("%+v, method %d: %v and %v should both be %v", shape, shape.method(), a, b, want)
		}
	}
}
