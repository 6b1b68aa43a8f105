package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

// handle is the form in which names are compared. People write "@Ana" for the
// reviewer whom a forge reports as "ana".
func handle(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "@"))
}

// people are names as someone wrote them.
type people []string

func (p people) has(name string) bool {
	name = handle(name)
	return slices.ContainsFunc(p, func(member string) bool { return handle(member) == name })
}

// without returns, once each, those who are not among others.
func (p people) without(others ...string) (rest people) {
	for _, name := range p {
		if !people(others).has(name) && !rest.has(name) {
			rest = append(rest, name)
		}
	}
	return rest
}

// wroteAll reports whether a change has no author and no writer but these people.
// A sole writer is taken for the author, whom git may know by another name.
func (p people) wroteAll(in *sdk.Input) bool {
	stranger := func(w sdk.Writer) bool { return !slices.ContainsFunc(w.Names, p.has) }
	authors, writers := people(in.Task.Authors), in.Change.Writers
	return len(authors) > 0 && len(authors.without(p...)) == 0 && (len(writers) < 2 || !slices.ContainsFunc(writers, stranger))
}

// panel says whose reviews count.
type panel struct {
	members    people
	anyone     bool // not only the members
	humansOnly bool
}

// tally is how a panel has answered.
type tally struct {
	approved, objected people
	// waiting are the members who could still approve.
	waiting people
}

// hear counts the panel's reviews. The host has left out those that do not stand.
func (p panel) hear(in *sdk.Input) (t tally) {
	for _, review := range in.Reviews {
		switch {
		case !p.anyone && !p.members.has(review.Reviewer), p.humansOnly && !review.Human:
		case review.Verdict == sdk.ReviewPass:
			t.approved = append(t.approved, review.Reviewer)
		case review.Verdict == sdk.ReviewFail:
			t.objected = append(t.objected, review.Reviewer)
		}
	}
	t.waiting = p.members.without(slices.Concat(in.Task.Authors, t.approved)...)
	for _, writer := range in.Change.Writers {
		t.waiting = t.waiting.without(writer.Names...)
	}
	return t
}

// advice says how to get from a tally to the approvals needed.
func (p panel) advice(t tally, needed int) string {
	var advice string
	switch {
	case p.anyone:
		advice = "ask for a review from someone who did not write the change"
	case len(t.approved)+len(t.waiting) < needed:
		return "too few of those who may approve did not write the change; ask an operator for an override"
	default:
		advice = "ask " + anyOf(t.waiting) + " for a review"
	}
	if p.humansOnly {
		advice += " (agents and bots do not count)"
	}
	return advice
}

// objection words a veto.
func objection(reviewer string) string {
	return fmt.Sprintf("%s requested changes; make them, and ask %[1]s to review again", reviewer)
}

// checkReachable refuses a configuration that no reviews could satisfy.
func checkReachable(needed int, key string, members people) error {
	if n := len(members.without()); n < needed {
		return fmt.Errorf("with: min is %d, but %s names only %d; lower min, or name more people", needed, key, n)
	}
	return nil
}
