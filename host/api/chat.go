package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/automation/chat"
	"github.com/sluice/sluice/host/automation/delivery"
	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// ChatStatus says how chat stands.
var ChatStatus = noRequest(declare("chat/status", operators, func(ctx context.Context, h *host.Host, _ none) (chat.Condition, error) {
	if err := h.Env.Caller.RequireOperator("see how chat stands"); err != nil {
		return chat.Condition{}, err
	}
	return h.Overview.Chat(ctx)
}))

// ChatAccount names an account of the chat service.
type ChatAccount struct {
	Account string `json:"account"`
}

// ChatOutcome says what has happened.
type ChatOutcome struct {
	Message string `json:"message"`
}

// Pardon stops ignoring an account that chat has kept refusing.
var Pardon = declare("chat/pardon", operators, func(ctx context.Context, h *host.Host, in ChatAccount) (ChatOutcome, error) {
	if err := h.Env.Caller.RequireOperator("pardon an account"); err != nil {
		return ChatOutcome{}, err
	}
	err := h.DB.Update(ctx, func(tx *store.Tx) error { return chat.Pardon(tx, in.Account, h.Env.Caller.Name) })
	return ChatOutcome{fmt.Sprintf("The account %s is pardoned. It can act only once the policy maps it to an operator.", in.Account)}, err
})

// TestChat posts a message, with the token that this process has.
func (l Local) TestChat(ctx context.Context) (ChatOutcome, error) {
	if err := l.env.Caller.RequireOperator("post to chat"); err != nil {
		return ChatOutcome{}, err
	}
	posted, err := l.Chat(os.Getenv).Test(ctx, l.Name())
	return ChatOutcome{fmt.Sprintf("A message is posted in channel %s.", posted.Channel)}, err
}

// Chat returns the service of whichever chat the policy names. It reads and loads nothing.
func (l Local) Chat(getenv func(string) string) *chat.Service {
	h := l.host
	return chat.New(chat.Options{
		DB: h.DB, Loader: h.Loader, Log: l.env.Log, Getenv: getenv, Survey: h.Overview, Withhold: h.Memory.Withhold,
		As: func(name string) chat.Operator {
			return chatOperator{l.For(work.Caller{Name: name, Operator: true, Authenticated: true, Person: true})}
		},
	})
}

// chatOperator words the operations' results for chat.
type chatOperator struct{ local Local }

func (o chatOperator) Status(ctx context.Context) ([]string, error) {
	status, err := Status(ctx, o.local.Client)
	return status.Lines(), err
}

func (o chatOperator) Pause(ctx context.Context, reason string) ([]string, error) {
	paused, err := Pause(ctx, o.local.Client, PauseRequest{reason})
	lines := []string{"All work is paused. Let it go on with /sluice resume."}
	if paused.Already {
		lines[0] = "All work was already paused " + run.DescribePause(paused.Pause) + "."
	}
	for _, t := range paused.Unconfirmed {
		lines = append(lines, fmt.Sprintf("Attempt %s may still run: %s.", t.Attempt, t.Doubt))
	}
	return lines, err
}

func (o chatOperator) Resume(ctx context.Context) ([]string, error) {
	resumed, err := Resume(ctx, o.local.Client)
	lines := []string{"Work goes on."}
	if resumed.Already {
		lines[0] = "Work was not paused."
	}
	for _, r := range resumed.NotResumed {
		lines = append(lines, fmt.Sprintf("Run %s does not: %s. %s", r.Run, r.Message, r.Hint))
	}
	return lines, err
}

func (o chatOperator) Tell(ctx context.Context, id, text string) ([]string, error) {
	told, err := o.local.TellRun(ctx, id, "", text, true)
	return told.lines(told.Said), err
}

// Start starts a run as the conductor does its own: from the target's newest commit, whatever this clone
// has checked out, and on the workers if there are any.
func (o chatOperator) Start(ctx context.Context, goal string) ([]string, error) {
	h := o.local.host
	rules, rulesErr := h.Policies.Active(ctx)
	workers, workersErr := store.Read(ctx, h.DB, (*store.Tx).Workers)
	f, err := h.Factory(quiet)
	if err := cmp.Or(rulesErr, workersErr, err); err != nil {
		return nil, err
	}
	courier := delivery.Courier{Queue: h.Queue(), Rules: rules}
	if rules.Policy.Forge.Use != "" {
		pulls, err := o.local.Pulls(ctx)
		if err != nil {
			return nil, err
		}
		courier.Pulls = pulls.Service
	}
	request := factory.Request{Goal: goal, Detach: true, Pooled: len(workers) > 0, Footing: store.Footing{Target: rules.Target}}
	if request.Base, err = courier.Tip(ctx); err != nil {
		return nil, err
	} else if courier.Pulls != nil {
		request.Footing.Upstream = request.Base
	}
	r, err := f.Start(ctx, request)
	return []string{fmt.Sprintf("%s Its budget is %s.", o.local.whereabouts(r), r.Budget)}, err
}

func (o chatOperator) Answer(ctx context.Context, answer run.Answer) ([]string, error) {
	answered, err := o.local.Decide(ctx, answer, true)
	if errors.Is(err, fault.Invalid) {
		e := fault.From(err)
		err = e.WithHint("%s Here: /sluice answer %d OPTION REMARK", e.Hint, answer.Decision)
	}
	return answered.lines(answered.Message), err
}

func (o chatOperator) Pardon(ctx context.Context, account string) ([]string, error) {
	outcome, err := Pardon(ctx, o.local.Client, ChatAccount{account})
	return []string{outcome.Message}, err
}

func (s Sequel) lines(said string) []string {
	if s.NotResumed == nil {
		return []string{said}
	}
	return []string{said, fmt.Sprintf("It was not resumed: %s. %s", s.NotResumed.Message, s.NotResumed.Hint)}
}
