package plugin

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
)

// maxFileBytes bounds a module, which must also be readable from a commit.
const maxFileBytes = git.MaxBlobBytes

// Files is one state of a repository, from which policy and plugins are read.
type Files interface {
	// Read returns a file by its repository path, or an error that matches
	// [io/fs.ErrNotExist].
	Read(ctx context.Context, path string) ([]byte, error)
	// Name returns what messages call the file.
	Name(path string) string
}

// Worktree returns the files as they are on disk. It follows no symlink out of
// the worktree.
func Worktree(repo *git.Repo) Files { return worktree(repo.Root) }

// Folder returns the files of a folder that need not be a repository, as [Worktree] does.
func Folder(dir string) Files { return worktree(dir) }

type worktree string

func (w worktree) Name(path string) string { return path }

func (w worktree) Read(_ context.Context, path string) ([]byte, error) {
	file, err := os.OpenInRoot(string(w), filepath.FromSlash(path))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readBounded(file, path)
}

func readBounded(r io.Reader, name string) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, tooLarge(name)
	}
	return content, err
}

func tooLarge(name string) error {
	return fault.TooLarge.New("%s is larger than the limit of %d MiB", name, maxFileBytes>>20).
		WithHint("Check that it is the file you meant.")
}

// Commit returns the files of the commit with the given id.
func Commit(repo *git.Repo, id string) Files { return commit{repo, id} }

type commit struct {
	repo *git.Repo
	id   string
}

func (c commit) Name(path string) string { return c.id[:min(len(c.id), 12)] + ":" + path }

func (c commit) Read(ctx context.Context, path string) ([]byte, error) {
	return c.repo.ReadFile(ctx, c.id, path)
}

// moduleBlob returns the object id of a module, or "" if it is missing or has a staged rival.
func (c commit) moduleBlob(ctx context.Context, path string) string {
	blobs := c.repo.Blobs()
	defer blobs.Close()
	if rival, err := blobs.ID(ctx, c.id, path+stagedSuffix); err != nil || rival != "" {
		return ""
	}
	id, _ := blobs.ID(ctx, c.id, path) // Read will say what is wrong
	return id
}
