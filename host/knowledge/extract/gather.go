package extract

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

const gatherer store.Consumer = "raw inputs"

const (
	eventsAtOnce = 500
	// maxSkipped pieces of work, the last, are remembered for a retry.
	maxSkipped = 1000
)

// errSkipped is for work that cannot be taken in, and must not hold up what follows it.
var errSkipped = errors.New("the work cannot be read or screened")

// Gather makes raw inputs of the work that has finished since it last did, and counts them. The first
// time, it starts where the policy in force was applied. If the gates cannot judge, it stores nothing
// of that work and fails, and the next call tries again.
func (s Service) Gather(ctx context.Context) (added int, _ error) {
	db := s.Notes.DB
	if follows, err := store.Read(ctx, db, isFollowing); err != nil {
		return 0, err
	} else if !follows {
		if err := db.Update(ctx, follow); err != nil {
			return 0, err
		}
	}
	for {
		events, err := store.Read(ctx, db, func(tx *store.Tx) ([]store.Event, error) { return tx.Unread(gatherer, eventsAtOnce) })
		if err != nil || len(events) == 0 {
			return added, err
		}
		next := events[0].ID
		for i, event := range events {
			in, err := s.inputFor(ctx, event)
			skipped := errors.Is(err, errSkipped)
			if err != nil && !skipped {
				return added, fmt.Errorf("keep the work of event %d: %w", event.ID, err)
			}
			if in.Text == "" && !skipped && i < len(events)-1 {
				continue
			}
			n, err := store.Write(ctx, db, func(tx *store.Tx) (int, error) {
				if err := pass(tx, next, event.ID); err != nil {
					return 0, err
				}
				if err := setSkipped(tx, event.ID, skipped); err != nil {
					return 0, err
				}
				return keep(tx, in)
			})
			if errors.Is(err, errOvertaken) {
				break
			} else if err != nil {
				return added, err
			}
			if added += n; i < len(events)-1 {
				next = events[i+1].ID
			}
		}
	}
}

var errOvertaken = errors.New("another process has taken that work in")

// pass moves the gatherer's place past an event, unless next is no longer its next one.
func pass(tx *store.Tx, next, past int64) error {
	if unread, err := tx.Unread(gatherer, 1); err != nil {
		return err
	} else if len(unread) == 0 || unread[0].ID != next {
		return errOvertaken
	}
	return tx.Pass(gatherer, past)
}

// setSkipped records whether the work of an event waits for a retry.
func setSkipped(tx *store.Tx, event int64, skipped bool) error {
	events, err := tx.SkippedWork()
	switch i := slices.Index(events, event); {
	case err != nil || skipped == (i >= 0):
		return err
	case skipped:
		return tx.SaveSkippedWork(append(events[max(0, len(events)+1-maxSkipped):], event))
	default:
		return tx.SaveSkippedWork(slices.Delete(events, i, i+1))
	}
}

// keep stores the inputs that have any text, and counts those that are new.
func keep(tx *store.Tx, inputs ...store.RawInput) (added int, _ error) {
	for _, in := range inputs {
		if in.Text == "" {
			continue
		}
		in.ID = fmt.Sprintf("%x", sha256.Sum256([]byte(in.Text)))
		if isNew, err := tx.AddRawInput(in); err != nil {
			return added, err
		} else if !isNew {
			continue
		}
		added++
		err := tx.AddEvent("input.added", "", "sluice", struct {
			ID     string `json:"input_id"`
			Source string `json:"source"`
		}{in.ID, in.Source})
		if err != nil {
			return added, err
		}
	}
	return added, nil
}

func isFollowing(tx *store.Tx) (bool, error) { return tx.Follows(gatherer) }

func follow(tx *store.Tx) error {
	if follows, err := isFollowing(tx); err != nil || follows {
		return err
	}
	applied, err := tx.LastEventOf(policy.EventApplied)
	if err != nil {
		return err
	}
	return tx.Pass(gatherer, applied)
}

