package attempt

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy/prompt"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// A prompt repeats so many earlier attempts, and so many answers.
const maxRecalled, maxAnswers = 3, 10

// briefing returns what the ledger has to tell a turn.
func (a *performance) briefing(tx *store.Tx) (b prompt.Briefing, _ error) {
	r, err := tx.Run(a.Run)
	if err != nil {
		return b, err
	}
	node, err := tx.Node(a.Run, a.Task)
	if err != nil {
		return b, err
	}
	change, findings, err := findChange(tx, node, a.Submission)
	if err != nil {
		return b, err
	}
	b = prompt.Briefing{
		Run: prompt.Run{
			Job: r.Job(), Goal: prompt.Quote(r.Goal), Change: prompt.Quote(r.Change),
			Cost: r.Cost.String(), Budget: r.Budget.String(), Turns: r.Turns, MaxTurns: r.MaxTurns, Revision: r.Revision,
		},
		Task: prompt.Task{
			ID: a.task.ID, Title: prompt.Quote(a.task.Title), Objective: prompt.Quote(a.task.Objective),
			Acceptance: prompt.Quote(a.task.Acceptance), Files: prompt.Quote(a.task.Files...), Verify: prompt.Quote(a.task.Verify),
		},
		Base: change.Base, Head: change.Head, Findings: prompt.Quote(findings),
		Deviation: string(node.Deviation), Reason: prompt.Quote(node.Reason),
	}
	if r.Deadline != 0 {
		b.Run.Deadline = r.Deadline.String()
	}
	if labels := a.rules.Policy.Factory.JudgmentLabels; len(labels) > 0 {
		b.JudgmentLabel = labels[0]
	}
	for _, shared := range a.rules.Policy.Shared {
		if shared.Regenerate != "" {
			b.Regenerate = append(b.Regenerate, prompt.Quote(shared.Path, shared.Regenerate))
		}
	}
	if b.Earlier, err = a.earlierTurns(tx, findings); err != nil {
		return b, err
	}
	if b.Answers, err = a.answers(tx, r); err == nil && a.Role == string(abi.RolePlan) {
		b.Board, err = quoteBoard(tx, r.Board)
	}
	return b, err
}

// findChange returns the change to review or to go on from, if any, and why it was sent back.
func findChange(tx *store.Tx, node store.Node, submission int64) (change store.Submission, findings string, err error) {
	if submission == 0 && node.Integrates != "" {
		original, err := tx.Task(node.Integrates)
		if err != nil {
			return change, "", err
		}
		submission = original.Submission
	}
	if submission == 0 {
		return change, "", nil
	}
	if change, err = tx.Submission(submission); err != nil {
		return change, "", err
	}
	reviews, err := tx.Reviews(submission)
	for _, review := range reviews {
		if review.Verdict == string(abi.ReviewFail) && node.Integrates != change.Task {
			findings = work.Findings(review)
		}
	}
	return change, findings, err
}

func (a *performance) earlierTurns(tx *store.Tx, findings string) (told []prompt.Data, _ error) {
	attempts, err := tx.TaskAttempts(a.Run, a.Task)
	for _, past := range attempts {
		if (past.Outcome == store.Fruitless || past.Outcome == store.Held) && (past.Role == a.Role || a.Role == string(abi.RolePlan)) || past.Outcome == store.Rejected && past.Note != run.Excerpt(findings) {
			told = append(told, prompt.Quote(fmt.Sprintf("A turn to %s: %s", past.Role, past.Note)))
		}
	}
	return told[max(len(told)-maxRecalled, 0):], err
}

// answers has those about the task, and the remarks about the whole run or its topic, from earlier runs on the board too.
func (a *performance) answers(tx *store.Tx, r run.Run) (told []prompt.Data, _ error) {
	decisions, err := tx.Answers(r)
	for _, d := range decisions {
		about := slices.Contains(d.Tasks, a.Task) || d.Task == a.Task
		if d.Run == "" {
			about = run.Chosen(d).Effect == run.Continue
		}
		if d.Remark != "" && d.ChosenBy != run.Conductor && (about || d.Task == "") || about && !run.LacksAgent(d) {
			told = append(told, prompt.Quote("Question: "+d.Text, run.QuoteAnswer(d)))
		}
	}
	return told[max(len(told)-maxAnswers, 0):], err
}

// quoteBoard has a line of JSON for each task.
func quoteBoard(tx *store.Tx, board string) (prompt.Data, error) {
	var lines []string
	for task, err := range tx.Tasks(work.Filter{Board: board}) {
		if err != nil {
			return "", err
		}
		line, err := json.Marshal(run.StepOf(task.Spec))
		if err != nil {
			return "", err
		}
		own, err := run.IsPlanners(tx, task.ID)
		if err != nil {
			return "", err
		} else if !own {
			line = append(line, " (fixed)"...)
		}
		lines = append(lines, fmt.Sprintf("%s: %s", task.Status, line))
	}
	return prompt.Quote(lines...), nil
}

// prompt words a turn by the policy version that its attempt is pinned to.
func (a *performance) prompt(ctx context.Context, b prompt.Briefing, worktree *git.Repo) (string, error) {
	if err := a.recall(ctx, &b, worktree); err != nil {
		return "", err
	}
	if err := a.recallMessages(ctx, &b); err != nil {
		return "", err
	}
	prompts, err := a.rules.Prompts()
	if err != nil {
		return "", err
	}
	if run.IsJudge(a.Attempt) {
		return prompts.Render(prompt.Judge, b)
	}
	if b.Inputs != nil {
		return prompts.Render(prompt.Extract, b)
	}
	return prompts.Render(abi.Role(a.Role), b)
}
