package chat

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// DutySuffix ends the name of each of the conductor's duties for chat.
const DutySuffix = " chat"

// Condition is how chat stands. Use is "" if it is off.
type Condition struct {
	Use string `json:"use"`
	// Text says it in a line.
	Text string `json:"text"`
	// Operators has the name for each account that may act, and Commands is true if they can do so
	// with buttons and commands.
	Operators map[string]string `json:"operators"`
	Commands  bool              `json:"commands"`
	Triggers  int               `json:"triggers"`
	// Unsent counts the messages and edits that wait for the service, and Acts what waits for the conductor.
	Unsent     int                  `json:"unsent"`
	Acts       int                  `json:"acts"`
	PostedAt   store.Time           `json:"posted_at"`
	NextDigest store.Time           `json:"next_digest"`
	Troubles   []store.Failing      `json:"troubles"`
	Ignored    []store.ChatStranger `json:"ignored"`
}

// ConditionOf reads only the store.
func ConditionOf(tx *store.Tx, c policy.Chat) (Condition, error) {
	h := Condition{Use: c.Use, Text: "Chat is off.", Operators: map[string]string{}, Troubles: []store.Failing{}, Ignored: []store.ChatStranger{}}
	if !c.On() {
		return h, nil
	}
	state, stateErr := tx.ChatState()
	unsent, unsentErr := tx.UnsentChatPosts()
	acts, actsErr := tx.OpenChatActs()
	led, ledErr := tx.Locked(run.ConductorLock)
	troubles, err := tx.Troubles(run.ConductorLock)
	if err := cmp.Or(stateErr, unsentErr, actsErr, ledErr, err); err != nil {
		return h, err
	}
	maps.Copy(h.Operators, c.Operators)
	h.Commands, h.Triggers, h.Unsent, h.Acts, h.PostedAt = c.SecretEnv != "", len(c.Triggers), unsent, len(acts), state.PostedAt
	if c.Digest.On() {
		h.NextDigest = store.TimeOf(c.Digest.Next(cmp.Or(state.DigestAt, tx.Now()).Std()))
	}
	h.Troubles = append(h.Troubles, slices.DeleteFunc(troubles, func(t store.Failing) bool { return !strings.HasSuffix(t.Duty, DutySuffix) })...)
	h.Ignored = append(h.Ignored, slices.DeleteFunc(strangersOf(state, tx.Now()), func(s store.ChatStranger) bool {
		return s.Refusals < maxRefusals || c.Operators[s.Account] != ""
	})...)
	h.Text = h.sentence(led)
	return h, nil
}

func (h Condition) sentence(led bool) string {
	parts := []string{"is up to date"}
	switch {
	case !led:
		parts[0] = "waits for a conductor"
	case len(h.Troubles) > 0:
		parts[0] = "is failing"
	case h.Unsent > 0:
		parts[0] = "is on"
	}
	if h.Unsent > 0 {
		parts = append(parts, "has "+english.Plural(h.Unsent, "message", "")+" to send")
	}
	if len(h.Ignored) > 0 {
		parts = append(parts, "ignores "+english.Plural(len(h.Ignored), "account", ""))
	}
	return fmt.Sprintf("Chat on %s %s.", h.Use, english.OxfordWordSeries(parts, "and"))
}

// Test posts a message at once, with this process's token, and has the service learn the commands.
// It then puts the message as if the answer had been lost, which must not double it. It stores nothing.
func (s *Service) Test(ctx context.Context, by string) (none abi.ChatPosted, _ error) {
	var began store.Time
	u, err := store.Read(ctx, s.DB, func(tx *store.Tx) (*setup, error) { began = tx.Now(); return s.setupIn(tx) })
	if err != nil {
		return none, err
	}
	c, err := s.clientOf(ctx, u)
	if err != nil {
		return none, err
	}
	m := abi.ChatMessage{Key: newPost("", "", 0).Key, Kind: "test", Title: "Sluice is trying this channel", Text: unping.Replace(by) + " has asked for this test.", Link: u.link("", "")}
	posted, err := ask(ctx, c, abi.PutMessage, m)
	if err == nil && u.SecretEnv != "" {
		err = s.prepare(ctx, u)
	}
	if err != nil {
		return none, err
	}
	m.Title, m.Unsure, m.Since = "Sluice can post here", true, began.String()
	again, err := ask(ctx, c, abi.PutMessage, m)
	if err == nil && again.ID != posted.ID {
		err = fault.Failed.New("the bot can post to %s, but cannot find its own message there, so one whose answer is lost would be posted twice", c.plugin.Name).
			WithHint("Let the bot read the channel's history: the scopes channels:history and groups:history on Slack, or Read Message History on Discord.")
	}
	return posted, err
}
