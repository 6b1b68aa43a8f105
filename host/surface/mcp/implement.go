package mcp

import (
	"context"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

type claimArguments struct {
	Task  string   `json:"task_id,omitempty" jsonschema:"omit to take the best ready task"`
	Board string   `json:"board_id,omitempty"`
	Paths []string `json:"paths,omitempty" jsonschema:"to lease instead of the task's allowed_files"`
}

func (c call) claim(ctx context.Context, in claimArguments) (receipt, error) {
	holding, warnings, err := c.manager.Claim(ctx, work.ClaimRequest{Ref: work.Ref{ID: in.Task}, Board: in.Board, Owner: c.caller, Paths: in.Paths})
	if err != nil {
		return receipt{}, err
	}
	r := describeHolding(holding)
	r = r.saying("You have claimed task %s. Edit the leased files, `lease` any other first, then `submit`.", holding.ID)
	if r.Briefing, err = api.Brief(ctx, c.client, api.OnTask{Task: holding.ID, Paths: in.Paths}); err != nil { // the claim stands
		warnings = append(warnings, "cannot recall notes: "+err.Error())
	} else if r.Notes != nil || r.HandOvers != nil {
		r.Summary += " " + notesAreData
	}
	r.Warnings = warnings
	return r, nil
}

type leaseArguments struct {
	named
	pathsArguments
}

func (c call) lease(ctx context.Context, in leaseArguments) (receipt, error) {
	holding, err := c.manager.Lease(ctx, c.caller, in.Task, in.Paths)
	if err != nil {
		return receipt{}, err
	}
	return describeHolding(holding).saying("Leased for task %s. You may edit them.", in.Task), nil
}

// parting are the arguments of a tool after which another agent may take the task.
type parting struct {
	named
	HandOver string `json:"handover,omitempty" jsonschema:"for the next agent on it"`
}

type releaseArguments struct {
	parting
	Paths   []string `json:"paths,omitempty" jsonschema:"give up only these leases, and keep the claim"`
	Blocked bool     `json:"blocked,omitempty" jsonschema:"nobody can do the task as things stand"`
	Reason  string   `json:"reason,omitempty"`
}

func (c call) release(ctx context.Context, in releaseArguments) (receipt, error) {
	switch {
	case len(in.Paths) > 0 && (in.Blocked || in.Reason != "" || in.HandOver != ""):
		return receipt{}, fault.Usage.New("blocked, reason and handover are for giving up the whole task").WithHint("Give either paths or those.")
	case len(in.Paths) > 0:
		holding, err := c.manager.Unlease(ctx, c.caller, in.Task, in.Paths)
		if err != nil {
			return receipt{}, err
		}
		return describeHolding(holding).saying("Released those paths. You still hold task %s.", in.Task), nil
	}
	if err := c.handOver(ctx, in.parting); err != nil {
		return receipt{}, err
	}
	to := work.Ready
	if in.Blocked {
		to = work.Blocked
	}
	return describeTask(c.manager.Yield(ctx, c.caller, in.Task, to, in.Reason))
}

type submitArguments struct {
	parting
	AllowEmpty bool `json:"allow_empty,omitempty" jsonschema:"the task needs no change"`
}

func (c call) submit(ctx context.Context, in submitArguments) (receipt, error) {
	if err := c.handOver(ctx, in.parting); err != nil {
		return receipt{}, err
	}
	result, err := c.manager.Submit(ctx, c.caller, in.Task, in.AllowEmpty)
	return describeResult(in.Task, result), err
}

// handOver leaves it to the tool to refuse a caller who does not hold the task.
func (c call) handOver(ctx context.Context, in parting) error {
	if !c.manager.Holds(c.caller, in.Task) {
		return nil
	}
	if err := api.HandOver(ctx, c.client, api.OnTask{Task: in.Task, Text: in.HandOver}); err != nil {
		return ownHint{err}
	}
	return nil
}
