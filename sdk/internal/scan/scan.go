// Package scan reads text in few steps. In the sandbox each call and each turn
// of a loop is slow, and so is code that takes one for every byte. It is not a
// public API.
package scan

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// indexByte is [strings.IndexByte], a word at a time.
func indexByte(text string, c byte) int {
	const word, ones, highBits = 8, 0x0101010101010101, 0x8080808080808080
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

// Blanks counts the line breaks that a text starts with.
func Blanks(text string) (n int) {
	const word = "\n\n\n\n\n\n\n\n"
	for n+len(word) <= len(text) && text[n:n+len(word)] == word {
		n += len(word)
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
