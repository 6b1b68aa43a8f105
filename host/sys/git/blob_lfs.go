package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/host/sys/lazy"
)

// maxPointerBytes is the size past which Git LFS takes no file for a pointer.
const maxPointerBytes = 1024

// OpenPushed opens all that pushing a blob would send. That is the blob, after
// the Git LFS object that it points to, if this clone has one.
func (b *Blobs) OpenPushed(ctx context.Context, id string) (io.ReadCloser, error) {
	blob, size, err := b.Open(ctx, id)
	if err != nil || size > maxPointerBytes {
		return blob, err
	}
	defer blob.Close()
	pointer, err := io.ReadAll(blob)
	if err != nil {
		return nil, err
	}
	match := pointerLine().FindSubmatch(pointer)
	if match == nil {
		return io.NopCloser(bytes.NewReader(pointer)), nil
	}
	store, err := b.lfsStore(ctx)
	if err != nil {
		return nil, err
	}
	oid := string(match[1])
	object, err := os.Open(filepath.Join(store, "objects", oid[:2], oid[2:4], oid))
	if errors.Is(err, fs.ErrNotExist) {
		return io.NopCloser(bytes.NewReader(pointer)), nil
	} else if err != nil {
		return nil, err
	}
	both := io.MultiReader(object, bytes.NewReader(append([]byte("\n"), pointer...)))
	return readCloser{both, func() { _ = object.Close() }}, nil
}

var pointerLine = lazy.Regexp(`(?m)^oid sha256:([0-9a-f]{64})`)

// lfsStore returns the folder in which Git LFS keeps this clone's objects.
func (b *Blobs) lfsStore(ctx context.Context) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lfs == "" {
		store, err := b.repo.optional(ctx, "config", "--get", "lfs.storage")
		if err != nil {
			return "", err
		}
		if b.lfs = cmp.Or(store, "lfs"); !filepath.IsAbs(b.lfs) {
			b.lfs = filepath.Join(b.repo.CommonDir, b.lfs)
		}
	}
	return b.lfs, nil
}
