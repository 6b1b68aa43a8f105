package process

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

func executable() (string, error) { return os.Executable() }

// detached keeps a keeper out of reach of our console's Ctrl-C.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
}

// carryOut need not record the child, whose job object ends with the keeper.
func carryOut(order Order, streams [3]*os.File, _ func(pid int)) Result {
	result, err := Run(context.Background(), Command{
		Argv: order.Argv, Dir: order.Dir, Env: order.Env, Timeout: order.Timeout, Stdin: streams[0], Stdout: streams[1], Stderr: streams[2],
	})
	if err != nil {
		fmt.Fprintln(streams[2], err)
		result.ExitCode = -1
	}
	return result
}

func terminate(pid int) error {
	keeper, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return keeper.Kill()
}

func killGroup(pid int) error { return terminate(pid) }

// startTime returns "" unless the process lives.
func startTime(pid int) string {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return ""
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	var created, exited, kernel, user windows.Filetime
	state, _ := windows.WaitForSingleObject(handle, 0)
	if state == windows.WAIT_OBJECT_0 || windows.GetProcessTimes(handle, &created, &exited, &kernel, &user) != nil {
		return ""
	}
	return strconv.FormatInt(created.Nanoseconds(), 10)
}
