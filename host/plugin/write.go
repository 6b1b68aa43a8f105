package plugin

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/sluice/sluice/host/sys/git"
)

// CreateFile writes a file into a worktree, whole or not at all, unless it has
// one by that name.
func CreateFile(repo *git.Repo, name string, content []byte) error {
	root, err := os.OpenRoot(repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return replace(root, newFile{name, content})
}

type newFile struct {
	path    string
	content []byte
}

// replace puts a file in place whole, or changes nothing.
func replace(root *os.Root, f newFile) error {
	temporary := f.path + "." + rand.Text() + ".tmp"
	defer func() { _ = root.Remove(temporary) }() // gone already, unless something failed
	if err := writeSynced(root, temporary, f.content); err != nil {
		return err
	}
	if err := root.Rename(temporary, f.path); err != nil {
		return err
	}
	// This keeps renames in order through a power cut, on systems that allow it.
	if dir, err := root.Open(path.Dir(f.path)); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
	return nil
}

func writeSynced(root *os.Root, name string, content []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}
