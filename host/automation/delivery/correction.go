package delivery

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/store"
)

// maxCorrectionBytes bounds the texts of one correction. What does not fit is left for the next.
const maxCorrectionBytes = 128 << 10

// Correction sends a run that has succeeded back for some faults.
type Correction struct {
	// Why is as in "a conflict with main and the review by alice".
	Why string

	run, actor string
	keys       []string
	messages   []run.Message
	upstream   Upstream
}

// Overtaken is the fault for [ErrOvertaken].
func Overtaken() Fault {
	return Fault{
		Reason: "a push during the last correction",
		Text:   "A person changed the branch while it was being corrected. It now is as they left it, and lacks that correction, which is still wanted.",
	}
}

// CorrectionFor returns one for as many of the faults as fit. What people ask for is kept apart from
// what tools report, which must never pass for a request.
func CorrectionFor(actor string, faults ...Fault) *Correction {
	c := &Correction{actor: actor}
	var reasons, people, asked, found []string
	size := 0
	for _, f := range faults {
		text := run.Excerpt(f.Text)
		if size += len(text); size > maxCorrectionBytes {
			break
		}
		if !slices.Contains(reasons, f.Reason) {
			reasons = append(reasons, f.Reason)
		}
		if f.Key != "" {
			c.keys = append(c.keys, f.Key)
		}
		if f.By != "" {
			people, asked = append(people, f.By), append(asked, text)
		} else if text != "" {
			found = append(found, text)
		}
	}
	if c.Why = strings.Join(reasons, " and "); asked != nil {
		slices.Sort(people)
		c.messages = append(c.messages, run.Message{Author: strings.Join(slices.Compact(people), ", "), Text: "Revise the work as its reviewers ask.\n\n" + strings.Join(asked, "\n\n")})
	}
	if found != nil {
		c.messages = append(c.messages, run.Message{Author: actor, Text: strings.Join(found, "\n\n"), Report: true})
	}
	return c
}

// Prepare puts the run's branch where people have left the work, and notes the round in its delivery.
func (c *Correction) Prepare(ctx context.Context, route Route, w Work, d *store.Delivery) (err error) {
	if c.upstream, err = route.Rejoin(ctx, w); err == nil {
		c.run, d.Heeded, d.Rounds, d.NeedsPerson = w.Run, append(d.Heeded, c.keys...), d.Rounds+1, false
	}
	return err
}

// Begin reopens the run. It belongs in the transaction that stores the delivery.
func (c *Correction) Begin(tx *store.Tx) error {
	return run.Correct(tx, c.run, c.actor, c.upstream.Branch, c.upstream.Commit, c.messages)
}
