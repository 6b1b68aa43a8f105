//go:build unix && !linux

package process

import "os"

func executable() (string, error) { return os.Executable() }

// adoptOrphans does nothing: here a tree is as much as its process group.
func adoptOrphans() {}

func orphans() []int { return nil }
