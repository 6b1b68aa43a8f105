package spec

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// signs are in the order that Unicode's collation gives them, before digits and letters.
const signs = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"

// sortKey orders ids as the openspec tool does with localeCompare: by their letters, then by
// accents, and then with lower case first. A letter that is no accented form of another, such
// as ø, goes by its code point, since the tables that know better weigh 1.4 MB.
func sortKey(id string) string {
	var letters, accents, cases []rune
	for _, r := range norm.NFD.String(id) {
		if unicode.Is(unicode.Mn, r) {
			accents = append(accents, r)
			continue
		}
		letter, size := cmp.Or(rune(strings.IndexRune(signs, r)+1), unicode.ToLower(r)), 'a'
		if unicode.IsUpper(r) {
			size = 'b'
		}
		letters, accents, cases = append(letters, letter), append(accents, ' '), append(cases, size)
	}
	return string(letters) + "\x00" + string(accents) + "\x00" + string(cases)
}

func compareIDs(a, b string) int { return strings.Compare(sortKey(a), sortKey(b)) }
