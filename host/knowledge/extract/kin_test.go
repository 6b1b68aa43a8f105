package extract

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClaim(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{"The cache uses a lock.", "cache uses lock", "equal"},
		{"The cache uses a lock", "The cache doesn’t use a lock", "opposed"},
		{"Open has a timeout", "Open has no timeout", "opposed"},
		{"Open has a timeout", "Open does not have a timeout", "opposed"},
		{"Tests always pass offline", "Tests never pass offline", "opposed"},
		{"It can run twice", "It cannot run twice", "opposed"},
		{"It retries reads, not writes", "It retries not reads, writes", ""},
		{"It needs n < 5", "It needs n > 5", ""},
		{"It needs Go 1.22", "It needs Go 1.2.2", ""},
		{"It returns -1", "It returns 1", ""},
		{"It speaks HTTP", "It speaks HTTPS", ""},
		{"A calls B and then C", "A calls C and then B", ""},
	} {
		a, b := claimOf(c.a), claimOf(c.b)
		assert.Equal(t, []bool{c.want == "equal", c.want == "opposed"}, []bool{a.equals(b), a.denies(b)}, "%q and %q", c.a, c.b)
	}
}
