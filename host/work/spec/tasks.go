package spec

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// ImportRequest asks for a change's tasks on a board.
type ImportRequest struct {
	Change string
	// Board defaults to that of the last import, or else to the change's name.
	Board string
	// Replan is as in [work.Service.Sync].
	Replan bool
}

// Import makes a board of a change's tasks, or brings it up to date. Their ids
// start with the change's name and a slash. A refusal becomes a [fault.Error].
func (p *Project) Import(ctx context.Context, boards *work.Service, request ImportRequest) (work.Synced, error) {
	listed, err := ask[abi.TasksResult](ctx, p, abi.MethodTasks, abi.TasksInput{Change: request.Change})
	if err != nil {
		return work.Synced{}, asFault(err)
	}
	plan := p.planOf(request.Change, listed.Tasks)
	plan.Board = request.Board
	synced, err := boards.Sync(ctx, plan, request.Replan)
	for _, issue := range listed.Issues {
		synced.Warnings = append(synced.Warnings, fmt.Sprintf("%s:%d: %s", issue.Path, issue.Line, issue.Message))
	}
	return synced, err
}

// Ticked is the result of [Project.Tick].
type Ticked struct {
	// Tasks holds the ids that the board knows them by.
	Tasks    []string `json:"ticked"`
	Files    []string `json:"files"`
	Warnings []string `json:"warnings,omitempty"`
}

// Tick marks in a change's files the tasks that are done on the board. A dry run
// writes nothing. A refusal becomes a [fault.Error].
func (p *Project) Tick(ctx context.Context, boards *work.Service, change string, dryRun bool) (result Ticked, err error) {
	_, err = p.transact(ctx, dryRun, func(tx *filetx.Plan) (err error) {
		result, err = p.stageTicks(ctx, tx, boards, change)
		return err
	})
	return result, asFault(err)
}

func (p *Project) stageTicks(ctx context.Context, tx *filetx.Plan, boards *work.Service, change string) (Ticked, error) {
	listed, err := propose[abi.TasksResult](ctx, p, tx, abi.MethodTasks, abi.TasksInput{Change: change})
	if err != nil {
		return Ticked{}, err
	}
	plan := p.planOf(change, listed.Tasks)
	tasks, err := boards.Follow(ctx, plan)
	if errors.Is(err, fault.NotFound) {
		err = fault.NotFound.New("change %s has not been imported", change).WithHint("Run `sluice openspec import %s` first.", shellquote.Join(change))
	}
	if err != nil {
		return Ticked{}, err
	}
	result := Ticked{Tasks: []string{}, Files: []string{}, Warnings: []string{}}
	input, onBoard := abi.TickInput{Change: change}, map[string]string{}
	for i, step := range plan.Steps {
		switch id := listed.Tasks[i].ID; {
		case step.Status == work.Done:
		case tasks[i].Status == work.Done:
			input.Done, onBoard[id] = append(input.Done, id), tasks[i].ID
		case tasks[i].ID == "":
			result.Warnings = append(result.Warnings, step.Place+" is new or reworded since the last import, so it is passed over; import the change again")
		}
	}
	if len(input.Done) == 0 {
		return result, nil
	}
	answer, err := propose[abi.TickResult](ctx, p, tx, abi.MethodTick, input)
	if err != nil {
		return Ticked{}, err
	}
	for _, id := range answer.Ticked {
		result.Tasks = append(result.Tasks, onBoard[id])
	}
	for _, write := range answer.Writes {
		result.Files = append(result.Files, write.Path)
	}
	return result, p.stage(tx, edits{writes: answer.Writes})
}

// planOf takes a task's labels for its group, and an id that starts with a digit
// for its number.
func (p *Project) planOf(change string, tasks []abi.Draft) work.Plan {
	plan := work.Plan{Source: p.source(change), DefaultBoard: abi.IDFrom(change)}
	qualify := func(id string) string { return plan.DefaultBoard + "/" + id }
	for _, task := range tasks {
		step := work.Step{Group: strings.Join(task.Labels, " "), Draft: work.Draft{
			Place: fmt.Sprintf("line %d of the tasks of %s", task.Line, change),
			Spec: work.Spec{
				ID: qualify(task.ID), Title: task.Title, Objective: task.Objective, Acceptance: task.Acceptance,
				Files: task.AllowedFiles, Labels: task.Labels, Priority: task.Priority,
			},
			Status: work.Status(task.Status), Note: task.Reason,
		}}
		if strings.IndexAny(task.ID, "0123456789") == 0 {
			step.Number = task.ID
		}
		for _, id := range task.Dependencies {
			step.Dependencies = append(step.Dependencies, qualify(id))
		}
		plan.Steps = append(plan.Steps, step)
	}
	return plan
}

// source names a change alike in every worktree of a repository.
func (p *Project) source(change string) string {
	folder, err := filepath.Rel(Nearest(p.Root, ".git"), p.Root)
	if err != nil { // the project is in no repository
		folder = p.Root
	}
	return p.main.Name + " change " + path.Join(filepath.ToSlash(folder), change)
}

// asFault gives a validator's refusal one of Sluice's own codes.
func asFault(err error) error {
	refusal, refused := errors.AsType[*abi.Refusal](err)
	if !refused {
		return err
	}
	code := fault.Invalid
	if refusal.Code == abi.RefusalUnknownItem || refusal.Code == abi.RefusalNoRoot {
		code = fault.NotFound
	}
	return code.New("%s", refusal.Message).WithHint("%s", refusal.Fix)
}
