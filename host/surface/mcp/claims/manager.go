// Package claims keeps what agents must not, or cannot, keep themselves from one
// call to the next: the tokens of their claims, the steps that outlast a call, and
// which submission each reviewer has read. All of it is in memory.
//
// It is not a public API; only sdk/... is.
package claims

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/sys/fault"
)

// Timing is how long a [Manager] lets things take.
type Timing struct {
	// TTL is the longest that a claim outlives a process that is killed.
	TTL time.Duration
	// Wait is how long a call waits for checks before it says that they are running.
	Wait time.Duration
}

// The defaults. Agents give up on a call after 30 seconds or more.
const (
	DefaultTTL  = 5 * time.Minute
	DefaultWait = 20 * time.Second
)

// Check refuses times with which claims could not be kept.
func (t Timing) Check() error {
	if t.TTL < time.Second || t.TTL > 24*time.Hour {
		return fault.Invalid.New("claims cannot be renewed for %s at a time", t.TTL).WithHint("Give --ttl a time between 1s and 24h.")
	}
	if t.Wait < 0 {
		return fault.Invalid.New("a call cannot wait for %s", t.Wait).WithHint("Give --wait a time such as 20s.")
	}
	return nil
}

// Manager acts for the sessions that share one process. Each method takes the name
// of the one that calls. It is safe for concurrent use.
type Manager struct {
	client *api.Client
	log    hclog.Logger
	timing Timing

	// alive ends with Close, and the renewals and steps with it.
	alive    context.Context
	end      context.CancelFunc
	renewing sync.WaitGroup
	stepping sync.WaitGroup

	mu       sync.Mutex
	claims   map[string]claim // by task
	steps    map[seat]*step
	readings map[seat]reading
	// attended has when each caller's session was last renewed.
	attended map[string]time.Time
}

// seat is one caller's part in one task.
type seat struct{ caller, task string }

// NewManager returns a manager that holds nothing yet. It must be closed.
func NewManager(client *api.Client, timing Timing, log hclog.Logger) *Manager {
	m := &Manager{
		client: client, log: log, timing: timing,
		claims: map[string]claim{}, steps: map[seat]*step{}, readings: map[seat]reading{}, attended: map[string]time.Time{},
	}
	m.alive, m.end = context.WithCancel(context.Background())
	m.renewing.Go(m.renew)
	return m
}

// Close lets running steps finish, unless ctx ends first, and then releases every
// claim: with its token gone, it could only stand in others' way. The files stay as
// they are, and count towards the task when it is claimed again. No call may be in
// progress.
func (m *Manager) Close(ctx context.Context) error {
	defer context.AfterFunc(ctx, m.end)()
	m.stepping.Wait()
	m.end()
	m.renewing.Wait()

	failures := []error{m.conclude(context.WithoutCancel(ctx))}
	for _, held := range m.claims {
		if _, err := api.Release(context.WithoutCancel(ctx), m.client, api.Held{Proof: held.Proof}); !isLost(err) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
