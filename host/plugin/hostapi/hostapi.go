// Package hostapi serves files to plugins of every kind, within their grants: from
// the commits of a change, or from a folder on disk.
//
// It is not a public API; only sdk/... is.
package hostapi

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// The limits of reading.
const (
	batchBytes   = 4 << 20 // a batch ends with the file that reaches this
	maxFileBytes = 32 << 20
	maxPatterns  = 1000
)

// Sides is the files before and after a change. A missing one is [fs.ErrNotExist].
type Sides interface {
	Read(ctx context.Context, side abi.Side, path string) (content []byte, id string, err error)
	List(ctx context.Context, side abi.Side) ([]string, error)
}

// Commits serves repo.read and repo.list from the two sides of a change.
func Commits(sides Sides) runtime.Host {
	file := func(ctx context.Context, side abi.Side, path string, _ runtime.Scope) ([]byte, error) {
		content, id, err := sides.Read(ctx, side, path)
		if err == nil {
			runtime.Served(ctx, "file "+id+path, int64(len(content)))
		}
		return content, err
	}
	return server{file, sides.List}.serve
}

// server answers repo.read and repo.list from any source of files.
type server struct {
	file  func(context.Context, abi.Side, string, runtime.Scope) ([]byte, error)
	files func(context.Context, abi.Side) ([]string, error)
}

func (s server) serve(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
	switch request.Method {
	case abi.HostRepoRead:
		return Handle(ctx, request, scope, s.read)
	case abi.HostRepoList:
		return Handle(ctx, request, scope, s.list)
	default:
		return nil, Unavailable(request)
	}
}

// Unavailable refuses a request that is granted, but that a host cannot serve.
func Unavailable(request abi.Request) error {
	return runtime.Refuse(abi.CodeUnavailable, "%s is not available here", request.Method)
}

// Handle decodes a request's parameters for the method that answers it.
func Handle[P, R any](ctx context.Context, request abi.Request, scope runtime.Scope, method func(context.Context, P, runtime.Scope) (R, error)) (any, error) {
	params, err := runtime.Params[P](request)
	if err != nil {
		return nil, err
	}
	return method(ctx, params, scope)
}

func (s server) read(ctx context.Context, params abi.RepoReadParams, scope runtime.Scope) (abi.Batch, error) {
	side, err := checkSide(params.Side)
	if err != nil {
		return abi.Batch{}, err
	}
	paths, single := params.Paths, params.Path != ""
	if single == (len(paths) > 0) {
		return abi.Batch{}, runtime.Refuse(abi.CodeInvalid, `%s takes either "path" or "paths"`, abi.HostRepoRead)
	}
	if single {
		paths = []string{params.Path}
	}
	return Fill(ctx, paths, params.From, func(path string) (*abi.Content, error) {
		text, err := s.file(ctx, side, path, scope)
		why, unreadable := errors.AsType[unreadableError](err)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && single:
			return nil, runtime.Refuse(abi.CodeNotFound, "there is no file %q at %s", path, side)
		case missing:
			return &abi.Content{Path: path, Missing: true}, nil
		case unreadable && single:
			return nil, runtime.Refuse(abi.CodeUnavailable, "%q cannot be read: %v", path, why)
		case unreadable:
			return &abi.Content{Path: path, Error: why.Error()}, nil
		case err != nil:
			return nil, err
		}
		return Content(path, text)
	})
}

// Fill reads items, starting at an index, until the batch is full. An item that
// reads as nil is passed over.
func Fill[T any](ctx context.Context, items []T, from int, read func(T) (*abi.Content, error)) (abi.Batch, error) {
	if err := CheckFrom(from, len(items)); err != nil {
		return abi.Batch{}, err
	}
	batch, size := abi.Batch{Files: []abi.Content{}}, 0
	for i := from; i < len(items); i++ {
		if size >= batchBytes {
			batch.Next = i
			break
		}
		file, err := read(items[i])
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return abi.Batch{}, err
		}
		if file != nil {
			batch.Files = append(batch.Files, *file)
			size += len(file.Path) + file.Size
		}
	}
	return batch, nil
}

// CheckFrom refuses a starting point outside a list.
func CheckFrom(from, length int) error {
	if from < 0 || from > length {
		return runtime.Refuse(abi.CodeInvalid, `"from" is %d, which is not the "next" of an earlier reply`, from)
	}
	return nil
}

// Content makes one part of a batch, unless it is too large.
func Content(path string, text []byte) (*abi.Content, error) {
	if len(text) > maxFileBytes {
		return nil, runtime.Refuse(abi.CodeTooLarge, "%q has %d bytes, past the limit of %d MiB", path, len(text), maxFileBytes>>20)
	}
	return &abi.Content{Path: path, Size: len(text), Text: string(text)}, nil
}

func (s server) list(ctx context.Context, params abi.RepoListParams, scope runtime.Scope) (abi.PathList, error) {
	side, err := checkSide(params.Side)
	if err != nil {
		return abi.PathList{}, err
	}
	if len(params.Patterns) > maxPatterns {
		return abi.PathList{}, runtime.Refuse(abi.CodeTooLarge, "%s takes at most %d patterns", abi.HostRepoList, maxPatterns)
	}
	var patterns abi.PatternSet
	for _, text := range params.Patterns {
		pattern, err := abi.ParsePattern(text)
		if err != nil {
			return abi.PathList{}, runtime.Refuse(abi.CodeInvalid, "%v", err)
		}
		patterns.Add(pattern)
	}
	all, err := s.files(ctx, side)
	if err != nil {
		return abi.PathList{}, err
	}
	list := abi.PathList{Paths: []string{}}
	for _, path := range all {
		if err := ctx.Err(); err != nil {
			return abi.PathList{}, err
		}
		selected := len(params.Patterns) == 0 || patterns.Match(path)
		if selected && scope.Allows(path) {
			list.Paths = append(list.Paths, path)
		}
	}
	return list, nil
}

func checkSide(side abi.Side) (abi.Side, error) {
	if side = cmp.Or(side, abi.Head); side != abi.Head && side != abi.Base {
		return "", runtime.Refuse(abi.CodeInvalid, `"side" is %q, not base or head`, side)
	}
	return side, nil
}
