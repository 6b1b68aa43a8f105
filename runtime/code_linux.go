package runtime

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapData maps the start of a file for reading, or returns nil. [unreserve] unmaps it.
func mapData(file *os.File, size int) []byte {
	content, _ := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_PRIVATE|syscall.MAP_POPULATE)
	return content
}

// mapCode replaces a whole mapping with part of a file, and reports whether it could. A
// file system that is mounted noexec refuses, and leaves the mapping as it was.
func mapCode(pages []byte, file *os.File, offset int) bool {
	_, err := unix.MmapPtr(int(file.Fd()), int64(offset), unsafe.Pointer(unsafe.SliceData(pages)), uintptr(len(pages)),
		unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_FIXED|unix.MAP_POPULATE)
	return err == nil
}

// mapMemory lays part of a file over some pages, and reports whether it could. What is written
// there stays in those pages. A guest touches little of its data, so this beats a copy.
func mapMemory(pages []byte, file *os.File, offset int) bool {
	_, err := unix.MmapPtr(int(file.Fd()), int64(offset), unsafe.Pointer(unsafe.SliceData(pages)), uintptr(len(pages)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED)
	return err == nil
}

// keepOpen returns another handle of a file for [mapMemory], or nil.
func keepOpen(file *os.File) *os.File {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), file.Name())
}
