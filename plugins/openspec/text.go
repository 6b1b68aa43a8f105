package openspec

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
)

const bom = "\ufeff"

// isSpace is JavaScript's idea of whitespace, which the format inherits.
func isSpace(r rune) bool {
	return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r)
}

func trim(s string) string { return trimEnd(trimStart(s)) }

func trimStart(s string) string {
	for s != "" && s[0] == ' ' {
		s = s[1:]
	}
	if s == "" || s[0] > ' ' && s[0] < utf8.RuneSelf {
		return s
	}
	return strings.TrimLeftFunc(s, isSpace)
}

func trimEnd(s string) string {
	if s == "" || s[len(s)-1] > ' ' && s[len(s)-1] < utf8.RuneSelf {
		return s
	}
	return strings.TrimRightFunc(s, isSpace)
}

func startsWithSpace(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return isSpace(r)
}

// indexByte is [strings.IndexByte] with a loop that turns once for 32 bytes. In
// Wasm the library's turns for every byte, and each turn checks the time limit.
func indexByte(s string, c byte) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	pattern, i := ones*uint64(c), 0
	// The lowest bit of the result is in the first byte that equals c.
	matches := func(word string) uint64 {
		differences := binary.LittleEndian.Uint64([]byte(word)) ^ pattern
		return (differences - ones) &^ differences & highBits
	}
	for ; i+32 <= len(s); i += 32 {
		chunk := s[i : i+32]
		if m := matches(chunk[:8]); m != 0 {
			return i + bits.TrailingZeros64(m)/8
		}
		if m := matches(chunk[8:16]); m != 0 {
			return i + 8 + bits.TrailingZeros64(m)/8
		}
		if m := matches(chunk[16:24]); m != 0 {
			return i + 16 + bits.TrailingZeros64(m)/8
		}
		if m := matches(chunk[24:]); m != 0 {
			return i + 24 + bits.TrailingZeros64(m)/8
		}
	}
	if at := strings.IndexByte(s[i:], c); at >= 0 {
		return i + at
	}
	return -1
}

// cutPrefixFold is [strings.CutPrefix] for an ASCII prefix in any letter case.
func cutPrefixFold(s, prefix string) (string, bool) {
	if len(s) >= len(prefix) && (s[:len(prefix)] == prefix || strings.EqualFold(s[:len(prefix)], prefix)) {
		return s[len(prefix):], true
	}
	return s, false
}

// cutRun splits s after its leading run of c.
func cutRun(s string, c byte) (n int, rest string) {
	for n < len(s) && s[n] == c {
		n++
	}
	return n, s[n:]
}

// cutDigits splits s after its leading ASCII digits.
func cutDigits(s string) (digits, rest string) {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return s[:n], s[n:]
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// utf16Len is the length of s as the format's limits count it.
func utf16Len(s string) (n int) {
	for _, r := range s {
		n++
		if r > 0xffff {
			n++
		}
	}
	return n
}

// trimClosingHashes drops the optional run of # that closes a heading.
func trimClosingHashes(s string) string {
	if s == "" || s[len(s)-1] > '#' {
		return s
	}
	closed := strings.TrimRight(s, " \t")
	if !strings.HasSuffix(closed, "#") {
		return s
	}
	open := strings.TrimRight(closed, "#")
	if title := strings.TrimRight(open, " \t"); title != open {
		return title
	}
	return s
}

// FoldName maps requirement names that nearly match to the same string.
func FoldName(name string) string {
	// Most names are ASCII words between single spaces, and need one pass.
	folded := []byte(name)
	for i, c := range folded {
		switch {
		case c-'A' < 26:
			folded[i] = c | 0x20
		case c < ' ' || c >= utf8.RuneSelf || c == ' ' && (i == 0 || i == len(name)-1 || name[i-1] == ' '):
			return strings.Join(strings.FieldsFunc(strings.ToLower(name), isSpace), " ")
		}
	}
	return string(folded)
}
