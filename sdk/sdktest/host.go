package sdktest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/sluice/sluice/sdk/abi"
)

// batchBytes is far less than Sluice's own, so that tests span batches.
const batchBytes = 4 << 10

// host serves one call from a case, as package abi describes.
type host struct {
	Case
	grants    []abi.Capability
	change    abi.Change
	patches   map[string]abi.Content
	revisions []abi.Revision
	versions  map[abi.FileVersion]string
	inputs    []abi.RawInput
}

func newHost(c Case, requested []abi.Capability) (*host, error) {
	h := &host{Case: c, grants: requested}
	if c.Grants != nil {
		h.grants = nil
		for _, grant := range c.Grants {
			h.grants = append(h.grants, abi.Capability(grant))
		}
	}
	h.State = map[string]string{}
	for key, value := range c.State {
		if !json.Valid([]byte(value)) {
			return nil, fmt.Errorf("the case's State[%q] is not JSON", key)
		}
		h.State[key] = value
	}
	h.revisions, h.versions = c.history()
	var err error
	h.change, h.patches, err = c.compare()
	return h, err
}

func refuse(code abi.ErrorCode, format string, args ...any) error {
	return &abi.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// answer stands in for the sluice_call import.
func (h *host) answer(message []byte) ([]byte, error) {
	var request abi.Request
	if err := json.Unmarshal(message, &request); err != nil {
		return nil, err
	}
	var result any
	allows, err := h.authorize(request.Method)
	if err == nil {
		result, err = h.serve(request, allows)
	}
	if refusal, ok := errors.AsType[*abi.Error](err); ok {
		return json.Marshal(abi.Reply{Error: refusal})
	}
	if err != nil {
		return nil, err
	}
	var raw []byte
	if batch, ok := result.(abi.Batch); ok && request.Raw {
		raw = []byte("\n")
		for i, file := range batch.Files {
			raw = append(raw, file.Text...)
			batch.Files[i].Text = ""
		}
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	reply, err := json.Marshal(abi.Reply{Result: encoded})
	return append(reply, raw...), err
}

// scope reports whether a grant covers a path.
type scope func(path string) bool

func (h *host) authorize(method abi.HostMethod) (scope, error) {
	needed := method.Capability()
	if slices.Contains(h.grants, needed) {
		return func(string) bool { return true }, nil
	}
	var patterns []string
	for _, grant := range h.grants {
		if whole, pattern := grant.Split(); whole == needed && (whole == abi.ChangeRead || whole == abi.RepoRead || whole == abi.HTTP) {
			patterns = append(patterns, pattern)
		}
	}
	if patterns == nil {
		return nil, refuse(abi.CodeDenied, "%s needs the capability %s, which is not granted", method, needed)
	}
	return abi.NewPatternSet(patterns...).Match, nil
}

func (h *host) serve(request abi.Request, allows scope) (any, error) {
	switch request.Method {
	case abi.HostChangeRead:
		return withParams(request, allows, h.readChange)
	case abi.HostChangeFiles:
		return abi.FileList{Files: slices.DeleteFunc(append([]abi.File{}, h.change.Files...), func(f abi.File) bool { return !allows(f.Path) })}, nil
	case abi.HostInputs:
		return withParams(request, allows, h.listInputs)
	case abi.HostHistory:
		return withParams(request, allows, h.readHistory)
	case abi.HostCommit:
		return withParams(request, allows, h.readCommit)
	case abi.HostRepoScan:
		return withParams(request, allows, h.scan)
	case abi.HostRepoRead:
		return withParams(request, allows, h.readFiles)
	case abi.HostRepoList:
		return withParams(request, allows, h.listFiles)
	case abi.HostTasksRead:
		return withParams(request, allows, h.readTasks)
	case abi.HostImpact:
		return h.Impact.OrMissing(), nil
	case abi.HostNotes:
		return abi.NoteList{Notes: append([]abi.Note{}, h.Notes...)}, nil
	case abi.HostStateGet:
		return withParams(request, allows, h.getState)
	case abi.HostStateSet:
		return withParams(request, allows, h.setState)
	case abi.HostHTTPFetch:
		return withParams(request, allows, h.fetch)
	}
	return nil, refuse(abi.CodeInvalid, "unknown host method %q", request.Method)
}

func withParams[P any](request abi.Request, allows scope, method func(P, scope) (any, error)) (any, error) {
	var params P
	if err := json.Unmarshal(request.Params, &params); err != nil {
		return nil, refuse(abi.CodeInvalid, "bad parameters for %s: %v", request.Method, err)
	}
	return method(params, allows)
}

func (h *host) readChange(p abi.ChangeReadParams, allows scope) (any, error) {
	change, all, err := h.change, h.patches, error(nil)
	if p.Commit != "" {
		if change, all, err = h.commit(p.Commit); err != nil {
			return nil, err
		}
	}
	named := make(map[string]bool, len(p.Paths))
	for _, path := range p.Paths {
		named[path] = true
	}
	var patches []abi.Content
	for _, file := range change.Files {
		if len(named) > 0 && !named[file.Path] {
			continue
		}
		// The new name decides, or a rename could carry an edit past a gate.
		if patch := all[file.Path]; patch.Text != "" && allows(file.Path) {
			patches, p.Offset = append(patches, piece(patch, p.Offset, p.Split)), 0
		}
	}
	return batch(patches, p.From), nil
}

func (h *host) readFiles(p abi.RepoReadParams, allows scope) (any, error) {
	files, err := h.side(p.Side)
	if err != nil {
		return nil, err
	}
	if p.Path != "" || len(p.Paths) == 0 {
		p.Paths = append(p.Paths, p.Path)
	}
	var contents []abi.Content
	for _, path := range p.Paths {
		text, exists := files[path]
		switch {
		case !fs.ValidPath(path) || path == ".":
			return nil, refuse(abi.CodeInvalid, `%q is not a path from the repository's root, such as "src/a.go"`, path)
		case !allows(path):
			return nil, refuse(abi.CodeDenied, "%q is outside the grant of %s", path, abi.RepoRead)
		case !exists && path == p.Path:
			return nil, refuse(abi.CodeNotFound, "no file %q", path)
		}
		contents = append(contents, abi.Content{Path: path, Size: len(text), Text: text, Missing: !exists})
	}
	return batch(contents, p.From), nil
}

// batch returns the contents that fit in one reply, which is at least one.
func batch(contents []abi.Content, from int) abi.Batch {
	size := 0
	for i := from; i < len(contents); i++ {
		if size += contents[i].Size; size > batchBytes && i > from {
			return abi.Batch{Files: contents[from:i], Next: i}
		}
	}
	return abi.Batch{Files: contents[from:]}
}

func (h *host) listFiles(p abi.RepoListParams, allows scope) (any, error) {
	files, err := h.side(p.Side)
	if err != nil {
		return nil, err
	}
	for _, pattern := range p.Patterns {
		if _, err := abi.ParsePattern(pattern); err != nil {
			return nil, refuse(abi.CodeInvalid, "%v", err)
		}
	}
	return abi.PathList{Paths: slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(path string) bool {
		return !allows(path) || len(p.Patterns) > 0 && !abi.MatchAny(p.Patterns, path)
	})}, nil
}

func (h *host) side(side abi.Side) (Files, error) {
	switch side {
	case abi.Base:
		return h.Before, nil
	case abi.Head, "":
		return h.After, nil
	}
	return nil, refuse(abi.CodeInvalid, "side %q is neither %q nor %q", side, abi.Base, abi.Head)
}

func (h *host) readTasks(p abi.TasksReadParams, _ scope) (any, error) {
	for _, id := range p.IDs {
		if !slices.ContainsFunc(h.Tasks, func(task abi.Task) bool { return task.ID == id }) {
			return nil, refuse(abi.CodeNotFound, "there is no task %q", id)
		}
	}
	return abi.TaskList{Tasks: slices.DeleteFunc(slices.Clone(h.Tasks), func(task abi.Task) bool {
		return len(p.IDs) > 0 && !slices.Contains(p.IDs, task.ID) ||
			p.Board != "" && p.Board != task.Board ||
			p.Status != "" && p.Status != task.Status
	})}, nil
}

func (h *host) getState(entry abi.StateEntry, _ scope) (any, error) {
	return abi.StateEntry{Key: entry.Key, Value: json.RawMessage(h.State[entry.Key])}, nil
}

func (h *host) setState(entry abi.StateEntry, _ scope) (any, error) {
	if value := string(entry.Value); value == "" || value == "null" {
		delete(h.State, entry.Key)
	} else {
		h.State[entry.Key] = value
	}
	return entry, nil
}
