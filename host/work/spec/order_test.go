package spec

import (
	"testing"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

func TestCompareIDs_AgreesWithUnicodesCollation(t *testing.T) {
	order := collate.New(language.Und)
	alphabet := []rune(signs + "09aAbeEéÉzZяЯ中")
	for _, a := range alphabet {
		for _, b := range alphabet {
			for _, pair := range [][2]string{{string(a), string(b)}, {string(a) + "b", string(b) + "A"}, {string(a) + "e", string(b)}, {string(a) + "é", string(b) + "E"}} {
				if got, want := compareIDs(pair[0], pair[1]), order.CompareString(pair[0], pair[1]); got != want {
					t.Errorf("%q compare as %d, not %d", pair, got, want)
				}
			}
		}
	}
}
