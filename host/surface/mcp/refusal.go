package mcp

import (
	"context"
	"errors"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/sys/fault"
)

// refuse adds a failure to whatever else a tool has to show.
func (r receipt) refuse(ctx context.Context, err error, inRun bool) receipt {
	r.Error = api.Explain(api.Diagnose(ctx, err))
	if _, keeps := errors.AsType[ownHint](err); inRun || keeps { // the ledger's own hints are for agents, and the advice names other tools
		if r.Error.Code == fault.Leased {
			r.Error.Hint = "Leave that file alone. If the task cannot be done without it, use `ask`."
		}
	} else if next := advice(r.Error.Code); next != "" {
		r.Error.Hint = next
	} else if r.Error.Code.Kind() == fault.KindFailed {
		r.Error.Hint = "Try once more. If it fails again, tell the user: " + r.Error.Hint
	}
	return r.saying("Refused: %s. %s", head(r.Error.Message, maxSummaryBytes/2), r.Error.Hint)
}

// ownHint is an error that is not about a task, so that the advice would not fit it.
type ownHint struct{ error }

func (e ownHint) Unwrap() error { return e.error }

// advice words the next step for a model with tools, where the host's own hint is
// for a person with flags and a token.
func advice(code fault.Code) string {
	switch code {
	case fault.NoRepository:
		return "Sluice is not in use in this folder. Carry on without these tools."
	case fault.NotInitialized:
		return "Carry on without these tools, or ask the user to run `sluice init`; they work as soon as it has run."
	case fault.NotFound:
		return "Check the name: `tasks` lists tasks and their boards, and `status` a task's leases."
	case fault.Exists:
		return "Choose another id, or change that task with `update`."
	case fault.Claimed, fault.NotReady:
		return "Call `claim` with no task_id to take a task that is free, or try again later."
	case fault.NothingReady:
		return "Call `tasks` to see what the others wait for. Then try again later, or tell the user."
	case fault.Leased:
		return "Leave that file alone, and undo any edit of yours to it. Work on other files, or `release` your task as blocked."
	case fault.BadToken, fault.ExpiredToken:
		return "Call `status` to see where the task stands. If it is ready, `claim` it; your files are as you left them."
	case fault.WrongStatus, fault.StaleRevision:
		return "Call `status` to see where the task stands now."
	case fault.EmptyChange:
		return "Make the change in that worktree. If the task needs none, call `submit` with allow_empty."
	case fault.GateRefused:
		return "Read gates and checks. If you hold the task, mend what they found and `submit` again; if you review it, give a FAIL."
	case fault.StaleReview:
		return "Call `diff` with no offset, read it, then `review`. If the worktree has changed since the submission, give a FAIL."
	case fault.OwnReview:
		return "Leave it to a session that has not worked on it, and tell the user that it awaits review."
	case fault.OperatorOnly:
		return "No tool does this. Ask the user."
	}
	return ""
}

// unidentified hides the code of a failure to tell who calls, for which the advice
// would be wrong: nothing that the model does can mend it.
func unidentified(err error) error {
	return fault.Failed.New("cannot tell who is calling: %s", err.Error()).WithHint("Run `sluice doctor`, and check the --agent of `sluice mcp serve`.")
}
