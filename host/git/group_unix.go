//go:build unix

package git

import "syscall"

// ownGroup spares a child the signals that are sent to our process group.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
