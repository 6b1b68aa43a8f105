package main

import (
	"encoding/binary"
	"math/bits"
)

// spanBefore counts the bytes before the first a, b or c, or all if there is none.
// It takes eight at a time, because the sandbox charges for each turn of a loop.
func spanBefore(s string, a, b, c byte) int {
	const word, ones, highBits = 8, 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+word <= len(s); i += word {
		w := binary.LittleEndian.Uint64([]byte(s[i : i+word]))
		x, y, z := w^ones*uint64(a), w^ones*uint64(b), w^ones*uint64(c)
		if zeros := ((x-ones)&^x | (y-ones)&^y | (z-ones)&^z) & highBits; zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
	for i < len(s) && s[i] != a && s[i] != b && s[i] != c {
		i++
	}
	return i
}

// cut is strings.Cut for one byte, at the speed of spanBefore.
func cut(s string, separator byte) (before, after string, found bool) {
	i := spanBefore(s, separator, separator, separator)
	if i == len(s) {
		return s, "", false
	}
	return s[:i], s[i+1:], true
}
