package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// actMemory is how long an act's id is kept. Slack may repeat an event for a day.
	actMemory = 3 * 24 * time.Hour
	// actLife is how long an act is worth performing, and maxWaiting how many may wait.
	actLife, maxWaiting = time.Hour, 200
	// An account is ignored for ignoreTime after maxRefusals, each within that time of the one before.
	ignoreTime, maxRefusals = time.Hour, 5
	// While maxStrangers are on record, other unknown accounts get no response.
	maxStrangers = 200
)

// order is the detail of an act that waits: what it stands for, or else a delivery that has yet to be read.
type order struct {
	Act     abi.ChatAct        `json:"act,omitzero"`
	Command policy.ChatCommand `json:"command,omitzero"`
	Unread  *abi.Webhook       `json:"unread,omitempty"`
}

var errBusy = fault.RateLimited.New("%d acts from chat wait already", maxWaiting).WithHint("See that `sluice conduct` is running.")

// keep stores an order, unless its id is known.
func keep(tx *store.Tx, id string, o order) error {
	if waiting, err := tx.OpenChatActs(); err != nil {
		return err
	} else if len(waiting) >= maxWaiting {
		return errBusy
	}
	detail, err := json.Marshal(o)
	if err == nil {
		_, err = tx.AddChatAct(store.ChatAct{ID: id, Stage: store.ChatWaiting, Detail: string(detail)})
	}
	return err
}

// take admits acts in one transaction with also, which may be nil. Mere chatter is not even stored.
func (s *Service) take(ctx context.Context, u *setup, acts []abi.ChatAct, also func(*store.Tx) error) error {
	acts = slices.DeleteFunc(acts, func(act abi.ChatAct) bool {
		_, trigger := u.commandOf(act)
		return checkAct(act) != nil || isMessage(act) && trigger == nil
	})
	if len(acts) == 0 && also == nil {
		return nil
	}
	defer s.Asked.Ring()
	defer s.Urged.Ring()
	defer s.Replied.Ring()
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		if err := tx.ForgetChatActs(tx.Now().Add(-actMemory)); err != nil {
			return err
		}
		for _, act := range acts {
			if err := s.admit(tx, u, act); err != nil {
				return err
			}
		}
		if also == nil {
			return nil
		}
		return also(tx)
	})
}

func isMessage(act abi.ChatAct) bool {
	return act.Message != "" && act.Button == "" && act.Command == ""
}

// commandOf returns what an act asks for. Only an operator's message has a trigger.
func (u *setup) commandOf(act abi.ChatAct) (policy.ChatCommand, *policy.Trigger) {
	switch {
	case act.Button != "":
		return policy.ChatCommand{Verb: policy.VerbAnswer}, nil
	case !isMessage(act):
		return policy.ParseChatCommand(act.Command), nil
	case u.Operators[act.Account] != "":
		for _, t := range u.Triggers {
			if command, matches := t.Apply(act.Message); matches {
				return command, &t
			}
		}
	}
	return policy.ChatCommand{}, nil
}

// admit has an operator's act wait for the leader, and refuses any other. It meets each id once,
// whichever host it has come to.
func (s *Service) admit(tx *store.Tx, u *setup, act abi.ChatAct) error {
	if u.Operators[act.Account] == "" {
		return s.refuse(tx, act)
	}
	waiting, err := tx.OpenChatActs()
	if err != nil {
		return err
	}
	row := store.ChatAct{ID: act.ID, Stage: store.ChatDone}
	if fresh, err := tx.AddChatAct(row); err != nil || !fresh {
		return err
	}
	if len(waiting) >= maxWaiting {
		return s.reply(tx, act, explain(errBusy)...)
	}
	command, trigger := u.commandOf(act)
	if trigger != nil {
		if until, err := claimCooldown(tx, trigger); err != nil {
			return err
		} else if until != 0 {
			return s.reply(tx, act, fmt.Sprintf("That trigger rests until %s, so nothing was done. The command itself works: /sluice %s", until, command.Verb))
		}
	}
	detail, err := json.Marshal(order{Act: act, Command: command})
	if err != nil {
		return err
	}
	row.Stage, row.Detail = store.ChatWaiting, string(detail)
	if err := tx.SaveChatAct(row); err != nil {
		return err
	}
	if led, err := tx.Locked(run.ConductorLock); err != nil || led {
		return err
	}
	return s.reply(tx, act, "No conductor is running. This is done if `sluice conduct` starts within an hour.")
}

