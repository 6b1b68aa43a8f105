//go:build unix

package change

import (
	"time"

	"golang.org/x/sys/unix"
)

// changeTime returns when a file's content, mode or name last changed. Unlike
// the modification time, it is not kept by a copy and cannot be set.
func changeTime(file string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Lstat(file, &stat)
	return time.Unix(stat.Ctim.Unix()), err
}
