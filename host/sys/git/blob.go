package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/host/sys/fault"
)

// MaxBlobBytes is the size of the largest file that is read from a commit.
const MaxBlobBytes = 32 << 20

// ReadFile returns a file as it is in the commit rev. It fails as
// [Blobs.Read] does.
func (r *Repo) ReadFile(ctx context.Context, rev, path string) ([]byte, error) {
	blobs := r.Blobs()
	defer blobs.Close()
	content, _, err := blobs.Read(ctx, rev, path)
	return content, err
}

// Blobs reads many files through one git process, which starts at the first
// read. It is safe for concurrent use, and must be closed.
type Blobs struct {
	repo *Repo
	// shared is true while it is a session's, which alone may end it.
	shared atomic.Bool

	mu       sync.Mutex
	cmd      *exec.Cmd
	stop     context.CancelFunc
	requests io.Writer
	replies  *bufio.Reader
	stderr   bytes.Buffer
	lfs      string // the folder of Git LFS, once it is known
}

// Blobs returns a reader of this repository's files.
func (r *Repo) Blobs() *Blobs {
	if r.session != nil {
		return r.session.blobs
	}
	return &Blobs{repo: r}
}

// ID returns the object id of a file in the commit rev, or "" if there is none. It does not read the file.
func (b *Blobs) ID(ctx context.Context, rev, path string) (string, error) {
	object, _, err := b.loadFile(ctx, rev, path, -1)
	if object.kind != "blob" {
		return "", err
	}
	return object.id, nil
}

// Read returns the content and object id of a file in the commit rev. It fails
// with [fs.ErrNotExist] if there is no such commit or file, as for a folder or
// a submodule, and with [fault.TooLarge] past [MaxBlobBytes].
func (b *Blobs) Read(ctx context.Context, rev, path string) (content []byte, id string, err error) {
	object, content, err := b.loadFile(ctx, rev, path, MaxBlobBytes)
	switch {
	case err != nil:
		return nil, "", fmt.Errorf("read %q from git: %w", path, err)
	case object.kind != "blob":
		return nil, "", &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	case object.size > MaxBlobBytes:
		return nil, "", fault.TooLarge.New("%q has %d bytes, and at most %d can be read", path, object.size, MaxBlobBytes).
			WithHint("Keep files of this size out of git, or in Git LFS.")
	}
	return content, object.id, nil
}

// Open streams the blob with a full id, whatever its size.
func (b *Blobs) Open(ctx context.Context, id string) (_ io.ReadCloser, size int64, _ error) {
	const streamedFrom = 2 << 20 // a process of its own costs less than the wait for more
	object, content, err := b.load(ctx, id, streamedFrom)
	switch {
	case err != nil:
		return nil, 0, fmt.Errorf("read %s from git: %w", id, err)
	case object.kind != "blob":
		return nil, 0, fmt.Errorf("git has no blob %s", id)
	case object.size > streamedFrom:
		return stream(b.repo.reading(ctx, "cat-file", "blob", id)), object.size, nil
	}
	return io.NopCloser(bytes.NewReader(content)), object.size, nil
}

func (b *Blobs) loadFile(ctx context.Context, rev, path string, limit int64) (object, []byte, error) {
	if !fs.ValidPath(path) || path == "." || rev == "" || strings.ContainsRune(rev+path, 0) {
		return object{}, nil, nil
	}
	return b.load(ctx, rev+":"+path, limit)
}

// load is fetch with a process to ask, which ends if ctx does.
func (b *Blobs) load(ctx context.Context, name string, limit int64) (object, []byte, error) {
	if err := ctx.Err(); err != nil {
		return object{}, nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.start(ctx); err != nil {
		return object{}, nil, err
	}
	keep := context.AfterFunc(ctx, b.stop)
	found, content, err := b.fetch(name, limit)
	if !keep() || err != nil {
		b.end() // the next read starts afresh
		return object{}, nil, fmt.Errorf("%w %s", errors.Join(ctx.Err(), err), bytes.TrimSpace(b.stderr.Bytes()))
	}
	return found, content, nil
}

// Close ends the git process.
func (b *Blobs) Close() {
	if b.shared.Load() {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.end()
}

func (b *Blobs) start(ctx context.Context) error {
	if b.cmd != nil {
		return nil
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	cmd := b.repo.reading(ctx, "cat-file", "--batch-command", "-z")
	b.stderr.Reset()
	cmd.Stderr = &b.stderr
	requests, inErr := cmd.StdinPipe()
	replies, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return fmt.Errorf("start git cat-file: %w", err)
	}
	b.cmd, b.stop, b.requests, b.replies = cmd, stop, requests, bufio.NewReader(replies)
	return nil
}

func (b *Blobs) end() {
	if b.cmd != nil {
		b.stop()
		_ = b.cmd.Wait() // it only reads, and we have just killed it
		b.cmd = nil
	}
}

// object describes a git object. It is zero if there is none.
type object struct {
	id, kind string
	size     int64
}

// fetch describes an object and, if it is a blob within the limit, reads it.
func (b *Blobs) fetch(name string, limit int64) (object, []byte, error) {
	found, err := b.ask("info", name)
	if err != nil || found.kind != "blob" || found.size > limit {
		return found, nil, err
	}
	if found, err = b.ask("contents", found.id); err != nil {
		return found, nil, err
	}
	content := make([]byte, found.size+1) // and a line break
	_, err = io.ReadFull(b.replies, content)
	return found, content[:found.size], err
}

// ask sends one request and reads the header of its reply.
func (b *Blobs) ask(verb, name string) (object, error) {
	if _, err := io.WriteString(b.requests, verb+" "+name+"\x00"); err != nil {
		return object{}, err
	}
	line, err := b.replies.ReadString('\n')
	if err != nil {
		return object{}, err
	}
	// A colon is never part of a header: git is repeating a name that it could
	// not find, line breaks included.
	if strings.Contains(line, ":") {
		for range strings.Count(name, "\n") {
			if _, err := b.replies.ReadString('\n'); err != nil {
				return object{}, err
			}
		}
		return object{}, nil
	}
	var found object
	if _, err := fmt.Sscan(line, &found.id, &found.kind); err == nil && (found.kind == "submodule" || found.kind == "missing") {
		return found, nil
	}
	_, err = fmt.Sscan(line, &found.id, &found.kind, &found.size)
	return found, err
}
