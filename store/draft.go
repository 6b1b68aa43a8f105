package store

import (
	"cmp"
	"slices"
)

// RuleDraft is a rule that Sluice offers for a finding which reviewers keep raising. Nothing applies it.
type RuleDraft struct {
	ID    int64      `json:"draft_id"`
	State DraftState `json:"state"`
	At    Time       `json:"at"`
	// Summary is the finding in one reviewer's words, and Tasks counts those on which it was raised.
	Summary string `json:"summary"`
	Tasks   int    `json:"tasks"`
	// Pattern is what the flagged lines have in common. With one, Source is Starlark. Without, it is a
	// template for the reviewers' prompt.
	Pattern  string          `json:"pattern,omitempty"`
	Source   string          `json:"source"`
	Findings []RaisedFinding `json:"findings"`
	// Backtest is nil for an instruction, which only an agent could try.
	Backtest *DraftBacktest `json:"backtest,omitempty"`
	// File is where it has been saved.
	File string `json:"file,omitempty"`
}

// DraftState is what an operator has done with a [RuleDraft].
type DraftState string

// The states.
const (
	DraftOffered   DraftState = "offered"
	DraftSaved     DraftState = "saved"
	DraftDismissed DraftState = "dismissed"
)

// RaisedFinding is one thing that a review has said.
type RaisedFinding struct {
	// Key tells it from all others.
	Key      string `json:"key"`
	Task     string `json:"task_id"`
	Reviewer string `json:"reviewer"`
	Text     string `json:"text"`
	// These are set if it is about a line of the change.
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`
	LineText string `json:"line_text,omitempty"`
	// Caught is true if the draft refuses that line or, if there is none, the change.
	Caught bool `json:"caught"`
}

// DraftBacktest is what a [RuleDraft] would have done.
type DraftBacktest struct {
	// Caught counts its own findings that it catches.
	Caught int `json:"caught"`
	// Of the target's last commits it has judged so many, and Refused some. Examples are the newest of those.
	Commits  int             `json:"commits"`
	Refused  int             `json:"refused"`
	Examples []RefusedCommit `json:"examples,omitempty"`
}

// RefusedCommit is one that has landed, and the line at which a draft would have refused it.
type RefusedCommit struct {
	Commit string `json:"commit"`
	Title  string `json:"title"`
	Path   string `json:"path"`
	Line   int    `json:"line"`
}

const selectDrafts = `SELECT detail FROM rule_drafts `

func draftColumns(d *RuleDraft) []any { return []any{document{d}} }

// SaveDraft replaces one, or adds one that has no id and gives it the next.
func (tx *Tx) SaveDraft(d *RuleDraft) (err error) {
	if d.ID == 0 {
		if d.ID, err = first(each(tx, scalar[int64], `SELECT coalesce(max(number), 0) + 1 FROM rule_drafts`)); err != nil {
			return err
		}
	}
	return tx.exec(`
		INSERT INTO rule_drafts (number, state, detail) VALUES ($1, $2, $3)
		ON CONFLICT (number) DO UPDATE SET state = $2, detail = $3`, d.ID, d.State, document{d})
}

// Draft returns one, or [ErrNotFound].
func (tx *Tx) Draft(id int64) (RuleDraft, error) {
	return first(each(tx, draftColumns, selectDrafts+`WHERE number = $1`, id))
}

// Drafts returns all, oldest first.
func (tx *Tx) Drafts() ([]RuleDraft, error) {
	return collect(each(tx, draftColumns, selectDrafts+`ORDER BY number`))
}

// OfferedDrafts returns those that wait for an operator, oldest first.
func (tx *Tx) OfferedDrafts() ([]RuleDraft, error) {
	return collect(each(tx, draftColumns, selectDrafts+`WHERE state = $1 ORDER BY number`, DraftOffered))
}

// Criticism is a review that has failed a change, or has commented on its lines.
type Criticism struct {
	PastReview
	// ID tells it from all others.
	ID   string
	Task string
}

// Criticisms returns those among the last so many reviews of tasks, and of pull requests, newest first.
func (tx *Tx) Criticisms(reviews int) ([]Criticism, error) {
	into := func(c *Criticism) []any {
		return append(reviewColumns(&c.Review), &c.Submission, &c.Base, &c.Head, &c.ID, &c.Task)
	}
	all, err := collect(each(tx, into, `
		SELECT r.reviewer, r.verdict, r.evidence, r.comments, r.human, r.created_at, s.id, s.base, s.head, r.id, s.task_id
		FROM (SELECT * FROM reviews ORDER BY id DESC LIMIT $1) r JOIN submissions s ON s.id = r.submission_id
		WHERE r.verdict = 'FAIL' OR r.comments NOT IN ('null', '[]') ORDER BY r.id DESC`, reviews))
	onPulls, pullsErr := collect(each(tx, pullReviewColumns, `SELECT detail FROM pull_reviews ORDER BY seq DESC LIMIT $1`, reviews))
	for _, p := range onPulls {
		all = append(all, Criticism{PastReview{Review: p.Review(), Base: p.Base, Head: p.Head}, p.Key, p.Task})
	}
	slices.SortStableFunc(all, func(a, b Criticism) int { return cmp.Compare(b.CreatedAt, a.CreatedAt) })
	return all, cmp.Or(err, pullsErr)
}

const draftedThrough Setting = "last review drafted from"

// UndraftedReview returns a number that grows with each review, or zero if [Tx.MarkDrafted] has been told of it.
func (tx *Tx) UndraftedReview() (int64, error) {
	through, err := readSetting[int64](tx, draftedThrough)
	if err != nil {
		return 0, err
	}
	last, err := first(each(tx, scalar[int64], `SELECT (SELECT coalesce(max(id), 0) FROM reviews) + (SELECT coalesce(max(seq), 0) FROM pull_reviews)`))
	if last == through {
		return 0, err
	}
	return last, err
}

// MarkDrafted records that rules have been drafted from the reviews up to one.
func (tx *Tx) MarkDrafted(review int64) error { return saveSetting(tx, draftedThrough, review) }
