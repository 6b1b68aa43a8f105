package gate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// The limits of reading.
const (
	batchBytes   = 4 << 20 // a batch ends with the file that reaches this
	maxFileBytes = 32 << 20
	maxPatterns  = 1000
)

// host serves one gate's requests.
type host struct {
	subject *Subject
	state   *state
	// position indexes the change's files by path, once a request names any.
	position map[string]int
	fetches  int
}

// serve is a [runtime.Host].
func (h *host) serve(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
	result, err := h.dispatch(ctx, request, scope)
	switch {
	case errors.Is(err, fault.TooLarge):
		return nil, runtime.Refuse(abi.CodeTooLarge, "%v", err)
	case errors.Is(err, fault.NotFound):
		return nil, runtime.Refuse(abi.CodeNotFound, "%v", err)
	}
	return result, err
}

func (h *host) dispatch(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
	switch method, s := request.Method, h.subject; {
	case method == abi.HostChangeRead && s.Content != nil:
		return handle(ctx, request, scope, h.readChange)
	case method == abi.HostRepoRead && s.Content != nil:
		return handle(ctx, request, scope, h.readRepo)
	case method == abi.HostRepoList && s.Content != nil:
		return handle(ctx, request, scope, h.listRepo)
	case method == abi.HostTasksRead && s.Tasks != nil:
		return handle(ctx, request, scope, h.readTasks)
	case method == abi.HostStateGet && s.State != nil:
		return handle(ctx, request, scope, h.state.get)
	case method == abi.HostStateSet && s.State != nil:
		return handle(ctx, request, scope, h.state.set)
	case method == abi.HostHTTPFetch:
		return handle(ctx, request, scope, h.fetch)
	}
	return nil, runtime.Refuse(abi.CodeUnavailable, "%s is not available here", request.Method)
}

func handle[P, R any](ctx context.Context, request abi.Request, scope runtime.Scope, method func(context.Context, P, runtime.Scope) (R, error)) (any, error) {
	params, err := runtime.Params[P](request)
	if err != nil {
		return nil, err
	}
	return method(ctx, params, scope)
}

func (h *host) readChange(ctx context.Context, params abi.ChangeReadParams, scope runtime.Scope) (abi.Batch, error) {
	return fill(ctx, h.changedFiles(params.Paths), params.From, func(file abi.File) (*abi.Content, error) {
		// The new name decides, or a rename could carry an edit past a gate.
		if file.Binary || !scope.Allows(file.Path) {
			return nil, nil
		}
		patch, err := h.subject.Content.Patch(ctx, file.Path)
		if err != nil || len(patch) == 0 {
			return nil, err
		}
		return content(file.Path, patch)
	})
}

// changedFiles returns those of the change's files that are named, or all if
// none is, in the change's order.
func (h *host) changedFiles(paths []string) []abi.File {
	all := h.subject.Input.Change.Files
	if len(paths) == 0 {
		return all
	}
	if h.position == nil {
		h.position = make(map[string]int, len(all))
		for i, file := range all {
			h.position[file.Path] = i
		}
	}
	var positions []int
	for _, path := range paths {
		if i, changed := h.position[path]; changed {
			positions = append(positions, i)
		}
	}
	slices.Sort(positions)
	var files []abi.File
	for _, i := range slices.Compact(positions) {
		files = append(files, all[i])
	}
	return files
}

func (h *host) readRepo(ctx context.Context, params abi.RepoReadParams, _ runtime.Scope) (abi.Batch, error) {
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
	return fill(ctx, paths, params.From, func(path string) (*abi.Content, error) {
		text, _, err := h.subject.Content.Read(ctx, side, path)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && single:
			return nil, runtime.Refuse(abi.CodeNotFound, "there is no file %q at %s", path, side)
		case missing:
			return &abi.Content{Path: path, Missing: true}, nil
		case err != nil:
			return nil, err
		}
		return content(path, text)
	})
}

// fill reads items, starting at an index, until the batch is full. An item that
// reads as nil is passed over.
func fill[T any](ctx context.Context, items []T, from int, read func(T) (*abi.Content, error)) (abi.Batch, error) {
	if from < 0 || from > len(items) {
		return abi.Batch{}, runtime.Refuse(abi.CodeInvalid, `"from" is %d, which is not the "next" of an earlier reply`, from)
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

func content(path string, text []byte) (*abi.Content, error) {
	if len(text) > maxFileBytes {
		return nil, runtime.Refuse(abi.CodeTooLarge, "%q has %d bytes, past the limit of %d MiB", path, len(text), maxFileBytes>>20)
	}
	return &abi.Content{Path: path, Size: len(text), Text: string(text)}, nil
}

func (h *host) listRepo(ctx context.Context, params abi.RepoListParams, scope runtime.Scope) (abi.PathList, error) {
	side, err := checkSide(params.Side)
	if err != nil {
		return abi.PathList{}, err
	}
	if len(params.Patterns) > maxPatterns {
		return abi.PathList{}, runtime.Refuse(abi.CodeTooLarge, "%s takes at most %d patterns", abi.HostRepoList, maxPatterns)
	}
	patterns := make([]abi.Pattern, len(params.Patterns))
	for i, text := range params.Patterns {
		if patterns[i], err = abi.ParsePattern(text); err != nil {
			return abi.PathList{}, runtime.Refuse(abi.CodeInvalid, "%v", err)
		}
	}
	all, err := h.subject.Content.List(ctx, side)
	if err != nil {
		return abi.PathList{}, err
	}
	list := abi.PathList{Paths: []string{}}
	for _, path := range all {
		if err := ctx.Err(); err != nil {
			return abi.PathList{}, err
		}
		selected := len(patterns) == 0 || slices.ContainsFunc(patterns, func(p abi.Pattern) bool { return p.Match(path) })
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

func (h *host) readTasks(ctx context.Context, params abi.TasksReadParams, _ runtime.Scope) (abi.TaskList, error) {
	tasks, err := h.subject.Tasks(ctx, params)
	list := abi.TaskList{Tasks: make([]abi.Task, len(tasks))}
	for i, task := range tasks {
		list.Tasks[i] = taskWithLists(task)
	}
	return list, err
}
