package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/host/work/decision"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// The causes of a deviation or a decision. Scripts depend on their values.
const (
	AttemptsSpent     store.Cause = "attempts_spent"
	RoundsSpent       store.Cause = "rounds_spent"
	IntegrationFailed store.Cause = "integration_failed"
	SetupFailed       store.Cause = "setup_failed"
	NoVerdict         store.Cause = "no_verdict"
	NeedsReview       store.Cause = "needs_review"
	NeedsAcceptance   store.Cause = "needs_acceptance"
	AgentAsked        store.Cause = "agent_asked"
	Stuck             store.Cause = "stuck"
	NoPlan            store.Cause = "no_plan"
	NoAdvice          store.Cause = "no_advice"
	BudgetSpent       store.Cause = "budget_spent"
	TurnsSpent        store.Cause = "turns_spent"
	TimeSpent         store.Cause = "time_spent"
	Outage            store.Cause = "outage"
	LoggedOut         store.Cause = "logged_out"
	BranchRefused     store.Cause = "branch_refused"
)

const (
	// maxSetupFailures bounds the turns in a row that never start. They spend nothing
	// else, so nothing else would.
	maxSetupFailures = 3
	maxNoteBytes     = 16 << 10
)

// Owner is the name under which an attempt claims its task. It is new each time,
// so that one agent may review in one session what it wrote in another.
func Owner(a Attempt) string { return a.Agent + "@" + a.ID }

// Ending is what came of an attempt.
type Ending struct {
	Outcome store.Outcome
	Note    string
	// RetryAfter is how long the provider said to wait, if it did.
	RetryAfter time.Duration
}

// Settle ends an attempt at the cost that it has recorded, frees its claim and its
// reservation, and notes any deviation that this makes. It can be repeated.
func Settle(tx *store.Tx, id string, end Ending) (Attempt, error) {
	a, err := tx.Attempt(id)
	if err != nil || a.State == store.AttemptEnded {
		return a, err
	}
	history, err := tx.TaskAttempts(a.Run, a.Task)
	if err != nil {
		return a, err
	}
	a.State, a.Outcome, a.Note, a.EndedAt = store.AttemptEnded, end.Outcome, Excerpt(end.Note), tx.Now()
	if err := noteSetback(tx, &a, end.RetryAfter); err != nil {
		return a, err
	}
	if err := tx.SaveAttempt(a); err != nil {
		return a, err
	}
	if err := note.Abandon(tx, Owner(a)); err != nil {
		return a, err
	}
	if err := tx.AddEvent("attempt.ended", a.Task, Actor(a.Run), a); err != nil || a.Role == string(abi.RolePlan) || a.Task == "" {
		return a, err
	}
	if err := work.Unassign(tx, a.Task, Owner(a), a.Note); err != nil {
		return a, err
	}
	history[len(history)-1] = a // a task has one live attempt at a time
	return a, noteDeviation(tx, history)
}

