package meaning

import (
	"math"
	"slices"

	"github.com/sluice/sluice/store"
)

// vector is an embedding as the endpoint gives it.
type vector []float32

// unit scales it, in place, to a length of 1. One of zeros stays so.
func (v vector) unit() vector {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	for i, length := 0, math.Sqrt(squares); i < len(v) && length > 0; i++ {
		v[i] = float32(float64(v[i]) / length)
	}
	return v
}

func mean(vectors []vector) vector {
	sum := make(vector, len(vectors[0]))
	for _, v := range vectors {
		for i, x := range v {
			sum[i] += x / float32(len(vectors))
		}
	}
	return sum
}

// from returns the direction to v from a centre, in a byte for each dimension. Many models put all
// texts in a narrow cone, within which signs and cosines would tell little.
func (v vector) from(centre vector) store.Vector {
	if !slices.ContainsFunc(v, func(x float32) bool { return x != 0 }) { // the model has made nothing of its text
		centre = v
	}
	var largest float32
	for i, x := range v {
		largest = max(largest, x-centre[i], centre[i]-x)
	}
	direction := make(store.Vector, len(v))
	for i := 0; i < len(v) && largest > 0; i++ {
		direction[i] = byte(int8(math.Round(float64((v[i] - centre[i]) / largest * math.MaxInt8))))
	}
	return direction
}

// cosine is 0 if either has no direction.
func cosine(a, b store.Vector) float64 {
	var ab, aa, bb int
	for i := range min(len(a), len(b)) {
		x, y := int(int8(a[i])), int(int8(b[i]))
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return float64(ab) / max(math.Sqrt(float64(aa)*float64(bb)), 1)
}
