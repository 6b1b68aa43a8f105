package note

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/store"
)

// unspaced reports whether a letter is of a script whose words cannot be told apart.
func unspaced(r rune) bool {
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer)
}

func termsOfNote(n store.Note) []string {
	if n.Kind == Distress {
		return nil
	}
	text := n.Text + " " + strings.Join(Note{Note: n}.Places(), " ")
	all := terms(text, true)
	for _, r := range text {
		if unspaced(r) { // for a query of one letter
			all = append(all, string(r))
		}
	}
	return all
}

// termsOfQuery leaves out words such as "once" and "do", unless there are no others.
func termsOfQuery(text string) []string {
	if telling := terms(text, false); telling != nil {
		return telling
	}
	return terms(text, true)
}

// Terms returns the stems of the words that say what a text is about.
func Terms(text string) []string { return terms(text, false) }

// terms returns what a text is searched by: stems of words, identifiers whole and in
// their parts, and pairs of unspaced letters. They have only letters and digits, so none
// means anything to FTS5. Notes are stored with theirs, so a change needs a migration.
func terms(text string, stopWords bool) (all []string) {
	accent := func(r rune) bool { return r >= 0x300 && r <= 0x36f }
	text, _, _ = transform.String(transform.Chain(norm.NFKD, runes.Remove(runes.Predicate(accent)), norm.NFC), text) // none of them fails
	separates := func(r rune) bool { return r != '_' && !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }
	for field := range strings.FieldsFuncSeq(text, separates) {
		for _, run := range split([]rune(field), func(word []rune, i int) bool { return unspaced(word[i-1]) != unspaced(word[i]) }) {
			if unspaced(run[0]) {
				all = append(all, pairs(run)...)
			} else {
				all = append(all, stems(run, stopWords)...)
			}
		}
	}
	return all
}

func split(word []rune, before func(word []rune, i int) bool) (parts [][]rune) {
	start := 0
	for i := 1; i < len(word); i++ {
		if before(word, i) {
			parts, start = append(parts, word[start:i]), i
		}
	}
	return append(parts, word[start:])
}

func pairs(run []rune) (all []string) {
	for i := range max(len(run)-1, 1) {
		all = append(all, string(run[i:min(i+2, len(run))]))
	}
	return all
}

// startsPart finds the humps of "parseHTTPRequest" and "max_retries", and none in "URLs".
func startsPart(word []rune, i int) bool {
	lowerAt := func(i int) bool { return i < len(word) && unicode.IsLower(word[i]) }
	return word[i] == '_' || unicode.IsUpper(word[i]) && (!unicode.IsUpper(word[i-1]) || lowerAt(i+1) && lowerAt(i+2))
}

func stems(identifier []rune, stopWords bool) (all []string) {
	parts := split(identifier, startsPart)
	if len(parts) > 1 {
		parts = append(parts, identifier)
	}
	for _, part := range parts {
		if word := strings.ToLower(strings.ReplaceAll(string(part), "_", "")); word != "" && (stopWords || !english.IsStopWord(word)) {
			all = append(all, fmt.Sprintf("%.100s", english.Stem(word, false))) // an index takes only so much
		}
	}
	return all
}
