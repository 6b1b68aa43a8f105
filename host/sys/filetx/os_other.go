//go:build !unix

package filetx

import (
	"io/fs"
	"os"
)

func ownerOf(fs.FileInfo) *owner { return nil }

// syncFolder does nothing: Windows cannot flush a folder that is open for reading.
func syncFolder(*os.Root) error { return nil }
