//go:build !linux

package runtime

import "os"

func mapData(*os.File, int) []byte { return nil }

// mapCode declines, since macOS runs only signed files, and Windows cannot replace a mapping.
func mapCode([]byte, *os.File, int) bool { return false }

func mapMemory([]byte, *os.File, int) bool { return false }

func keepOpen(*os.File) *os.File { return nil }
