//go:build unix

package runtime

import (
	"io/fs"
	"os"
	"syscall"
)

// reserve maps address space for a memory of up to limit bytes. Pages cost
// nothing until they are touched, growth never copies, and Go's collector has
// no part in it.
func reserve(limit int) ([]byte, error) {
	mapping, err := syscall.Mmap(-1, 0, limit, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	preferHugePages(mapping)
	return mapping[:0], err
}

func extend(memory []byte, by int) []byte { return memory[:len(memory)+by] }

func unreserve(memory []byte) {
	if memory != nil {
		_ = syscall.Munmap(memory[:cap(memory)]) // it fails only for what was never mapped
	}
}

// isPrivate reports whether only this user, or root, can write to a folder.
func isPrivate(folder fs.FileInfo) bool {
	owner := int(folder.Sys().(*syscall.Stat_t).Uid)
	return folder.Mode()&0o022 == 0 && (owner == os.Geteuid() || owner == 0)
}
