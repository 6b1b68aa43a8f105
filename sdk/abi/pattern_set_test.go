package abi_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice/sluice/sdk/abi"
)

func TestPatternSetAgreesWithItsPatterns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := func(names ...string) string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = names[random.IntN(len(names))]
		}
		return strings.Join(parts, "/")
	}
	matches := 0
	for range 5000 {
		patterns := make([]string, random.IntN(4))
		for i := range patterns {
			patterns[i] = path("a", "B", "a.go", "*", "**", "*.go", "?", "[ab]", "[!a]", "[", "{a,c}", ".", "")
		}
		set := abi.NewPatternSet(patterns...)
		for range 10 {
			name := path("a", "b", "C", "a.go", "[ab]", "[", "{a,c}")
			want := abi.MatchAny(patterns, name)
			if got := set.Match(name); got != want {
				t.Fatalf("the set %q matches %q: %v, want %v", patterns, name, got, want)
			}
			if want {
				matches++
			}
		}
	}
	if matches < 5000 {
		t.Errorf("only %d paths matched", matches)
	}
}
