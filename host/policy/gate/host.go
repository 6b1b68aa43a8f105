package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/host/plugin/hostapi"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// host serves one gate's requests.
type host struct {
	subject *Subject
	state   *state
	// position indexes the change's files by path, once a request names any.
	position map[string]int
	// versions are those that may be scanned: the change's, and then its history's.
	versions     map[abi.FileVersion]bool
	knowsHistory bool
	cursor       hostapi.Cursor
	fetches      int
	// commit is the difference that the one with commitID made, if a request has opened it.
	commit   *change.Reader
	commitID string
	// tooLarge is true if the latest request was refused for its size.
	tooLarge bool
}

// Serve answers the requests of one call to a plugin of another kind, as a gate's are answered. Call end after it.
func Serve(subject *Subject) (serve runtime.Host, end func()) {
	h := &host{subject: subject}
	return h.serve, h.close
}

// serve is a [runtime.Host].
func (h *host) serve(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
	result, err := h.dispatch(ctx, request, scope)
	switch {
	case errors.Is(err, fault.TooLarge):
		err = runtime.Refuse(abi.CodeTooLarge, "%v", err)
	case errors.Is(err, fault.NotFound):
		err = runtime.Refuse(abi.CodeNotFound, "%v", err)
	}
	refusal, refused := errors.AsType[*abi.Error](err)
	h.tooLarge = refused && refusal.Code == abi.CodeTooLarge
	return result, err
}

func (h *host) dispatch(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
	switch method, s := request.Method, h.subject; {
	case method == abi.HostChangeRead && s.Content != nil:
		return hostapi.Handle(ctx, request, scope, h.readChange)
	case method == abi.HostCommit && s.Content != nil:
		return hostapi.Handle(ctx, request, scope, h.readCommit)
	case method == abi.HostChangeFiles && s.Content != nil:
		return served(ctx, "files", slices.Clone(s.Input.Change.Files), scope), nil
	case method == abi.HostHistory:
		return hostapi.Handle(ctx, request, scope, h.readHistory)
	case method == abi.HostRepoScan && s.Content != nil:
		return hostapi.Handle(ctx, request, scope, h.scan)
	case method.Capability() == abi.RepoRead && s.Content != nil:
		return hostapi.Commits(s.Content)(ctx, request, scope)
	case method == abi.HostTasksRead && s.Tasks != nil:
		return hostapi.Handle(ctx, request, scope, h.readTasks)
	case method == abi.HostImpact:
		return hostapi.Handle(ctx, request, scope, h.readImpact)
	case method == abi.HostNotes:
		return hostapi.Handle(ctx, request, scope, h.readNotes)
	case method == abi.HostStateGet && s.State != nil:
		return hostapi.Handle(ctx, request, scope, h.state.get)
	case method == abi.HostStateSet && s.State != nil:
		return hostapi.Handle(ctx, request, scope, h.state.set)
	case method == abi.HostHTTPFetch:
		return hostapi.Handle(ctx, request, scope, h.fetch)
	}
	return nil, hostapi.Unavailable(request)
}

func (h *host) readTasks(ctx context.Context, params abi.TasksReadParams, _ runtime.Scope) (abi.TaskList, error) {
	tasks, err := h.subject.Tasks(ctx, params)
	list := abi.TaskList{Tasks: make([]abi.Task, len(tasks))}
	for i, task := range tasks {
		list.Tasks[i] = taskWithLists(task)
	}
	return list, err
}

func (h *host) readImpact(ctx context.Context, bounds abi.ImpactParams, _ runtime.Scope) (impact abi.Impact, err error) {
	const defaultLimit, maxLimit = 1000, 10_000
	if bounds.Limit = cmp.Or(bounds.Limit, defaultLimit); bounds.Depth < 0 || bounds.Limit < 0 || bounds.Limit > maxLimit {
		return impact, runtime.Refuse(abi.CodeInvalid, "the depth cannot be below zero, and the limit is from 1 to %d", maxLimit)
	}
	if h.subject.Evidence != nil {
		impact, err = h.subject.Evidence.Impact(ctx, h.subject.Input, bounds)
	}
	return impact.OrMissing(), err
}

func (h *host) readNotes(ctx context.Context, _ struct{}, _ runtime.Scope) (list abi.NoteList, err error) {
	if h.subject.Evidence != nil {
		list.Notes, err = h.subject.Evidence.Notes(ctx, h.subject.Input)
	}
	return abi.NoteList{Notes: orEmpty(list.Notes)}, err
}
