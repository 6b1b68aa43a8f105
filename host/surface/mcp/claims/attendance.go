package claims

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/sys/fault"
)

// Attend keeps the caller's session open in the store for as long as the manager lives. One
// whose token only lets it read has none.
func (m *Manager) Attend(ctx context.Context, caller string) error {
	m.mu.Lock()
	renewed := m.attended[caller]
	m.mu.Unlock()
	if time.Since(renewed) < m.timing.TTL/2 {
		return nil
	}
	now := time.Now()
	_, err := api.StartSession(ctx, m.client.As(caller), api.OnSession{TTL: m.timing.TTL})
	switch {
	case errors.Is(err, fault.Forbidden):
		return nil
	case err == nil:
		m.mu.Lock()
		defer m.mu.Unlock()
		m.attended[caller] = now
	}
	return err
}

// conclude ends the sessions. An agent that is killed looks like one that has quit, so
// the sign of death is a claim that it never gave up.
func (m *Manager) conclude(ctx context.Context) (err error) {
	for _, held := range m.claims {
		err = errors.Join(err, api.Abandon(ctx, m.client.As(held.owner), api.OnTask{Task: held.ID}))
	}
	for caller := range m.attended {
		err = errors.Join(err, api.LeaveSession(ctx, m.client.As(caller), api.OnSession{}))
	}
	return err
}
