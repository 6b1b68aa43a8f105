package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/sluice/sluice/host/automation/outbox"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// posts has an effect for each thread with something to send. So a thread keeps its order, even if an
// early message of it changes while it waits. No failure is final.
func (s *Service) posts(u *setup) outbox.Box[string] {
	return outbox.Box[string]{
		DB: s.DB, Kind: "chat", Final: func(error) bool { return false },
		Deliver: func(ctx context.Context, thread, _ string) (string, error) { return "", s.sendThread(ctx, u, thread) },
	}
}

// Post sends what is due. It keeps failing for as long as something waits that could not be sent.
func (s *Service) Post(ctx context.Context) error {
	return s.whileOn(ctx, func(u *setup) error {
		state, err := store.Read(ctx, s.DB, (*store.Tx).ChatState)
		if err != nil || state.Site != u.site() { // Gather has yet to move in
			return err
		}
		drain := s.posts(u).Drain
		if !u.flushed { // a new process or policy may have what was missing
			u.flushed, drain = true, s.posts(u).Flush
		}
		if err := drain(ctx); err != nil {
			u.postFailure = err
			return err
		} else if u.postFailure == nil {
			return nil
		}
		return s.DB.View(ctx, func(tx *store.Tx) error {
			unsent, unsentErr := tx.UnsentChatPosts()
			after, err := tx.ChatState()
			if err := cmp.Or(unsentErr, err); err != nil {
				return err
			} else if unsent == 0 {
				u.postFailure = nil
			} else if after.PostedAt != state.PostedAt { // the service is back, so the others need not sit out their pauses
				u.flushed = false
				s.Written.Ring()
			}
			return u.postFailure
		})
	})
}

func (s *Service) sendThread(ctx context.Context, u *setup, thread string) error {
	for {
		var p, first store.ChatPost
		err := s.DB.View(ctx, func(tx *store.Tx) (err error) {
			if state, err := tx.ChatState(); err != nil || state.Site != u.site() {
				return cmp.Or(err, errors.New("the policy has moved chat meanwhile"))
			}
			if p, err = tx.NextChatPost(thread); err == nil {
				first, err = tx.FirstChatPost(thread)
			}
			return err
		})
		if err != nil || p.Key == "" {
			return err
		}
		if err := s.send(ctx, u, p, first.Opened); err != nil {
			return err
		}
	}
}

// send puts a post in a thread, or opens one with it if its run has none.
func (s *Service) send(ctx context.Context, u *setup, p store.ChatPost, thread string) error {
	c, err := s.clientOf(ctx, u)
	if err != nil {
		return err
	}
	m, err := s.messageOf(ctx, c, p, thread)
	if err != nil {
		return err
	}
	if p.TriedAt == 0 { // so that the next try looks for it first, even if this process is killed
		if err := s.DB.Update(ctx, func(tx *store.Tx) error { p.TriedAt = tx.Now(); return tx.SaveChatProgress(p) }); err != nil {
			return err
		}
	}
	posted, err := ask(ctx, c, abi.PutMessage, m)
	if refused(err, abi.RefusedInvalid) {
		s.Log.Warn("chat will not take a message, so it gets a short one", "subject", p.Subject, "error", err)
		m.Title, m.Text, m.Buttons, m.Outcome = "Sluice has news that could not be shown here", "See it with: sluice status", nil, ""
		posted, err = ask(ctx, c, abi.PutMessage, m)
	}
	switch gone := refused(err, abi.RefusedNotFound); {
	case gone && p.Place != "": // somebody has deleted it, and it comes again if it still matters
		if p.TriedAt, p.Place, p.Opened = 0, "", ""; !p.Live {
			p.Sent = p.Revision
		}
		return s.DB.Update(ctx, func(tx *store.Tx) error { return tx.SaveChatProgress(p) })
	case gone && m.Thread != "":
		return s.DB.Update(ctx, func(tx *store.Tx) error { return forgetThread(tx, m.Thread) })
	case err != nil:
		return err
	}
	place, err := json.Marshal(posted)
	if err != nil {
		return err
	}
	if p.Sent, p.Place = p.Revision, string(place); m.Opens != "" {
		p.Opened = posted.Thread
	}
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		return errors.Join(tx.SaveChatProgress(p), tx.EditChatState(func(state *store.ChatState) error { state.PostedAt = tx.Now(); return nil }))
	})
}

func (s *Service) messageOf(ctx context.Context, c *client, p store.ChatPost, thread string) (m abi.ChatMessage, err error) {
	var d draft
	if err := json.Unmarshal(p.Message, &d); err != nil {
		return m, err
	}
	if m, err = s.finish(ctx, c, d); err != nil {
		return m, err
	}
	if m.Key = p.Key; p.Place == "" && p.TriedAt != 0 {
		m.Unsure, m.Since = true, p.TriedAt.String()
	}
	switch {
	case p.Place != "":
		return m, json.Unmarshal([]byte(p.Place), &m.Posted)
	case thread != "":
		m.Thread = thread
	case p.Run != "":
		m.Opens = "Run " + p.Run
	}
	return m, nil
}

// forgetThread has the next message of a run open another, in place of one that is gone.
func forgetThread(tx *store.Tx, opened string) error {
	first, err := tx.ChatPostOpening(opened)
	if first.Opened = ""; err != nil {
		return err
	}
	return tx.SaveChatProgress(first)
}

// replies has the responses to acts. One that the service will never take is dropped.
func (s *Service) replies() outbox.Box[reply] {
	return outbox.Box[reply]{
		DB: s.DB, Kind: "chat-reply",
		Final: func(err error) bool {
			return refused(err, abi.RefusedInvalid, abi.RefusedUnsupported, abi.RefusedNotFound, abi.RefusedForbidden)
		},
		Deliver: func(ctx context.Context, r reply, _ string) (string, error) {
			return "", s.whileOn(ctx, func(u *setup) error { return s.sendReply(ctx, u, r) })
		},
	}
}

// reply is a response whose lines have yet to be cleaned.
type reply struct {
	Act   abi.ChatAct `json:"act"`
	Lines []string    `json:"lines"`
}

// reply queues the response to an act, in place of any that still waits. The caller rings.
func (s *Service) reply(tx *store.Tx, act abi.ChatAct, lines ...string) error {
	return s.replies().Put(tx, outbox.Effect[reply]{Key: "reply to " + act.ID, Payload: reply{act, lines}})
}

// Respond tells people what has come of their acts.
func (s *Service) Respond(ctx context.Context) error {
	return s.whileOn(ctx, func(*setup) error { return s.replies().Drain(ctx) })
}

func (s *Service) sendReply(ctx context.Context, u *setup, r reply) error {
	c, err := s.clientOf(ctx, u)
	if err != nil {
		return err
	}
	m, err := s.finish(ctx, c, draft{Lines: r.Lines})
	if err == nil {
		_, err = ask(ctx, c, abi.Respond, abi.ChatResponse{Act: r.Act, Text: m.Text})
	}
	return err
}
