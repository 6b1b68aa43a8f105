package chat

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	maxDeliveryBytes = 1 << 20
	// markInterval is how often a place in a quiet channel is noted as current.
	markInterval = 10 * time.Minute
)

var errSlow = fault.Unavailable.New("the chat plugin is still loading").WithHint("Try again in a moment.")

// Hooked says why this process can take no delivery, if it cannot, and otherwise has the plugin ready
// for the first. It reports false if the policy expects none.
func (s *Service) Hooked(ctx context.Context) (expected bool, _ error) {
	err := s.whileOn(ctx, func(u *setup) error {
		if expected = u.SecretEnv != ""; !expected {
			return nil
		}
		c, err := s.clientOf(ctx, u)
		if err == nil {
			_, err = ask(ctx, c, abi.DescribeChat, struct{}{})
		}
		if err != nil {
			return err
		}
		return c.checkSecret(u.SecretEnv)
	})
	return expected, err
}

// KeepWarm keeps the plugin loaded, so that a delivery never waits for that.
func (s *Service) KeepWarm(ctx context.Context) error {
	return s.whileOn(ctx, func(u *setup) error {
		c, err := s.clientOf(ctx, u)
		if err == nil && c.secret != "" {
			_, err = ask(ctx, c, abi.DescribeChat, struct{}{})
		}
		return err
	})
}

// Prepare has the plugin do what the service needs for commands, once for each policy and process.
func (s *Service) Prepare(ctx context.Context) error {
	return s.whileOn(ctx, func(u *setup) error {
		if u.prepared || u.SecretEnv == "" {
			return nil
		}
		err := s.prepare(ctx, u)
		u.prepared = err == nil
		return err
	})
}

func (s *Service) prepare(ctx context.Context, u *setup) error {
	c, err := s.clientOf(ctx, u)
	if err != nil {
		return err
	}
	if _, err := ask(ctx, c, abi.PrepareChat, struct{}{}); !refused(err, abi.RefusedUnsupported) {
		return err
	}
	return nil
}

// Receive checks a delivery, stores what it asks for, and returns the JSON to answer it with, which
// may be empty. It makes no request, and performs nothing. A delivery that is repeated is no error.
func (s *Service) Receive(r *http.Request) (answer string, _ error) {
	ctx, deadline := context.WithoutCancel(r.Context()), time.Now().Add(s.pluginTime) // what is signed counts, even if its sender has left
	body, err := io.ReadAll(io.LimitReader(r.Body, maxDeliveryBytes+1))
	if err != nil {
		return "", fault.Invalid.New("read the delivery: %w", err)
	} else if len(body) > maxDeliveryBytes {
		return "", fault.TooLarge.New("the delivery is past the limit of %d MiB", maxDeliveryBytes>>20)
	}
	var now store.Time
	u, err := store.Read(ctx, s.DB, func(tx *store.Tx) (*setup, error) { now = tx.Now(); return s.setupIn(tx) })
	if err != nil {
		return "", err
	}
	c := u.client.Load()
	if c == nil {
		c, err = until(ctx, deadline, func(ctx context.Context) (*client, error) { return s.clientOf(ctx, u) })
	}
	if err == nil {
		err = c.checkSecret(u.SecretEnv)
	}
	if err != nil && u.SecretEnv != "" { // the cause is not for a stranger
		s.Log.Warn("cannot take a delivery from chat", "error", err, "hint", fault.From(err).Hint)
		return "", fault.Unavailable.New("nothing from chat can be received now").WithHint("The log of this server says why.")
	} else if err != nil {
		return "", err
	}
	if err := c.verify(r.Header, body, now.Std()); err != nil {
		return "", err
	}
	hook := c.hookOf(r.Header, body)
	delivery, err := until(ctx, deadline, func(ctx context.Context) (abi.ChatDelivery, error) { return c.read(ctx, hook) })
	switch {
	case errors.Is(err, errSlow): // the leader reads it
		err = s.DB.Update(ctx, func(tx *store.Tx) error { return keep(tx, "delivery "+plugin.Digest(body), order{Unread: &hook}) })
	case err == nil && delivery.Act != nil:
		err = s.take(ctx, u, []abi.ChatAct{*delivery.Act}, nil)
	}
	return delivery.Answer, err
}

// until returns what work does, or [errSlow] at a deadline. The work then goes on, so that it is quick next time.
func until[T any](ctx context.Context, deadline time.Time, work func(context.Context) (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-time.After(time.Until(deadline)):
		return none, errSlow
	}
}

// hookOf leaves out the signature, against which a weak secret could be guessed, and what proxies add.
func (c *client) hookOf(header http.Header, body []byte) abi.Webhook {
	hook := abi.Webhook{Headers: map[string]string{}, Body: c.echoes.Redact(string(body))}
	for name, values := range header {
		if name = strings.ToLower(name); name != c.profile.Signature.Header && !httpx.MayHoldSecret(name) {
			hook.Headers[name] = c.echoes.Redact(strings.Join(values, ", "))
		}
	}
	return hook
}

// read has the plugin interpret a delivery that the service has signed.
func (c *client) read(ctx context.Context, hook abi.Webhook) (abi.ChatDelivery, error) {
	delivery, err := ask(ctx, c, abi.ReadDelivery, hook)
	if refusal, ok := errors.AsType[*abi.ChatRefusal](err); ok {
		return delivery, fault.Invalid.New("the delivery cannot be read: %s", refusal.Message).WithHint("Check that this URL is that of a %s app.", c.plugin.Name)
	} else if err == nil && delivery.Act != nil {
		err = checkAct(*delivery.Act)
	}
	return delivery, err
}

func checkAct(act abi.ChatAct) error {
	for _, id := range []string{act.ID, act.Account} {
		if id == "" || len(id) > 200 || safetext.Line(id) != id {
			return fault.Invalid.New("the delivery has no usable id, or does not say whose it is")
		}
	}
	return nil
}

// Listen takes the channel's new messages, if the policy has triggers and the service delivers none.
func (s *Service) Listen(ctx context.Context) error {
	return s.whileOn(ctx, func(u *setup) error {
		var now store.Time
		state, err := store.Read(ctx, s.DB, func(tx *store.Tx) (store.ChatState, error) { now = tx.Now(); return tx.ChatState() })
		if err != nil || u.deaf || state.Site != u.site() || len(u.Triggers) == 0 && state.Cursor == "" {
			return err
		}
		var heard abi.ChatHeard // with no triggers the place is lost, so that later ones meet nothing from before
		if len(u.Triggers) > 0 {
			from := abi.ChatCursor{Cursor: state.Cursor}
			if now > state.HeardAt.Add(actLife) {
				from.Cursor = ""
			}
			c, err := s.clientOf(ctx, u)
			if err == nil {
				heard, err = ask(ctx, c, abi.Listen, from)
			}
			if u.deaf = refused(err, abi.RefusedUnsupported); u.deaf {
				return nil
			} else if err != nil {
				return err
			}
		}
		if len(heard.Acts) == 0 && heard.Cursor == state.Cursor && now < state.HeardAt.Add(markInterval) {
			return nil
		}
		return s.take(ctx, u, heard.Acts, func(tx *store.Tx) error {
			return tx.EditChatState(func(state *store.ChatState) error {
				state.Cursor, state.HeardAt = heard.Cursor, now
				return nil
			})
		})
	})
}
