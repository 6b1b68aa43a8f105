//go:build !unix

package runtime

import "io/fs"

// Without mmap, linear memory is an ordinary slice.

func reserve(int) ([]byte, error) { return []byte{}, nil }

func extend(memory []byte, by int) []byte { return append(memory, make([]byte, by)...) }

func unreserve([]byte) {}

// isPrivate relies on the access list of the user's profile: Windows has no
// modes to check.
func isPrivate(fs.FileInfo) bool { return true }