// DescribeEnd words, in a line, what came of an attempt.
func DescribeEnd(a Attempt) string {
	summary, _, _ := strings.Cut(a.Note, "\n")
	cost := a.Cost.String()
	if a.CostBasis == store.CostReservation {
		cost += " (all that was reserved, since it reported no cost)"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s's turn to %s: %s, %s. %.200s", a.Agent, a.Role, a.Outcome, cost, summary), ". ")
}

// noteDeviation judges a task by its attempts, of which the last has just ended.
func noteDeviation(tx *store.Tx, history []Attempt) error {
	last := history[len(history)-1]
	rules, err := policy.Active(tx)
	if err != nil {
		return err
	}
	node, err := tx.Node(last.Run, last.Task)
	if err != nil {
		return err
	}
	limits := rules.Policy.Factory
	counted := history[min(node.Forgiven, len(history)):]
	switch last.Outcome {
	case store.Asked:
		return Deviate(tx, &node, AgentAsked, last.Note)
	case store.SetupFailed, store.Fruitless:
		if dropped, err := dropNeedless(tx, node, last); err != nil || dropped {
			return err
		}
		if cause, reason := Exhausted(counted, abi.Role(last.Role), limits.MaxAttempts); cause != "" {
			return Deviate(tx, &node, cause, reason)
		}
	case store.Rejected:
		lineage, err := tx.LineageAttempts(node.Run, node.Lineage)
		if err != nil {
			return err
		}
		if rounds := count(lineage, abi.RoleReview, store.Rejected); rounds > limits.MaxReviewRounds {
			return Deviate(tx, &node, RoundsSpent, fmt.Sprintf("%d reviews have failed it. The last said: %s", rounds, last.Note))
		}
	}
	return nil
}

// Exhausted returns a cause if some attempts have used up a role's tries.
func Exhausted(attempts []Attempt, role abi.Role, maxAttempts int) (cause store.Cause, reason string) {
	if len(attempts) == 0 {
		return "", ""
	}
	last := attempts[len(attempts)-1].Note
	if failures := trailing(attempts, store.SetupFailed); failures >= maxSetupFailures {
		return SetupFailed, fmt.Sprintf("%d turns in a row could not start or be judged. The last: %s", failures, last)
	}
	if spent := count(attempts, role, store.Fruitless); spent >= maxAttempts {
		cause := map[abi.Role]store.Cause{abi.RolePlan: NoPlan, abi.RoleImplement: AttemptsSpent, abi.RoleReview: NoVerdict, RoleAdvise: NoAdvice}[role]
		return cause, fmt.Sprintf("%d of %d attempts to %s it came to nothing. The last: %s", spent, maxAttempts, role, last)
	}
	return "", ""
}

func count(attempts []Attempt, role abi.Role, outcome store.Outcome) (n int) {
	for _, a := range attempts {
		if a.Role == string(role) && a.Outcome == outcome {
			n++
		}
	}
	return n
}

// trailing counts the attempts at the end that have an outcome.
func trailing(attempts []Attempt, outcome store.Outcome) (n int) {
	for _, a := range slices.Backward(attempts) {
		if a.Outcome != outcome {
			break
		}
		n++
	}
	return n
}

// Deviate sets a task aside until a planner or a person has dealt with it. One in
// review stays there, so that anyone can review it; any other is blocked.
func Deviate(tx *store.Tx, node *store.Node, cause store.Cause, reason string) error {
	task, err := tx.Task(node.Task)
	if err != nil || !slices.Contains([]work.Status{work.Backlog, work.Ready, work.Blocked, work.InReview}, task.Status) {
		return err // someone else has moved it on
	}
	if node.Integrates != "" && (cause == AttemptsSpent || cause == RoundsSpent) {
		cause = IntegrationFailed
	}
	if task.Status == work.Ready {
		if err := work.Move(tx, &task, work.Blocked, Actor(node.Run), Excerpt(reason)); err != nil {
			return err
		}
	}
	node.Deviation, node.Reason, node.Revision = cause, Excerpt(reason), task.Revision
	return tx.SaveNode(*node)
}

// EndDeviation ends a task's deviation, takes it out of the decisions about it, and gives it
// its attempts back. Review rounds stay spent.
func EndDeviation(tx *store.Tx, node *store.Node) error {
	history, err := tx.TaskAttempts(node.Run, node.Task)
	if err != nil {
		return err
	}
	node.Deviation, node.Reason, node.Forgiven = "", "", len(history)
	if err := decision.Leave(tx, node.Task, Actor(node.Run)); err != nil {
		return err
	}
	return tx.SaveNode(*node)
}

// Excerpt makes any output fit to be stored and shown as a note.
func Excerpt(text string) string {
	if len(text) > maxNoteBytes {
		text = safetext.Abridge(text, maxNoteBytes-len("…"))
	}
	return strings.ToValidUTF8(strings.ReplaceAll(strings.TrimSpace(text), "\x00", ""), "")
}
