package mcp

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

// brief is what a planner writes of a task. It has no status: only the gates make
// a task done. A field that is nil was not given.
type brief struct {
	named
	Title        *string  `json:"title,omitempty"`
	Objective    *string  `json:"objective,omitempty"`
	Acceptance   *string  `json:"acceptance,omitempty"`
	Files        []string `json:"allowed_files,omitempty" jsonschema:"files, folders or globs"`
	Dependencies []string `json:"dependencies,omitempty" jsonschema:"task ids"`
	Verify       *string  `json:"verify,omitempty" jsonschema:"a shell command that must pass"`
	Labels       []string `json:"labels,omitempty"`
	Priority     *int     `json:"priority,omitempty" jsonschema:"highest first"`
}

func (b brief) writeTo(spec *work.Spec) {
	spec.ID = b.Task
	set(&spec.Title, b.Title)
	set(&spec.Objective, b.Objective)
	set(&spec.Acceptance, b.Acceptance)
	set(&spec.Verify, b.Verify)
	set(&spec.Priority, b.Priority)
	setList(&spec.Files, b.Files)
	setList(&spec.Dependencies, b.Dependencies)
	setList(&spec.Labels, b.Labels)
}

func set[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

func setList(field *[]string, given []string) {
	if given != nil {
		*field = given
	}
}

type createArguments struct {
	Tasks    []brief `json:"tasks" jsonschema:"each needs a title"`
	Board    string  `json:"board_id,omitempty"`
	Replaces string  `json:"replaces,omitempty" jsonschema:"a task to split into these"`
}

func (c call) create(ctx context.Context, in createArguments) (r receipt, err error) {
	if len(in.Tasks) == 0 {
		return r, fault.Usage.New("no task to create").WithHint("Give each in tasks, with a task_id and a title.")
	}
	drafts := make([]work.Draft, len(in.Tasks))
	for i, task := range in.Tasks {
		task.writeTo(&drafts[i].Spec)
		drafts[i].Board, drafts[i].Place = in.Board, fmt.Sprintf("tasks[%d]", i)
	}
	if in.Replaces != "" {
		_, err = c.manager.Decompose(ctx, c.caller, in.Replaces, drafts)
	} else {
		_, err = api.Import(ctx, c.client, drafts)
	}
	if err != nil {
		return r, err
	}
	r.Created = each(in.Tasks, func(task brief) string { return task.Task })
	return r.saying("Created. Each task can be claimed once its dependencies are done."), nil
}

func (c call) update(ctx context.Context, in brief) (receipt, error) {
	return describeTask(api.Edit(ctx, c.client, work.Ref{ID: in.Task}, in.writeTo))
}

type cancelArguments struct {
	named
	Reason string `json:"reason,omitempty"`
}

func (c call) cancel(ctx context.Context, in cancelArguments) (receipt, error) {
	return describeTask(api.Cancel(ctx, c.client, api.Subject{Ref: work.Ref{ID: in.Task}, Reason: in.Reason}))
}

func (c call) retry(ctx context.Context, in named) (receipt, error) {
	return describeTask(api.Retry(ctx, c.client, work.Ref{ID: in.Task}))
}
