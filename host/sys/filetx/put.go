package filetx

import (
	"errors"
	"os"
	"path/filepath"
)

// before is called ahead of each file operation.
func (j Journal) before(operation string) error {
	if j.Intercept == nil {
		return nil
	}
	return j.Intercept(operation)
}

func (j Journal) do(operation string, run func() error) error {
	if err := j.before(operation); err != nil {
		return err
	}
	return run()
}

// put makes path hold n, atomically and durably. The node is built beside path,
// and so on its file system, under the name scratch, which a failure may leave.
// The last thing before the step that others can see is a call of ready.
func (j Journal) put(path string, n node, scratch string, ready func() error) error {
	dir, err := j.parent(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := j.build(dir, scratch, n); err != nil {
		return err
	}
	if err := ready(); err != nil {
		return err
	}
	if name := filepath.Base(path); n.Kind == absent {
		err = j.do("remove", func() error { return dir.Remove(name) })
	} else {
		err = j.do("rename", func() error { return dir.Rename(scratch, name) })
	}
	if err != nil {
		return err
	}
	return j.do("sync folder", func() error { return syncFolder(dir) })
}

func always() error { return nil }

// swap makes one change, unless its path no longer holds the old node: editors
// do not take the lock.
func (j Journal) swap(c change, scratch string) error {
	path := string(c.Path)
	return j.put(path, c.New, scratch, func() error {
		if now, err := j.look(path); err != nil || now.is(c.Old) {
			return err
		}
		return drifted(path)
	})
}

func (j Journal) build(dir *os.Root, name string, n node) error {
	switch n.Kind {
	case absent:
		return nil
	case link:
		return j.do("link", func() error { return dir.Symlink(string(n.Content), name) })
	case folder:
		if err := j.do("make folder", func() error { return dir.Mkdir(name, n.firstMode()) }); err != nil {
			return err
		}
		return j.setMode(dir, name, n)
	default:
		if err := j.before("create"); err != nil {
			return err
		}
		f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, n.firstMode())
		if err != nil {
			return err
		}
		err = j.do("write", func() error { _, err := f.Write(n.Content); return err })
		if err == nil {
			err = j.setMode(dir, name, n)
		}
		if err == nil {
			err = j.do("sync", f.Sync)
		}
		return errors.Join(err, f.Close())
	}
}

// firstMode shuts others out of a copy until it has the original's group.
func (n node) firstMode() os.FileMode {
	if n.Fresh {
		return n.Mode.Perm()
	}
	return 0o700
}

func (j Journal) setMode(dir *os.Root, name string, n node) error {
	if n.Fresh {
		return nil
	}
	// Only root may give a file away; others can at most keep its group.
	if n.Owner != nil && dir.Lchown(name, n.Owner.User, n.Owner.Group) != nil {
		_ = dir.Lchown(name, -1, n.Owner.Group)
	}
	return j.do("set mode", func() error { return dir.Chmod(name, n.Mode) })
}

// erase removes a file, a link or an empty folder, if it is there.
func (j Journal) erase(path string) error {
	// Looking first spares a read-only file system, which refuses even to remove nothing.
	if n, err := j.look(path); err != nil || n.Kind == absent {
		return err
	}
	return j.put(path, node{}, "", always)
}
