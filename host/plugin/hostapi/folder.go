package hostapi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// maxEntries bounds one walk.
const maxEntries = 200_000

// unreadableError says why a file that exists cannot be given to a plugin. It names
// no path, since a plugin is not told where the folder is.
type unreadableError string

func (e unreadableError) Error() string { return string(e) }

const errOutside unreadableError = "a symlink leads out of what the plugin may read"

// Folder serves repo.read, repo.list and repo.walk from the files beneath dir. It
// follows a symlink only to a place that is beneath dir and within the grant, and
// shows nothing named .git.
func Folder(dir string) runtime.Host {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		root = dir // every file will be missing or unreadable, and say so
	}
	f := folder(root)
	return func(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
		if request.Method == abi.HostRepoWalk {
			return Handle(ctx, request, scope, f.walk)
		}
		files := func(ctx context.Context, _ abi.Side) ([]string, error) { return f.files(ctx, scope) }
		return server{f.file, files}.serve(ctx, request, scope)
	}
}

// folder is a path with no symlinks in it.
type folder string

func (f folder) join(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// resolve returns the name without its symlinks, if that is still beneath f.
func (f folder) resolve(name string) (string, error) {
	if _, err := filepath.Localize(name); err != nil {
		return "", fs.ErrNotExist
	}
	target, err := filepath.EvalSymlinks(f.join(name))
	if err != nil {
		return "", classify(err)
	}
	relative, err := filepath.Rel(string(f), target)
	if err != nil || !filepath.IsLocal(relative) || abi.Match("**/.git", filepath.ToSlash(relative)) {
		return "", errOutside
	}
	return filepath.ToSlash(relative), nil
}

// stat describes what a name leads to, if that is in scope.
func (f folder) stat(name string, scope runtime.Scope) (target string, info fs.FileInfo, err error) {
	if target, err = f.resolve(name); err != nil {
		return "", nil, err
	}
	if target != name && !scope.Allows(target) {
		return "", nil, errOutside
	}
	info, err = os.Stat(f.join(target))
	return target, info, classify(err)
}

// classify makes a failure of the file system missing or unreadable.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return fs.ErrNotExist
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return unreadableError(err.Error())
}

func (f folder) file(_ context.Context, _ abi.Side, name string, scope runtime.Scope) ([]byte, error) {
	target, info, err := f.stat(name, scope)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return nil, unreadableError("it is not a regular file")
	case info.Size() > maxFileBytes:
		return nil, unreadableError(fmt.Sprintf("it is larger than the limit of %d MiB", maxFileBytes>>20))
	}
	content, err := os.ReadFile(f.join(target))
	return content, classify(err)
}

func (f folder) files(ctx context.Context, scope runtime.Scope) ([]string, error) {
	list, err := f.walk(ctx, abi.RepoWalkParams{Path: "."}, scope)
	var paths []string
	for _, entry := range list.Entries {
		if !entry.Folder {
			paths = append(paths, entry.Path)
		}
	}
	slices.Sort(paths)
	return paths, err
}

func (f folder) walk(ctx context.Context, params abi.RepoWalkParams, scope runtime.Scope) (abi.EntryList, error) {
	if !fs.ValidPath(params.Path) {
		return abi.EntryList{}, runtime.Refuse(abi.CodeInvalid, `%q is not a path from the project's folder, such as "docs" or "."`, params.Path)
	}
	w := walker{folder: f, scope: scope, skip: params.Skip, entries: []abi.Entry{}}
	parent, err := f.resolve(path.Dir(params.Path))
	var info fs.FileInfo
	if err == nil {
		info, err = os.Lstat(f.join(params.Path))
	}
	switch err = classify(err); {
	case err == nil:
		err = w.visit(ctx, params.Path, path.Join(parent, path.Base(params.Path)), info, true)
	case errors.Is(err, fs.ErrNotExist) || !scope.Allows(params.Path):
		err = nil
	default:
		w.entries, err = append(w.entries, abi.Entry{Path: params.Path, Error: err.Error()}), nil
	}
	return abi.EntryList{Entries: w.entries}, err
}

type walker struct {
	folder
	scope   runtime.Scope
	skip    []string
	entries []abi.Entry
}

// visit lists a name, which is really at target, and all beneath it.
func (w *walker) visit(ctx context.Context, name, target string, info fs.FileInfo, start bool) error {
	if info.Name() == ".git" {
		return nil
	}
	entry := abi.Entry{Path: name, Symlink: info.Mode()&fs.ModeSymlink != 0}
	listed := w.scope.Allows(name) && (target == name || w.scope.Allows(target))
	var children []fs.DirEntry
	var err error
	if entry.Symlink {
		target, info, err = w.stat(name, w.scope)
	}
	if err == nil {
		entry.Folder, entry.Modified = info.IsDir(), info.ModTime().Round(time.Millisecond).UnixMilli()
	}
	if entry.Folder && (start || !entry.Symlink) && !slices.Contains(w.skip, name) {
		children, err = os.ReadDir(w.join(target))
	}
	if err != nil {
		entry.Error = classify(err).Error()
	}
	if listed {
		w.entries = append(w.entries, entry)
	}
	if len(w.entries) > maxEntries {
		return runtime.Refuse(abi.CodeTooLarge, "there are more than %d files and folders to walk", maxEntries)
	}
	for _, child := range children {
		info, err := child.Info()
		if err != nil {
			continue // it has just been removed
		}
		if err := w.visit(ctx, path.Join(name, child.Name()), path.Join(target, child.Name()), info, false); err != nil {
			return err
		}
	}
	return ctx.Err()
}
