package backup

import (
	"archive/zip"
	"compress/flate"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

const (
	formatName    = "sluice-backup"
	formatVersion = 1

	manifestName = "manifest.json"
	storeName    = "store.db"
	bundleName   = "changes.bundle"

	maxManifest = 1 << 20
)

type manifest struct {
	Format    string              `json:"format"`
	Version   int                 `json:"version"`
	CreatedAt time.Time           `json:"created_at"`
	Files     map[string]checksum `json:"files"`
}

type checksum struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// pack archives the store and the bundle that are in dir.
func pack(ctx context.Context, w io.Writer, dir string, now time.Time) error {
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	m := manifest{formatName, formatVersion, now, map[string]checksum{}}
	for _, name := range []string{storeName, bundleName} {
		entry, err := createEntry(archive, name, now)
		if err != nil {
			return err
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		m.Files[name], err = copySummed(ctx, entry, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	entry, err := createEntry(archive, manifestName, now)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(entry).Encode(m), archive.Close())
}

func createEntry(archive *zip.Writer, name string, now time.Time) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: now}
	header.SetMode(0o600)
	return archive.CreateHeader(header)
}

// copySummed copies until the end, or until ctx is done.
func copySummed(ctx context.Context, to io.Writer, from io.Reader) (checksum, error) {
	const stride = 4 << 20
	hash := sha256.New()
	var size int64
	for ctx.Err() == nil {
		n, err := io.CopyN(io.MultiWriter(to, hash), from, stride)
		size += n
		if errors.Is(err, io.EOF) {
			return checksum{size, hex.EncodeToString(hash.Sum(nil))}, nil
		}
		if err != nil {
			return checksum{}, err
		}
	}
	return checksum{}, ctx.Err()
}

// archive is an open backup, of a format that this Sluice knows.
type archive struct {
	*zip.ReadCloser
	manifest
	path string
}

func openArchive(path string) (*archive, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.NotFound.New("there is no file %s", path).WithHint("Name a file that `sluice backup` wrote.")
	case err == nil && !info.Mode().IsRegular():
		return nil, damaged(path, errors.New("it is not a regular file"))
	}
	reader, err := zip.OpenReader(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fault.Failed.New("%w", err).WithHint("A backup is private to the account that made it. Use that account, or change the file's owner.")
	}
	if err != nil {
		return nil, damaged(path, err)
	}
	a := &archive{ReadCloser: reader, path: path}
	if err := a.readManifest(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *archive) readManifest() error {
	entry, err := a.Open(manifestName)
	if err != nil {
		return damaged(a.path, err)
	}
	defer entry.Close()
	text, err := io.ReadAll(io.LimitReader(entry, maxManifest))
	if err == nil {
		err = json.Unmarshal(text, &a.manifest)
	}
	switch {
	// A later format may give the other fields new types, so this goes first.
	case a.Format == formatName && a.Version > formatVersion:
		return newer(a.path, "format", int64(a.Version), formatVersion)
	case err != nil:
		return damaged(a.path, fmt.Errorf("%s: %w", manifestName, err))
	case a.Format != formatName || a.Version != formatVersion:
		return damaged(a.path, fmt.Errorf("its format is %q, version %d", a.Format, a.Version))
	}
	return nil
}

// unpack writes the store and the bundle into dir, and verifies them. No name
// is taken from the archive.
func (a *archive) unpack(ctx context.Context, dir string) error {
	return errors.Join(a.extract(ctx, dir, storeName), a.extract(ctx, dir, bundleName))
}

func (a *archive) extract(ctx context.Context, dir, name string) error {
	entry, err := a.Open(name)
	if err != nil {
		return damaged(a.path, err)
	}
	defer entry.Close()
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	want := a.Files[name]
	got, err := copySummed(ctx, file, io.LimitReader(entry, want.Size+1))
	err = errors.Join(err, file.Close())
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk || ctx.Err() != nil {
		return err
	}
	if err != nil || got != want {
		return damaged(a.path, fmt.Errorf("%s does not match its checksum", name))
	}
	return nil
}

func damaged(path string, cause error) error {
	return fault.Invalid.New("%s is damaged, or is not a Sluice backup: %v", path, cause).
		WithHint("Nothing was changed. Use a complete, unaltered file that `sluice backup` wrote.")
}

func newer(path, what string, found, known int64) error {
	return fault.NewerSchema.New("the backup %s has %s version %d, and this Sluice knows only up to %d", path, what, found, known).
		WithHint("Upgrade Sluice. Nothing was changed.")
}
