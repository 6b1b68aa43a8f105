//go:build unix && !linux

package process

import (
	"context"
	"os"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/sys/lookpath"
)

func executable() (string, error) { return os.Executable() }

// adoptOrphans does nothing: here a tree is as much as its process group.
func adoptOrphans() {}

func orphans() []int { return nil }

// startTime returns "" unless the process lives.
func startTime(pid int) string {
	out, _ := lookpath.Command(context.Background(), "", []string{"LC_ALL=C", "TZ=UTC"}, "/bin/ps", "-o", "state=", "-o", "lstart=", "-p", strconv.Itoa(pid)).Output()
	state, started, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	if strings.HasPrefix(state, "Z") {
		return ""
	}
	return strings.TrimSpace(started)
}
