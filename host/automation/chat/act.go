package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Operator has the operations of the command line, for one operator. Each says what has happened, in lines.
type Operator interface {
	Status(ctx context.Context) ([]string, error)
	Pause(ctx context.Context, reason string) ([]string, error)
	Resume(ctx context.Context) ([]string, error)
	Tell(ctx context.Context, run, text string) ([]string, error)
	Start(ctx context.Context, goal string) ([]string, error)
	Answer(ctx context.Context, answer run.Answer) ([]string, error)
	Pardon(ctx context.Context, account string) ([]string, error)
}

var help = []string{
	"/sluice status: what has advanced, what runs and what needs you",
	"/sluice answer DECISION OPTION [REMARK]: answer a decision",
	"/sluice tell RUN TEXT: steer a run; in its thread, leave out RUN",
	"/sluice start GOAL: start a run",
	"/sluice pause [REASON]: hold back all unattended work",
	"/sluice resume: let it go on",
	"/sluice pardon ACCOUNT: stop ignoring an account",
}

// isSlow reports whether an order may have to wait for checks or for agents.
func (o order) isSlow() bool {
	return slices.Contains([]policy.Verb{policy.VerbTell, policy.VerbStart, policy.VerbAnswer}, o.Command.Verb)
}

// ActQuickly performs the acts that must not wait for a slow one, such as a pause, in their order.
// Only the leader may call it.
func (s *Service) ActQuickly(ctx context.Context) error { return s.act(ctx, false) }

// Act performs the other acts in their order, each after all that came before it. Only the leader may call it.
func (s *Service) Act(ctx context.Context) error { return s.act(ctx, true) }

func (s *Service) act(ctx context.Context, slow bool) error {
	return s.whileOn(ctx, func(*setup) error {
		for {
			var row store.ChatAct
			var o order
			var late bool
			u, err := store.Read(ctx, s.DB, func(tx *store.Tx) (_ *setup, err error) {
				if row, o, err = nextAct(tx, slow); err != nil {
					return nil, err
				}
				late = tx.Now() > row.ReceivedAt.Add(actLife)
				return s.setupIn(tx)
			})
			if err != nil || row.ID == "" {
				return err
			}
			if o.Unread != nil {
				err = s.readLate(ctx, u, row, *o.Unread, late)
			} else {
				err = s.performOnce(ctx, u, row, o, late)
			}
			if err != nil {
				return err
			}
		}
	})
}

// nextAct returns a zero row if there is none, or if it must wait.
func nextAct(tx *store.Tx, slow bool) (store.ChatAct, order, error) {
	rows, err := tx.OpenChatActs()
	for _, row := range rows {
		var o order
		if err := json.Unmarshal([]byte(row.Detail), &o); err != nil || o.isSlow() == slow {
			return row, o, err
		} else if slow {
			break
		}
	}
	return store.ChatAct{}, order{}, err
}

// readLate admits the act of a delivery that was answered before the plugin had read it.
func (s *Service) readLate(ctx context.Context, u *setup, row store.ChatAct, hook abi.Webhook, late bool) error {
	c, err := s.clientOf(ctx, u)
	if err != nil {
		return err
	}
	var acts []abi.ChatAct
	if delivery, err := c.read(ctx, hook); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		s.Log.Warn("ignored a delivery from chat that cannot be read", "error", err)
	} else if delivery.Act != nil && !late {
		acts = append(acts, *delivery.Act)
	}
	return s.take(ctx, u, acts, func(tx *store.Tx) error { return tx.SaveChatAct(store.ChatAct{ID: row.ID, Stage: store.ChatDone}) })
}

