package plugin

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/sluice/sluice/host/git"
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

// replace writes every file in full before it renames any into place, so that a
// full disk changes nothing.
func replace(root *os.Root, files ...newFile) error {
	suffix := "." + rand.Text() + ".tmp"
	defer func() {
		for _, f := range files {
			_ = root.Remove(f.path + suffix) // gone already, unless something failed
		}
	}()
	for _, f := range files {
		if err := writeSynced(root, f.path+suffix, f.content); err != nil {
			return err
		}
	}
	for _, f := range files {
		if err := root.Rename(f.path+suffix, f.path); err != nil {
			return err
		}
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
	return cmp.Or(err, file.Sync(), file.Close())
}