// claimCooldown starts a trigger's, or returns when the one that is running ends.
func claimCooldown(tx *store.Tx, t *policy.Trigger) (until store.Time, _ error) {
	err := tx.EditChatState(func(state *store.ChatState) error {
		key := plugin.Digest(fmt.Appendf(nil, "%q %q", t.Match, t.Command))
		maps.DeleteFunc(state.Resting, func(_ string, end store.Time) bool { return end <= tx.Now() })
		if state.Resting == nil {
			state.Resting = map[string]store.Time{}
		}
		if until = state.Resting[key]; until == 0 {
			state.Resting[key] = tx.Now().Add(t.Cooldown.Duration)
		}
		return nil
	})
	return until, err
}

// strangersOf returns those whose refusals still count.
func strangersOf(state store.ChatState, now store.Time) []store.ChatStranger {
	return slices.DeleteFunc(slices.Clone(state.Strangers), func(s store.ChatStranger) bool { return s.Until <= now })
}

// refuse tells a stranger so, and counts it. For one who is ignored it stores nothing.
func (s *Service) refuse(tx *store.Tx, act abi.ChatAct) error {
	state, err := tx.ChatState()
	all := strangersOf(state, tx.Now())
	i := slices.IndexFunc(all, func(s store.ChatStranger) bool { return s.Account == act.Account })
	if err != nil || i < 0 && len(all) >= maxStrangers || i >= 0 && all[i].Refusals >= maxRefusals {
		return err
	}
	if fresh, err := tx.AddChatAct(store.ChatAct{ID: act.ID, Stage: store.ChatDone}); err != nil || !fresh {
		return err
	}
	if i < 0 {
		i, all = len(all), append(all, store.ChatStranger{Account: act.Account})
	}
	stranger := &all[i]
	stranger.Name, stranger.Until = safetext.Excerpt(safetext.Line(act.Name), 80), tx.Now().Add(ignoreTime)
	lines := []string{fmt.Sprintf(`Only operators can do that. An operator can add your account, %s, to "operators" in the policy's "chat".`, act.Account)}
	if stranger.Refusals++; stranger.Refusals == maxRefusals {
		lines = append(lines, fmt.Sprintf("You have been refused %d times, and are ignored for an hour.", maxRefusals))
		if err := tx.AddEvent("chat.ignored", "", run.Conductor, stranger); err != nil {
			return err
		}
	}
	if err := tx.EditChatState(func(state *store.ChatState) error { state.Strangers = all; return nil }); err != nil {
		return err
	}
	act.Command = "" // a stranger's words are not kept
	return s.reply(tx, act, lines...)
}

// Pardon forgets an account's refusals, in an operator's name. That gives it no authority.
func Pardon(tx *store.Tx, account, by string) error {
	return tx.EditChatState(func(state *store.ChatState) error {
		all := strangersOf(*state, tx.Now())
		i := slices.IndexFunc(all, func(s store.ChatStranger) bool { return strings.EqualFold(s.Account, strings.TrimSpace(account)) })
		if i < 0 {
			return fault.NotFound.New("the account %.80q has not been refused lately", account).WithHint("`sluice chat status` lists the ids of those that are ignored.")
		}
		pardoned := all[i]
		state.Strangers = slices.Delete(all, i, i+1)
		return tx.AddEvent("chat.pardoned", "", by, pardoned)
	})
}
