package openspec

import (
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
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), isSpace), " ")
}
