// Package chat tells people in a chat service what needs them, and lets operators answer there.
//
// What goes out is a row of the store for each message, which the outbox brings the service up to date
// with. What comes in is checked, stored and answered at once, and performed later by the conductor's
// leader. Each exported pass starts from what the store says, and does nothing while chat is off.
//
// It is not a public API; only sdk/... is.
package chat

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/wait"
	"github.com/sluice/sluice/store"
)

// Options are what a [Service] works with. All are required.
type Options struct {
	DB     *store.DB
	Loader *plugin.Loader
	Log    hclog.Logger
	Getenv func(string) string
	// Survey is the rule of what needs a person.
	Survey Survey
	// As returns the operations, in an operator's name.
	As func(name string) Operator
	// Withhold replaces each text that may hold a secret, or fails.
	Withhold func(ctx context.Context, texts ...*string) error
}

// Service is the chat of whichever policy is in force. It is safe for concurrent use, but for each
// pass with itself.
type Service struct {
	Options
	// Each bell rings when its pass has work: [Service.Post], [Service.Respond], [Service.ActQuickly]
	// and [Service.Act].
	Written, Replied, Urged, Asked wait.Bell

	// pluginTime is the plugin's share of the three seconds in which a service wants its answer.
	pluginTime time.Duration
	current    atomic.Pointer[setup]
	surveyed   store.Time // only Gather uses it
}

// New returns a service, for which nothing is read or loaded yet.
func New(o Options) *Service {
	return &Service{Options: o, pluginTime: 2 * time.Second, Written: wait.NewBell(), Replied: wait.NewBell(), Urged: wait.NewBell(), Asked: wait.NewBell()}
}

// setup is the chat of one version of the policy.
type setup struct {
	policy.Chat
	version int64
	lock    *plugin.Lock

	mu     sync.Mutex // held while the client is opened
	client atomic.Pointer[client]

	// Each of these is one pass's own.
	prepared, deaf, flushed bool
	postFailure             error
}

var errOff = fault.NotFound.New("the policy names no chat").
	WithHint(`Add one, as in "chat": { "use": "slack", "with": { "channel": "C012AB3CD" } }. docs/guides/chat.md has the steps.`)

// setupIn returns that of the policy in force, or [errOff].
func (s *Service) setupIn(tx *store.Tx) (*setup, error) {
	active, err := tx.ActivePolicy()
	if errors.Is(err, store.ErrNotFound) {
		return nil, errOff
	} else if err != nil {
		return nil, err
	}
	known := s.current.Load()
	if known == nil || known.version != active.Version {
		applied, err := policy.Active(tx)
		if err != nil {
			return nil, err
		}
		next := &setup{Chat: applied.Policy.Chat, version: applied.Version, lock: applied.Lock}
		if s.current.CompareAndSwap(known, next) {
			known = next
		} else if known = s.current.Load(); known.version != next.version {
			known = next
		}
	}
	if !known.On() {
		return nil, errOff
	}
	return known, nil
}

// whileOn does a pass, unless chat is off.
func (s *Service) whileOn(ctx context.Context, pass func(*setup) error) error {
	u, err := store.Read(ctx, s.DB, s.setupIn)
	if err == nil {
		err = pass(u)
	}
	if errors.Is(err, errOff) {
		return nil
	}
	return err
}

// site tells apart the places that messages can be in.
func (u *setup) site() string {
	return plugin.Digest(fmt.Appendf(nil, "%q %q %s", u.Use, u.URL, u.With))
}

// moveIn forgets the posts of any other site, so that what still needs a person is posted in this one.
func (u *setup) moveIn(tx *store.Tx) error {
	if state, err := tx.ChatState(); err != nil || state.Site == u.site() {
		return err
	}
	return tx.EditChatState(func(state *store.ChatState) error {
		state.Site, state.Cursor, state.PostedAt = u.site(), "", 0
		return tx.ForgetChatPosts()
	})
}
