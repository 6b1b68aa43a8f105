package attempt

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"text/template"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

//go:embed prompts.tmpl
var promptText string

var prompts = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"data": fence, "lines": lines}).Parse(promptText))
})

// maxRecalled is how many earlier attempts, and how many answers, a prompt repeats.
const maxRecalled = 3

// briefing is all that a prompt says.
type briefing struct {
	Role   string
	Run    run.Run
	Policy *policy.Policy
	Task   work.Task
	Node   store.Node
	// Change is the one to review, or to go on from.
	Change    store.Submission
	Conflicts []string
	// Findings are why that change was sent back.
	Findings string
	// Earlier tells what came of the last attempts, and Answers what people decided.
	Earlier, Answers []string
	// Board has a line of JSON for each task, for a planner.
	Board []string
	note.Briefing
	// Impact is the tree of what depends on the change, for a reviewer.
	Impact []string
}

func (a *performance) briefing(tx *store.Tx) (b briefing, err error) {
	b = briefing{Role: a.Role, Policy: a.rules.Policy, Task: a.task}
	if b.Run, err = tx.Run(a.Run); err != nil {
		return b, err
	}
	if b.Node, err = tx.Node(a.Run, a.Task); err != nil {
		return b, err
	}
	if err := cmp.Or(b.findChange(tx, a.Submission), b.recallAttempts(tx), b.recallAnswers(tx)); err != nil || a.Role != string(abi.RolePlan) {
		return b, err
	}
	for task, err := range tx.Tasks(work.Filter{Board: b.Run.Board}) {
		line, jsonErr := json.Marshal(run.StepOf(task.Spec))
		if err := cmp.Or(err, jsonErr); err != nil {
			return b, err
		}
		b.Board = append(b.Board, fmt.Sprintf("%s: %s", task.Status, line))
	}
	return b, nil
}

func (b *briefing) findChange(tx *store.Tx, submission int64) (err error) {
	if submission == 0 && b.Node.Integrates != "" {
		original, err := tx.Task(b.Node.Integrates)
		if err != nil {
			return err
		}
		submission = original.Submission
	}
	if submission == 0 {
		return nil
	}
	if b.Change, err = tx.Submission(submission); err != nil {
		return err
	}
	reviews, err := tx.Reviews(submission)
	for _, review := range reviews {
		if review.Verdict == string(abi.ReviewFail) && b.Node.Integrates != b.Change.Task {
			b.Findings = review.Evidence
		}
	}
	return err
}

func (b *briefing) recallAttempts(tx *store.Tx) error {
	attempts, err := tx.TaskAttempts(b.Run.ID, b.Task.ID)
	for _, a := range attempts {
		if a.Outcome == store.Fruitless && (a.Role == b.Role || b.Role == string(abi.RolePlan)) || a.Outcome == store.Rejected && a.Note != b.Findings {
			b.Earlier = append(b.Earlier, fmt.Sprintf("A turn to %s: %s", a.Role, a.Note))
		}
	}
	b.Earlier = b.Earlier[max(len(b.Earlier)-maxRecalled, 0):]
	return err
}

func (b *briefing) recallAnswers(tx *store.Tx) error {
	decisions, err := tx.Questions(b.Run.ID)
	for _, d := range decisions {
		if d.State == store.QuestionAnswered && (d.Task == b.Task.ID || d.Task == "" && d.Remark != "") {
			b.Answers = append(b.Answers, fmt.Sprintf("Question: %s\nAnswer from %s: %s\n%s", d.Text, d.ChosenBy, run.Chosen(d).Label, d.Remark))
		}
	}
	b.Answers = b.Answers[max(len(b.Answers)-maxRecalled, 0):]
	return err
}

func (a *performance) prompt(ctx context.Context, b briefing, worktree *git.Repo) (string, error) {
	if err := a.recall(ctx, &b, worktree); err != nil {
		return "", err
	}
	var text strings.Builder
	err := prompts().ExecuteTemplate(&text, b.Role, b)
	return text.String(), err
}

// fence marks text as data, in a block that nothing inside it can close.
func fence(text string) string {
	longest, ticks := 2, 0
	for _, r := range text {
		if ticks++; r != '`' {
			ticks = 0
		}
		longest = max(longest, ticks)
	}
	edge := strings.Repeat("`", longest+1)
	return edge + "data\n" + strings.TrimSpace(text) + "\n" + edge
}

func lines(texts []string) string { return strings.Join(texts, "\n") }
