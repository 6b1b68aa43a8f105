package abi

import (
	"strings"
	"unicode"
)

// IDFrom spells a name as the host does in the id of a task or a board: with a
// hyphen for what an id cannot hold, and none in front.
func IDFrom(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !strings.ContainsRune("._-:/+@", r)
	})
	return strings.TrimLeft(strings.Join(words, "-"), "-")
}
