package testfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryMarkerIsFoundAtEvenAndOddOffsets(t *testing.T) {
	for _, l := range languages {
		scanner := NewScanner("a" + l.extensions[0])
		for _, code := range slices.Concat(l.skips, l.focuses) {
			for indent := range 2 {
				marker, ok := scanner.Find(strings.Repeat(" ", indent) + code)
				assert.True(t, ok, code)
				assert.Equal(t, slices.Contains(l.focuses, code), marker.Focus, code)
			}
		}
	}
}
