package secret

import (
	"strings"

	"github.com/sluice/sluice/sdk"
)

const (
	// armorReach is how many lines may pass without key material, as headers
	// such as "Proc-Type" and the blank line after them do.
	armorReach = 5
	// minMaterial is shorter than a line of any key, and longer than most names.
	minMaterial = 48
)

// armor follows PEM, OpenSSH and PGP blocks through a patch. A header alone is
// no secret, since code that parses keys has one. Material after it is, even
// if the header is unchanged, as when one key replaces another.
type armor struct {
	until    int // the last line on which material would belong to a key
	material int // the last line that had some
}

// addsKey reports whether the line is the first of a block to add key material.
func (a *armor) addsKey(line sdk.Line) bool {
	text := line.Text
	for {
		if line.Number <= a.until {
			inside, _, closed := strings.Cut(text, "-----")
			material := hasMaterial(inside)
			if material && line.Kind == sdk.LineAdded {
				a.until = 0
				return true
			}
			if material {
				a.material = line.Number
			}
			if closed {
				a.until = 0
			} else if material {
				a.until = line.Number + armorReach
			}
		}
		var opened bool
		if text, opened = afterHeader(text); !opened {
			return false
		}
		a.until = line.Number + armorReach
	}
}

// afterHeader returns what follows the first header of a private key.
func afterHeader(text string) (rest string, found bool) {
	// Any five dashes in a row have one at such a place, so most lines are passed over quickly.
	const dashes = 5
	start := dashes - 1
	for start < len(text) && text[start] != '-' {
		start += dashes
	}
	text = text[min(len(text), start-(dashes-1)):]
	for {
		if _, text, found = strings.Cut(text, "-----BEGIN "); !found {
			return "", false
		}
		if label, rest, _ := strings.Cut(text, "-----"); strings.Contains(label, "PRIVATE KEY") {
			return rest, true
		}
	}
}

func hasMaterial(text string) bool {
	for start, end := range base64.runs(text, minMaterial) {
		// Only the start is judged: a whole key on one line is long enough to
		// hold a placeholder's word by chance.
		if run := text[start : start+minMaterial]; digit.occursIn(text[start:end]) && upper.occursIn(run) && !isPlaceholder(run) {
			return true
		}
	}
	return false
}
