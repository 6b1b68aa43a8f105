// Package guard answers the hooks of coding agents, which ask before each edit.
//
// It is not a public API; only sdk/... is.
package guard

import (
	"context"
	"errors"
	"io"

	"github.com/sluice/sluice/host/agent"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// Answer is how a hook's process ends. The zero value allows.
type Answer = abi.HookAnswer

// Request is one run of a hook.
type Request struct {
	// Agent names the adapter.
	Agent   string
	Payload io.Reader
	// Token is that of a claim made outside the agent's MCP server, if any.
	Token work.Token
	// Strict denies edits to unleased files, whatever the policy says.
	Strict bool
	// Announce also tells the agent's MCP server who is calling.
	Announce bool
}

// Leases are a store's, or a server's. The methods are those of [work.Service].
type Leases interface {
	AnyHeld(ctx context.Context) (bool, error)
	GuardFiles(ctx context.Context, editor work.Editor, files []string, strict bool) error
}

// Service guards the worktrees of one repository.
type Service struct {
	// Dir is the hook's working folder.
	Dir    string
	Repo   *git.Repo
	Work   Leases
	Agents agent.Service
}

// Answer judges a hook's payload. An error is a failure of the guard, and not a
// denial. It loads no Wasm if there is nothing to guard or announce, or to allow a usual edit.
func (s Service) Answer(ctx context.Context, request Request) (Answer, error) {
	applied, err := s.Agents.Policies.Active(ctx)
	if err != nil {
		return Answer{}, err
	}
	request.Strict = request.Strict || applied.Policy.Guard.Strict
	if !request.Strict && !request.Announce {
		if held, err := s.Work.AnyHeld(ctx); err != nil || !held {
			return Answer{}, err
		}
	}
	payload, err := readPayload(request.Payload)
	if err != nil {
		return Answer{}, err
	}
	adapter, err := s.Agents.Adapter(ctx, request.Agent)
	if err != nil {
		return Answer{}, err
	}
	read := adapter.Edit
	if request.Announce {
		read = adapter.Hook
	}
	use, err := read(ctx, payload)
	if err != nil {
		return Answer{}, err
	}
	if request.Announce {
		if err := s.Agents.Announce(ctx, request.Agent, use); err != nil {
			return Answer{}, err
		}
	}
	if err = s.judge(ctx, request, use); errors.Is(err, fault.Guarded) {
		denial := fault.From(err)
		return adapter.Deny(ctx, "Edit denied by Sluice: "+denial.Message+". "+denial.Hint+" Do not write the file by other means.")
	}
	return Answer{}, err
}

func (s Service) judge(ctx context.Context, request Request, use abi.ToolUse) error {
	files, err := s.files(ctx, use)
	if err != nil || len(files) == 0 {
		return err
	}
	owner, err := s.Agents.Owner(ctx, request.Agent, use)
	if err != nil {
		return err
	}
	return s.Work.GuardFiles(ctx, work.Editor{Owner: owner, Token: request.Token, Verified: true}, files, request.Strict)
}
