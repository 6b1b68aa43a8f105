//go:build unix

package filetx

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

func ownerOf(info fs.FileInfo) *owner {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	return &owner{int(stat.Uid), int(stat.Gid)}
}

// syncFolder makes a folder's entries durable, where the file system can.
func syncFolder(dir *os.Root) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
