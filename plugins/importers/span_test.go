package main

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSpanBefore_AgreesWithIndexAny(t *testing.T) {
	const alphabet = "\"\\\n#]\v\x00\x80\xa2\xffabcdefghijklmnop"
	random := rand.New(rand.NewPCG(1, 0)) //nolint:gosec // It must repeat.
	for range 5000 {
		sample := make([]byte, random.IntN(30))
		for i := range sample {
			sample[i] = alphabet[random.IntN(len(alphabet))]
		}
		s := string(sample)
		require.Equal(t, strings.IndexAny(s+`"`, "\"\\\n"), spanBefore(s, '"', '\\', '\n'), "%q", s)
	}
}
