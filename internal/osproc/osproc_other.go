//go:build !unix

package osproc

import (
	"os"
	"syscall"
)

// PeakMemory is zero where the system does not report it.
func PeakMemory(*os.ProcessState) int64 { return 0 }

// Unprivileged changes nothing where there is no root.
func Unprivileged(string) (*syscall.SysProcAttr, error) { return nil, nil }
