package process

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// executable names this program even after its file is replaced or deleted.
func executable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes us, not init, the parent of any descendant that loses its
// own, whatever session it has moved to. Where the kernel refuses, the process
// group is all that can be reached.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// orphans lists our children. Not every kernel has /proc/PID/task/TID/children.
func orphans() []int {
	self := strconv.Itoa(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if fields := stat(pid); len(fields) > parentField && fields[parentField] == self {
			pids = append(pids, pid)
		}
	}
	return pids
}

// The places of some fields in what [stat] returns.
const stateField, parentField, startField = 0, 1, 19

// stat returns the fields of a process that follow its name, which may hold anything.
func stat(pid int) []string {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return strings.Fields(string(line[bytes.LastIndexByte(line, ')')+1:]))
}

// startTime returns "" unless the process lives. The kernel counts from its boot.
func startTime(pid int) string {
	fields := stat(pid)
	if len(fields) <= startField || fields[stateField] == "Z" {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(boot)) + " " + fields[startField]
}
