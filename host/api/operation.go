package api

import (
	"context"
	"slices"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/team/auth"
	"github.com/sluice/sluice/host/team/client"
)

// Operation is something that a client may ask of a server.
type Operation struct {
	Name string
	// Roles are those that may.
	Roles []auth.Role
	// Serve has decode fill in its request, and performs it for the host's caller.
	Serve func(ctx context.Context, h *host.Host, decode func(into any) error) (result any, _ error)
}

var operations []Operation

// Operations returns all that the agents' API has.
func Operations() []Operation { return slices.Clone(operations) }

// Who may ask for what.
var (
	anyone       = []auth.Role{auth.Read}
	implementers = []auth.Role{auth.Implement}
	reviewers    = []auth.Role{auth.Review}
	planners     = []auth.Role{auth.Plan}
	operators    = []auth.Role{auth.Operator}
	turns        = []auth.Role{auth.Turn}
	workers      = []auth.Role{auth.Implement, auth.Review, auth.Plan}
	writers      = []auth.Role{auth.Implement, auth.Review, auth.Plan, auth.Turn}
)

// none is the request or the result of an operation that has none.
type none = struct{}

// declare adds an operation, and returns the function that performs it at any desk.
func declare[In, Out any](name string, roles []auth.Role, perform func(context.Context, *host.Host, In) (Out, error)) func(context.Context, *Desk, In) (Out, error) {
	operations = append(operations, Operation{name, roles, func(ctx context.Context, h *host.Host, decode func(any) error) (any, error) {
		var in In
		if err := decode(&in); err != nil {
			return nil, err
		}
		return perform(ctx, h, in)
	}})
	return func(ctx context.Context, d *Desk, in In) (Out, error) {
		if !d.Remote() {
			return perform(ctx, d.Local, in)
		}
		session := d.Name()
		if d.Local.Caller().Operator { // on this side, that means only that no agent is calling
			session = ""
		}
		return client.Call[Out](ctx, d.Local.Link, name, session, in)
	}
}

func onlyError[Out any](_ Out, err error) error { return err }

var (
	_ = declare(host.GreetOperation, anyone, func(ctx context.Context, h *host.Host, _ none) (host.Greeting, error) { return h.Greet(ctx) })
	_ = declare(host.ModuleOperation, anyone, func(ctx context.Context, h *host.Host, in host.ModuleRequest) ([]byte, error) {
		return h.Module(ctx, in)
	})
)