// Rest forgets the gatherer's place, so that work which finishes while no job draws knowledge is not kept.
func Rest(ctx context.Context, db *store.DB) error {
	if follows, err := store.Read(ctx, db, isFollowing); err != nil || !follows {
		return err
	}
	return db.Update(ctx, func(tx *store.Tx) error { return tx.Unfollow(gatherer) })
}

// Rewind has the next [Service.Gather] also take the work that has finished within an age. What was
// taken before is not taken again.
func (s Service) Rewind(ctx context.Context, age time.Duration) error {
	if age < 0 {
		return fault.Invalid.New("the time to go back, %s, is negative", age).WithHint("Give a time such as 720h.")
	}
	return s.Notes.DB.Update(ctx, func(tx *store.Tx) error {
		if err := follow(tx); err != nil {
			return err
		}
		before, err := tx.LastEventBefore(tx.Now().Add(-age))
		if err != nil {
			return err
		}
		if unread, err := tx.Unread(gatherer, 1); err != nil || len(unread) > 0 && unread[0].ID <= before {
			return err
		}
		return tx.Pass(gatherer, before)
	})
}

// Retry gives each input that is set aside one more run, and tries the work that was skipped. It counts
// the inputs that this adds, and the work that fails again, which it forgets.
func (s Service) Retry(ctx context.Context) (added, lost int, _ error) {
	db := s.Notes.DB
	if _, err := store.Write(ctx, db, (*store.Tx).RetryRawInputs); err != nil {
		return 0, 0, err
	}
	skipped, err := store.Read(ctx, db, (*store.Tx).SkippedWork)
	if err != nil {
		return 0, 0, err
	}
	for _, id := range skipped {
		events, err := store.Read(ctx, db, func(tx *store.Tx) ([]store.Event, error) { return tx.EventsAfter(id-1, 1) })
		if err != nil || len(events) == 0 {
			return added, lost, err
		}
		in, err := s.inputFor(ctx, events[0])
		if errors.Is(err, errSkipped) {
			lost++
		} else if err != nil {
			return added, lost, err
		}
		n, err := store.Write(ctx, db, func(tx *store.Tx) (int, error) {
			if err := setSkipped(tx, id, false); err != nil {
				return 0, err
			}
			return keep(tx, in)
		})
		if added += n; err != nil {
			return added, lost, err
		}
	}
	return added, lost, nil
}

// inputFor returns one without text for an event that tells of no finished work.
func (s Service) inputFor(ctx context.Context, event store.Event) (in store.RawInput, err error) {
	read := readers[event.Kind]
	if read == nil {
		return in, nil
	}
	var w finished
	var distress *phrases
	err = s.Notes.DB.View(ctx, func(tx *store.Tx) (err error) {
		if taken, err := tx.HasRawInput(event.ID); err != nil || taken {
			return err
		}
		if w, err = read(tx, event); err != nil || w.Source == "" {
			return err
		}
		distress, err = readDistress(tx)
		return err
	})
	if err != nil || w.Source == "" {
		return in, err
	}
	text, err := w.whole(ctx, s.Notes.Repo)
	if err != nil {
		return in, err
	}
	in = store.RawInput{Provenance: w.Provenance, Event: event.ID}
	in.Text, err = s.screened(ctx, text, distress)
	return in, err
}

// screened is [Service.clean], but gives [errSkipped] for a text that gates which work cannot judge at a second try.
func (s Service) screened(ctx context.Context, text string, distress *phrases) (string, error) {
	if !isTelling(text) {
		return "", nil
	}
	cleaned, err := s.clean(ctx, text, distress)
	if !errors.Is(err, fault.PluginFailed) {
		return cleaned, err
	}
	if _, err := s.Notes.Refuses(ctx, "A text that any gate can judge."); err != nil {
		return "", err
	}
	if cleaned, err = s.clean(ctx, text, distress); errors.Is(err, fault.PluginFailed) && ctx.Err() == nil {
		return "", errSkipped
	}
	return cleaned, err
}
