// Package scan reads text in few steps. In the sandbox each call and each turn
// of a loop is slow, and so is code that takes one for every byte. It is not a
// public API.
package scan

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

const word, ones, highBits = 8, 0x0101010101010101, 0x8080808080808080

// indexByte is [strings.IndexByte], a word at a time.
func indexByte(text string, c byte) int {
	i := 0
	for ; i+word <= len(text); i += word {
		differences := binary.LittleEndian.Uint64([]byte(text[i:i+word])) ^ ones*uint64(c)
		if zeros := (differences - ones) &^ differences & highBits; zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
	if at := strings.IndexByte(text[i:], c); at >= 0 {
		return i + at
	}
	return -1
}

// Contains reports whether a text holds a byte.
func Contains(text string, c byte) bool { return indexByte(text, c) >= 0 }

// Holds is [strings.Contains]. It passes a word at a time over places where the part's
// first and last bytes are not both found.
func Holds(text, part string) bool {
	if part == "" {
		return true
	}
	i, last := 0, len(part)-1
	first, final := ones*uint64(part[0]), ones*uint64(part[last])
	for ; i+last+word <= len(text); i += word {
		differences := (binary.LittleEndian.Uint64([]byte(text[i:i+word])) ^ first) | (binary.LittleEndian.Uint64([]byte(text[i+last:i+last+word])) ^ final)
		if (differences-ones)&^differences&highBits != 0 && strings.Contains(text[i:i+last+word], part) {
			return true
		}
	}
	return strings.Contains(text[i:], part)
}

// Blanks counts the line breaks that a text starts with.
func Blanks(text string) (n int) {
	for n+word <= len(text) && text[n:n+word] == "\n\n\n\n\n\n\n\n" {
		n += word
	}
	for n < len(text) && text[n] == '\n' {
		n++
	}
	return n
}

// FirstLine returns the start of a text, up to and with its first line break.
func FirstLine(text string) string {
	if end := indexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}
