// Package lazy puts off the making of a package's variables until they are used. Every command,
// hook and helper is a new process, and would otherwise pay for all of them.
//
// It is not a public API; only sdk/... is.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern on first use. The pattern must be valid.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
