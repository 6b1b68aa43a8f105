package note

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sluice/sluice/host/policy/prompt"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// DefaultTTL is how long a session that is started from a shell lasts, unless it is renewed.
const DefaultTTL = 4 * time.Hour

// Session is a stretch of one agent's work, with that of its sub-agents.
type Session struct {
	store.Session
	Tasks []string `json:"tasks"`
	Notes []int64  `json:"notes"`
}

func ownerOf(name string) string {
	owner, _, _ := strings.Cut(name, work.SubagentSeparator)
	return owner
}

// openSession returns a zero session for someone who has none.
func openSession(tx *store.Tx, name string) (store.Session, error) {
	last, err := tx.SessionsOf(ownerOf(name), 1)
	if len(last) == 0 || last[0].State != store.SessionOpen {
		return store.Session{}, err
	}
	return last[0], err
}

// refuseAdviser keeps a turn that reads an unrefined issue, and that no gate judges, from leaving
// words for other agents.
func refuseAdviser(tx *store.Tx, name string) error {
	session, err := openSession(tx, name)
	if err != nil || session.Attempt == "" {
		return err
	}
	if a, err := tx.Attempt(session.Attempt); err != nil || a.Role != string(prompt.Advise) {
		return err
	}
	return fault.Forbidden.New("an adviser can only read the notes").WithHint("Put what you have found in your report.")
}

// Attend keeps someone's session open for at least ttl, and starts one if need be. An
// attempt is given for a turn of a run.
func Attend(tx *store.Tx, name, attempt string, ttl time.Duration) (store.Session, error) {
	session, err := openSession(tx, name)
	if err != nil {
		return session, err
	}
	if session.EndsAt = max(session.EndsAt, tx.Now().Add(ttl)); session.ID != 0 {
		return session, tx.SaveSession(session)
	}
	session.Owner, session.Attempt = ownerOf(name), attempt
	if err := tx.AddSession(&session); err != nil {
		return session, err
	}
	return session, tx.AddEvent("session.started", "", session.Owner, sessionEvent{session.ID, session.State})
}

type sessionEvent struct {
	ID    int64              `json:"session_id"`
	State store.SessionState `json:"state"`
}

// Ending is how a session ends. An empty Summary leaves the one that it has.
type Ending struct {
	Summary string
	Cost    store.Money
	// Died is true if the agent was stopped, or failed.
	Died bool
}

// Conclude ends someone's last session, if there is one, even if it is overdue.
func Conclude(tx *store.Tx, name string, end Ending) error {
	last, err := tx.SessionsOf(ownerOf(name), 1)
	if len(last) == 0 || last[0].State == store.SessionEnded {
		return err
	}
	session := last[0]
	session.State, session.EndsAt = store.SessionEnded, tx.Now()
	if session.Summary, session.Cost = cmp.Or(end.Summary, session.Summary), max(end.Cost, session.Cost); end.Died {
		session.State = store.SessionAbandoned
	}
	if err := tx.SaveSession(session); err != nil {
		return err
	}
	return tx.AddEvent("session.ended", "", session.Owner, sessionEvent{session.ID, session.State})
}

// Abandon ends someone's session as one that has died, if it is still open.
func Abandon(tx *store.Tx, name string) error { return concludeOpen(tx, name, Ending{Died: true}) }

// Leave ends the caller's session as it stands, if it is still open.
func (s *Service) Leave(ctx context.Context) error {
	return s.DB.Update(ctx, func(tx *store.Tx) error { return concludeOpen(tx, s.Caller.Name, Ending{}) })
}

func concludeOpen(tx *store.Tx, name string, end Ending) error {
	if session, err := openSession(tx, name); err != nil || session.ID == 0 {
		return err
	}
	return Conclude(tx, name, end)
}

// Start starts the caller's session, or renews the one that is open.
func (s *Service) Start(ctx context.Context, ttl time.Duration) (Session, error) {
	if ttl < time.Second || ttl > 7*24*time.Hour {
		return Session{}, fault.Invalid.New("a session cannot last for %s", ttl).WithHint("Give a time between 1s and 168h.")
	}
	return store.Write(ctx, s.DB, func(tx *store.Tx) (Session, error) {
		session, err := Attend(tx, s.Caller.Name, "", ttl)
		return link(tx, session, err)
	})
}

// End ends the caller's session. The cost is the caller's own account.
func (s *Service) End(ctx context.Context, summary string, usd float64) (_ Session, err error) {
	if !(usd >= 0 && usd <= 1e6) {
		return Session{}, fault.Invalid.New("a session cannot have cost %v dollars", usd).WithHint("Give an amount from 0 up.")
	}
	if summary, err = s.screen(ctx, "summary", summary); err != nil {
		return Session{}, err
	}
	return store.Write(ctx, s.DB, func(tx *store.Tx) (Session, error) {
		last, err := tx.SessionsOf(ownerOf(s.Caller.Name), 1)
		switch {
		case err != nil:
			return Session{}, err
		case len(last) == 0 || last[0].State == store.SessionEnded:
			return Session{}, fault.NotFound.New("%s has no session to end", s.Caller.Name).WithHint("Start one with `sluice session start`.")
		case last[0].Attempt != "":
			return Session{}, fault.Invalid.New("the session of a run's turn ends with it").WithHint("End your turn; your last words are its summary.")
		}
		tasks, err := tx.SessionTasks(last[0].ID)
		if err != nil {
			return Session{}, err
		}
		for _, task := range tasks {
			if err := SaveHandOver(tx, task, HandOver{By: s.Caller.Name, Summary: summary}); err != nil {
				return Session{}, err
			}
		}
		if err := Conclude(tx, s.Caller.Name, Ending{Summary: summary, Cost: store.Dollars(usd)}); err != nil {
			return Session{}, err
		}
		session, err := tx.Session(last[0].ID)
		return link(tx, session, err)
	})
}

func link(tx *store.Tx, session store.Session, err error) (Session, error) {
	tasks, tasksErr := tx.SessionTasks(session.ID)
	if session.Attempt != "" && len(tasks) == 0 { // a reviewer or a planner claims nothing
		attempt, attemptErr := tx.Attempt(session.Attempt)
		tasks, err = strings.Fields(attempt.Task), cmp.Or(err, attemptErr)
	}
	notes, notesErr := tx.SessionNotes(session.ID)
	return Session{session, append([]string{}, tasks...), append([]int64{}, notes...)}, cmp.Or(err, tasksErr, notesErr)
}

// Session returns one session.
func (s *Service) Session(ctx context.Context, id int64) (Session, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (Session, error) {
		session, err := tx.Session(id)
		if errors.Is(err, store.ErrNotFound) {
			err = fault.NotFound.New("there is no session %d", id).WithHint("See them with `sluice session list`.")
		}
		return link(tx, session, err)
	})
}
