package filetx

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/sluice/sluice/host/sys/fault"
)

// Limits, well above any configuration or specification. A plan is held in memory.
const (
	maxBytes = 512 << 20
	maxPaths = 100_000
	maxLinks = 40
)

type kind string

const (
	absent kind = ""
	file   kind = "file"
	folder kind = "folder"
	link   kind = "link"
)

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// node is what one path holds. A folder's entries are nodes of their own.
type node struct {
	Kind    kind        `json:"kind,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Fresh   bool        `json:"fresh,omitempty"` // the umask has yet to narrow Mode
	Owner   *owner      `json:"owner,omitempty"`
	Digest  string      `json:"sha256,omitempty"`
	Content []byte      `json:"content,omitempty"` // of a link, its target
}

type owner struct {
	User  int `json:"user"`
	Group int `json:"group"`
}

func (n node) with(content []byte) node {
	sum := sha256.Sum256(content)
	n.Content, n.Digest = content, hex.EncodeToString(sum[:])
	return n
}

// is tells whether n, as found on disk, is the node that was expected.
func (n node) is(want node) bool {
	return n.Kind == want.Kind && n.Digest == want.Digest && (n.Kind != file || want.Fresh || n.Mode == want.Mode)
}

// change turns one path from one node into another. Every transaction is a list
// of these, so reversing one is swapping its sides.
type change struct {
	Path exactPath `json:"path"`
	Old  node      `json:"old"`
	New  node      `json:"new"`
}

// exactPath survives JSON even if it is not UTF-8.
type exactPath string

func (p exactPath) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

func (p *exactPath) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(string(text))
	*p = exactPath(path)
	return err
}

// missing tells whether err means that a path leads to nothing.
func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// parent opens the folder that holds path. The system keeps it within j.Root,
// whatever links have appeared since the plan.
func (j Journal) parent(path string) (*os.Root, error) {
	// The trailing dot makes a file in a folder's place fail as ENOTDIR.
	dir := filepath.Dir(path) + string(filepath.Separator) + "."
	if j.Root == "" {
		return os.OpenRoot(dir)
	}
	root, err := os.OpenRoot(j.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenRoot(dir)
}

// look returns what is at path, without following a link there.
func (j Journal) look(path string) (node, error) {
	if err := j.before("look"); err != nil {
		return node{}, err
	}
	n, err := j.read(path)
	if missing(err) {
		return node{}, nil
	}
	return n, err
}

func (j Journal) read(path string) (node, error) {
	// Unlike parent, these need no right to list the folders on the way.
	lstat, readlink, open := os.Lstat, os.Readlink, os.Open
	if j.Root != "" {
		root, err := os.OpenRoot(j.Root)
		if err != nil {
			return node{}, err
		}
		defer root.Close()
		lstat, readlink, open = root.Lstat, root.Readlink, root.Open
	}
	info, err := lstat(path)
	if err != nil {
		return node{}, err
	}
	n := node{Mode: info.Mode() & modeBits, Owner: ownerOf(info)}
	switch {
	case info.IsDir():
		n.Kind = folder
		return n, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := readlink(path)
		return node{Kind: link}.with([]byte(target)), err
	case !info.Mode().IsRegular():
		return n, fault.Invalid.New("%s is not a file, a folder or a link", path).WithHint("Move it away, and run the command again.")
	case info.Size() > maxBytes:
		return n, tooLarge(path)
	}
	f, err := open(path)
	if err != nil {
		return n, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	n.Kind = file
	return n.with(content), err
}

// list returns the sorted names in a folder, and none if it is missing.
func (j Journal) list(path string) ([]string, error) {
	dir, err := j.parent(filepath.Join(path, "entry"))
	if missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := fs.ReadDir(dir.FS(), ".")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func tooLarge(path string) error {
	return fault.TooLarge.New("with %s, the change covers more than %d MiB or %d paths", path, maxBytes>>20, maxPaths).
		WithHint("Move large files out of the way, and run the command again.")
}
