package extract

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/prompt"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// maxTurnLines are read from the end of a turn's transcript.
	maxTurnLines = 2000
	// A file's patch that is larger, such as a lock file's, is only named.
	maxPatchBytes = 12 << 10
)

// finished is some work as the store tells of it, with any keys that it has. It has no source if
// there is nothing to keep.
type finished struct {
	store.Provenance
	text string
	// change has landed, as the provenance's commit. If it is zero, that commit is all of it.
	change git.Span
}

// readers has one for each kind of event that may tell of finished work.
var readers = map[store.EventKind]func(*store.Tx, store.Event) (finished, error){
	"attempt.ended": readTurn, "session.ended": readSession, "task.reviewed": readReview, "pull.reviewed": readPullReview,
	"task.landed": readLanding, "pull.landed": readPull,
}

// readTurn leaves out advisers' turns. Those that draw facts would feed on themselves, and the others
// may read what anybody has written.
func readTurn(tx *store.Tx, event store.Event) (w finished, _ error) {
	var a store.Attempt
	if err := json.Unmarshal(event.Detail, &a); err != nil || a.Role == string(prompt.Advise) {
		return w, err
	}
	r, runErr := tx.Run(a.Run)
	last, lastErr := tx.LastLine(a.ID)
	lines, err := tx.Lines(a.ID, last.Position-maxTurnLines, maxTurnLines)
	if err := cmp.Or(runErr, lastErr, err); err != nil {
		return w, err
	}
	var said []string
	for _, line := range lines {
		if entry := describe(abi.Event{Kind: abi.EventKind(line.Kind), Text: line.Text}); entry != "" {
			said = append(said, entry)
		}
	}
	if last.Position > maxTurnLines {
		said = said[pastMaterial(said, 0):]
	}
	var verdict struct{ Evidence string }
	if a.Task == "" && json.Unmarshal(a.Report, &verdict) == nil { // that on a whole branch is no review of a task
		said = append(said, verdict.Evidence)
	}
	w.Provenance = store.Provenance{Source: fromTurn, Task: a.Task, Run: a.Run, Agent: a.Agent, Commit: r.Base}
	w.text = strings.Join(slices.Compact(said), "\n") // the outcome repeats the last words
	return w, nil
}

// describe returns what an input keeps of something that an agent did, or "".
func describe(event abi.Event) string {
	switch {
	case event.Kind == abi.EventText || event.Kind == abi.EventOutcome:
		return event.Text
	case event.Kind == abi.EventPrompt:
		return "[person] " + event.Text
	case event.Kind == abi.EventTool && !noteCalls().MatchString(event.Text):
		return "[tool] " + event.Text
	}
	return ""
}

// readSession takes the summary of an agent that has worked outside any run.
func readSession(tx *store.Tx, event store.Event) (w finished, _ error) {
	var session store.Session
	if err := json.Unmarshal(event.Detail, &session); err != nil {
		return w, err
	}
	session, err := tx.Session(session.ID)
	if err != nil || session.Attempt != "" || session.Summary == "" {
		return w, err
	}
	tasks, err := tx.SessionTasks(session.ID)
	if w.Source, w.Agent, w.text = fromTurn, session.Owner, session.Summary; len(tasks) > 0 {
		w.Task = tasks[len(tasks)-1]
	}
	return w, err
}

func readReview(tx *store.Tx, event store.Event) (w finished, _ error) {
	reviews, err := tx.TaskReviews(event.Task)
	for _, r := range reviews {
		if findings := work.Findings(r.Review); r.CreatedAt <= event.At && r.Reviewer == event.Actor {
			w.Provenance, w.text = store.Provenance{Source: fromReview, Task: event.Task, Agent: r.Reviewer, Commit: r.Head}, r.Verdict+"\n"+findings
		}
	}
	return w, err
}

// landing is the detail of the events that tell of one.
type landing struct {
	Branch, Commit, Head string
	Tasks                []string `json:"task_ids"`
}

// readLanding waits for a task to reach the target, since a run's branch may yet be thrown away.
func readLanding(tx *store.Tx, event store.Event) (w finished, _ error) {
	var landed landing
	rules, err := policy.Active(tx)
	if err := cmp.Or(err, json.Unmarshal(event.Detail, &landed)); err != nil || landed.Branch != rules.Target {
		return w, err
	}
	task, err := tx.Task(event.Task)
	if err != nil || task.Submission == 0 {
		return w, err
	}
	change, err := tx.Submission(task.Submission)
	w.Provenance = store.Provenance{Source: fromLanding, Task: task.ID, Commit: landed.Commit}
	w.text, w.change = task.Title, git.Span{From: change.Base, To: change.Head}
	return w, err
}

// readPull takes a pull request that has brought no task to the target.
func readPull(tx *store.Tx, event store.Event) (w finished, _ error) {
	var landed landing
	rules, err := policy.Active(tx)
	if err := cmp.Or(err, json.Unmarshal(event.Detail, &landed)); err != nil || landed.Branch != rules.Target || len(landed.Tasks) > 0 {
		return w, err
	}
	w.Provenance, w.change.To = store.Provenance{Source: fromLanding, Commit: landed.Commit}, landed.Head
	return w, nil
}

// whole returns the text, with the diff of a landing. That is [errSkipped] if this clone lacks its commits.
func (w finished) whole(ctx context.Context, repo *git.Repo) (string, error) {
	if w.Source != fromLanding {
		return w.text, nil
	}
	span, message, err := w.span(ctx, repo)
	if err != nil || span.To == "" {
		return "", cmp.Or(err, errSkipped)
	}
	diff, err := repo.Diff(ctx, span)
	if errors.Is(err, fault.TooLarge) {
		return "", errSkipped
	} else if err != nil {
		return "", err
	}
	defer diff.Close()
	var text strings.Builder
	text.WriteString(cmp.Or(w.text, strings.TrimSpace(message)) + "\n\n")
	for i := 0; err == nil && i < len(diff.Files) && text.Len() < maxScreenedBytes; i++ {
		_, err = diff.Format(ctx, &text, &diff.Files[i], maxPatchBytes)
	}
	return text.String(), err
}

// span returns the change as it was made or, if its commits are gone, the commit that landed, with its message.
func (w finished) span(ctx context.Context, repo *git.Repo) (span git.Span, message string, err error) {
	found, err := repo.Commits(ctx, slices.DeleteFunc([]string{w.Commit, w.change.From, w.change.To}, func(id string) bool { return !git.IsID(id) }))
	find := func(id string) int { return slices.IndexFunc(found, func(c git.Commit) bool { return c.ID == id }) }
	if i := find(w.Commit); i >= 0 && len(found[i].Parents) > 0 {
		span, message = git.Span{From: found[i].Parents[0], To: w.Commit}, found[i].Message
	}
	switch {
	case err != nil || find(w.change.To) < 0:
	case find(w.change.From) >= 0:
		span = w.change
	case w.change.From == "" && span.From != "":
		base, err := repo.MergeBase(ctx, span.From, w.change.To)
		if err != nil || base == "" || base == w.change.To {
			return span, message, err
		}
		span = git.Span{From: base, To: w.change.To}
	}
	return span, message, err
}
