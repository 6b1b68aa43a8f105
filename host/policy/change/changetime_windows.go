package change

import (
	"os"
	"syscall"
	"time"
)

// changeTime returns when a file was last written or, since a copy keeps that
// time, created.
func changeTime(file string) (time.Time, error) {
	info, err := os.Lstat(file)
	if err != nil {
		return time.Time{}, err
	}
	times := info.Sys().(*syscall.Win32FileAttributeData)
	return time.Unix(0, max(times.LastWriteTime.Nanoseconds(), times.CreationTime.Nanoseconds())), nil
}
