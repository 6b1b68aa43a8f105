// Package soak lets a test be quick under `make test`, and thorough under `make soak`.
//
// It is not a public API; only sdk/... is.
package soak

import "os"

// On is true under `make soak`.
var On = os.Getenv("SLUICE_SOAK") != ""

// Rounds returns how many seeds or trials a test plays.
func Rounds[N ~int | ~uint64](quick, thorough N) N {
	if On {
		return thorough
	}
	return quick
}