// performOnce marks an act as taken first. One that a kill has left so is not tried again, since it
// may have started a run: the person is told instead.
func (s *Service) performOnce(ctx context.Context, u *setup, row store.ChatAct, o order, late bool) error {
	var lines []string
	switch name := u.Operators[o.Act.Account]; {
	case row.Stage == store.ChatTaken:
		lines = []string{"The conductor stopped while it was doing this, so it may or may not be done. See /sluice status."}
	case late:
		lines = []string{"No conductor ran within an hour, so this was not done. Ask again if you still want it."}
	case name == "":
		lines = []string{"Your account is no longer an operator's, so this was not done."}
	default:
		row.Stage = store.ChatTaken
		if err := s.DB.Update(ctx, func(tx *store.Tx) error { return tx.SaveChatAct(row) }); err != nil {
			return err
		}
		// Those who read chat need not know how this machine is set up.
		ctx := fault.Concealing(ctx, func(err error) { s.Log.Warn("an act from chat has failed", "error", err) })
		var err error
		lines, err = s.perform(ctx, s.As(name), o)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			lines = explain(fault.Disclose(ctx, err))
		}
		s.Log.Info("acted for chat", "operator", name, "account", o.Act.Account, "command", safetext.Excerpt(string(o.Command.Verb), 20), "done", err == nil)
	}
	defer s.Asked.Ring() // one may have waited for this
	defer s.Replied.Ring()
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		return errors.Join(tx.SaveChatAct(store.ChatAct{ID: row.ID, Stage: store.ChatDone}), s.reply(tx, o.Act, lines...))
	})
}

func explain(e *fault.Error) []string {
	return []string{strings.TrimSpace("Sorry: " + strings.TrimSuffix(e.Message, ".") + ". " + e.Hint)}
}

func (s *Service) perform(ctx context.Context, as Operator, o order) (lines []string, err error) {
	usage := func(form string) error {
		return fault.Usage.New("that command is not complete").WithHint("Write: /sluice %s", form)
	}
	switch c := o.Command; c.Verb {
	case policy.VerbHelp:
		return help, nil
	case policy.VerbStatus:
		return as.Status(ctx)
	case policy.VerbPause:
		return as.Pause(ctx, c.Text)
	case policy.VerbResume:
		if c.Text != "" { // it could be taken for one run's
			return nil, fault.Usage.New("resume takes nothing, and lets all work go on").WithHint("For one run, use `sluice run resume RUN` or the console.")
		}
		return as.Resume(ctx)
	case policy.VerbStart:
		if c.Text == "" {
			return nil, usage("start GOAL")
		}
		return as.Start(ctx, c.Text)
	case policy.VerbPardon:
		if c.Text == "" {
			return nil, usage("pardon ACCOUNT")
		}
		return as.Pardon(ctx, c.Text)
	case policy.VerbTell:
		if c, err = store.Read(ctx, s.DB, o.addressed); err != nil || c.Text == "" {
			return nil, cmp.Or(err, usage("tell RUN TEXT"))
		}
		return as.Tell(ctx, c.Words[0], c.Text)
	case policy.VerbAnswer:
		answer, err := store.Read(ctx, s.DB, o.answer)
		if err != nil || answer.Decision == 0 || answer.Choice == "" {
			return nil, cmp.Or(err, usage("answer DECISION OPTION [REMARK], where DECISION is its number"))
		}
		return as.Answer(ctx, answer)
	}
	verb := string(o.Command.Verb)
	return nil, fault.Usage.New("there is no command %.40q%s", verb, jsonc.Suggest(verb, policy.Verbs())).WithHint("See /sluice help.")
}

// addressed returns a tell whose first word is a run: the one that it names, or else that of its thread.
func (o order) addressed(tx *store.Tx) (policy.ChatCommand, error) {
	c := o.Command
	first, err := tx.ChatPostOpening(o.Act.Thread)
	if err != nil || first.Run == "" {
		return c, err
	}
	if _, err := tx.Run(c.Words[0]); !errors.Is(err, store.ErrNotFound) {
		return c, err
	}
	c.Words[0], c.Text = first.Run, strings.TrimSpace(c.Words[0]+" "+c.Text)
	return c, nil
}

// answer returns that of a command or a button. A button names its post, and so can answer only what that showed.
func (o order) answer(tx *store.Tx) (run.Answer, error) {
	if o.Act.Button == "" {
		id, _ := strconv.ParseInt(strings.TrimPrefix(o.Command.Words[0], "#"), 10, 64) // anything else is no decision
		return run.Answer{Decision: id, Choice: o.Command.Words[1], Remark: o.Command.Text}, nil
	}
	key, choice, _ := strings.Cut(o.Act.Button, ":")
	p, err := tx.ChatPost(safetext.Line(key))
	if err == nil && (p.Decision == 0 || choice == "") {
		err = fault.NotFound.New("that button belongs to no decision that Sluice knows").WithHint("See the open ones with /sluice status.")
	}
	return run.Answer{Decision: p.Decision, Choice: choice}, err
}
