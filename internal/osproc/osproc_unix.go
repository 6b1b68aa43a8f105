//go:build unix

package osproc

import (
	"os"
	"runtime"
	"syscall"
)

// PeakMemory is the largest resident size of a process or any of its children.
func PeakMemory(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It is narrower on 32-bit systems.
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}

// Unprivileged returns what starts a process as another user than root, who is given a folder.
func Unprivileged(dir string) (*syscall.SysProcAttr, error) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil, nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, os.Chown(dir, nobody, nobody)
}
