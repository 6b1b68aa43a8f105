package extract

import (
	"strings"
	"unicode"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/store"
)

const (
	maxDistress = 1000
	// A line repeats a note of distress if it has so many of its words in a row. A shorter note must
	// be there whole, and one of fewer than leastWords must be the whole line.
	phraseWords, leastWords = 6, 3
)

// noteCalls are the calls of tools that may have written a note. One that is no distress is known already.
var noteCalls = lazy.Regexp(`(?i)distress|add_note|\bnote\s+add\b`)

// phrases are the runs of words by which distress is known, wherever an agent repeats it.
type phrases struct{ runs, lines map[string]bool }

func readDistress(tx *store.Tx) (*phrases, error) {
	texts, err := tx.DistressTexts(maxDistress)
	p := &phrases{map[string]bool{}, map[string]bool{}}
	for _, text := range texts {
		for line := range strings.Lines(text) {
			p.lines[strings.Join(plainWords(line), " ")] = true
		}
		all := plainWords(text)
		for i, n := 0, min(len(all), phraseWords); n >= leastWords && i+n <= len(all); i++ {
			p.runs[strings.Join(all[i:i+n], " ")] = true
		}
	}
	delete(p.lines, "")
	return p, err
}

func (p *phrases) occurIn(line string) bool {
	if len(p.lines) == 0 {
		return false
	}
	all := plainWords(unescape(line))
	for i := range all {
		for n := leastWords; n <= phraseWords && i+n <= len(all); n++ {
			if p.runs[strings.Join(all[i:i+n], " ")] {
				return true
			}
		}
	}
	return p.lines[strings.Join(all, " ")]
}

// plainWords returns a text's words in small letters. Each letter of a script without spaces is one.
func plainWords(text string) (all []string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !isWordy(r) }) {
		if strings.ContainsFunc(word, func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) }) {
			all = append(all, strings.Split(word, "")...)
		} else {
			all = append(all, word)
		}
	}
	return all
}

func isWordy(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }
