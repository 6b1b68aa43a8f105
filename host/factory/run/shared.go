package run

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/work/decision"
	"github.com/sluice/sluice/store"
)

// incidental matches what differs between two reports of one failure: the folders of an
// absolute path, a digest, a time of day and a duration.
var incidental = lazy.Regexp(`\B/\S*/|\b[0-9a-f]{7,}\b|\d\d[:_]\d\d[:_]\d\d(\.\d+)?|\b[\d.]+ ?(ms|s)\b`)

// subjectOf returns the marks, joined by spaces, of which questions of one cause share at least one.
// An agent's own question has none, since the same words may mean something else for another task.
// Nor have findings, since each task's need their own reason.
func subjectOf(r Run, q Question) string {
	digest := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	switch {
	case q.Agent != "":
		return digest(q.Agent)
	case q.Task == "" || q.Cause == AgentAsked || q.Cause == NeedsAcceptance:
		return ""
	}
	attempt := regexp.MustCompile(regexp.QuoteMeta(r.ID) + `\.\d+`)
	reason := incidental().ReplaceAllString(attempt.ReplaceAllString(q.Reason, ""), "")
	// The task's id may be in the reason as its name, or as a word that every report has.
	return digest(reason) + " " + digest(regexp.MustCompile(`\b`+regexp.QuoteMeta(q.Task)+`\b`).ReplaceAllString(reason, ""))
}

func sameCause(a, b Decision) bool {
	return a.Cause == b.Cause && slices.ContainsFunc(strings.Fields(a.Subject), func(mark string) bool { return strings.Contains(b.Subject, mark) })
}

// join adds tasks to an open decision. One that can approve is replaced by one with a new
// number, so that nobody approves a change that was not listed when they looked.
func join(tx *store.Tx, d Decision, tasks []string) (Decision, error) {
	tasks = slices.DeleteFunc(tasks, func(task string) bool { return slices.Contains(d.Tasks, task) })
	if len(tasks) == 0 {
		return d, nil
	}
	d = decision.Concerning(d, slices.Concat(d.Tasks, tasks))
	if d.Cause == NeedsReview && d.CreatedAt != tx.Now() {
		if err := withdraw(tx, d.Run, func(other Decision) bool { return other.ID == d.ID }); err != nil {
			return d, err
		}
		return open(tx, d)
	}
	if err := tx.SaveQuestion(d); err != nil {
		return d, err
	}
	for _, task := range tasks {
		joined := struct {
			Decision int64 `json:"decision_id"`
		}{d.ID}
		if err := tx.AddEvent("decision.joined", task, Actor(d.Run), joined); err != nil {
			return d, err
		}
	}
	return d, nil
}
