//go:build unix && !linux

package runtime

func preferHugePages([]byte) {}
