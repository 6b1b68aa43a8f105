//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMemory is the largest resident size of a process or any of its children.
func peakMemory(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It is narrower on 32-bit systems.
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
