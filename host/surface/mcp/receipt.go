package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// The bounds of a result. Agents cut longer ones short, or refuse them.
const (
	maxReceiptBytes = 24 << 10
	maxSummaryBytes = 400
	maxOutputBytes  = 4 << 10 // of each check
	diffPageBytes   = 16 << 10
	taskPageLength  = 50
)

// receipt is the result of every tool, each of which fills in its own parts. None
// of its types has a place for a token.
type receipt struct {
	// Summary is one line on what happened and what comes next. It is in the receipt
	// because some agents show the model nothing else.
	Summary string       `json:"summary"`
	Error   *fault.Error `json:"error,omitempty"`
	Running bool         `json:"running,omitempty"`

	Task       *work.Task `json:"task,omitempty"`
	Leases     []string   `json:"leased_paths,omitempty"`
	WaitingFor []string   `json:"waiting_for,omitempty"`
	Tasks      []heading  `json:"tasks,omitempty"`
	Created    []string   `json:"created,omitempty"`

	Gates    []ruling         `json:"gates,omitempty"`
	Checks   []checkResult    `json:"checks,omitempty"`
	Reviews  []givenReview    `json:"reviews,omitempty"`
	Files    []changedFile    `json:"files,omitempty"`
	LeftOut  []change.LeftOut `json:"left_out,omitempty"`
	Unlocked []string         `json:"unlocked,omitempty"`
	// Head is the commit that Diff is of.
	Head     string   `json:"head,omitempty"`
	Diff     string   `json:"diff,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	note.Briefing
	Evidence []noteEvidence `json:"evidence,omitempty"`
	Note     int64          `json:"note_id,omitempty"`
	Impact   *radius        `json:"impact,omitempty"`

	// For an operator.
	Status  *overview.Status  `json:"status,omitempty"`
	Halt    *factory.Halt     `json:"turns,omitempty"`
	Resumed *factory.Unpaused `json:"runs,omitempty"`

	// NextAfter and NextOffset lead to the next page of Tasks and of Diff, if there is one.
	NextAfter  string `json:"next_after,omitempty"`
	NextOffset int    `json:"next_offset,omitempty"`
	// Truncated is true if any other text or list was cut to fit.
	Truncated bool `json:"truncated,omitempty"`

	// offset is where this page starts.
	offset int
}

// heading is a task in a list.
type heading struct {
	ID     string      `json:"task_id"`
	Board  string      `json:"board_id"`
	Title  string      `json:"title"`
	Status work.Status `json:"status"`
	Owner  string      `json:"owner,omitempty"`
}

type ruling struct {
	Gate       string        `json:"gate"`
	Mode       string        `json:"mode"`
	Verdict    abi.Verdict   `json:"verdict"`
	Findings   []abi.Finding `json:"findings,omitempty"`
	Overridden bool          `json:"overridden,omitempty"`
}

type givenReview struct {
	abi.Review
	Comments []work.Comment `json:"comments,omitempty"`
}

type checkResult struct {
	abi.Check
	// Output is the end of what a check printed that did not pass.
	Output string `json:"output,omitempty"`
}

type changedFile struct {
	Path      string         `json:"path"`
	OldPath   string         `json:"old_path,omitempty"`
	Status    abi.FileStatus `json:"status"`
	Additions int            `json:"additions"`
	Deletions int            `json:"deletions"`
}

func (r receipt) saying(format string, args ...any) receipt {
	r.Summary = fmt.Sprintf(format, args...)
	return r
}

// encode returns the receipt as JSON, once it has cut it down to size.
func (r *receipt) encode() ([]byte, error) {
	r.Summary = head(safetext.Squeeze(r.Summary), maxSummaryBytes)
	r.cutDiff(diffPageBytes)
	for most := diffPageBytes; ; most /= 2 {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r); err != nil || text.Len() <= maxReceiptBytes || most < bytesPerItem {
			return bytes.TrimSpace(text.Bytes()), err
		}
		r.cut(most)
	}
}

// bytesPerItem is what an entry of a list is reckoned to take.
const bytesPerItem = 64

// cut shortens each text and each list to about so many bytes.
func (r *receipt) cut(most int) {
	c := cutter{most: most, truncated: &r.Truncated}
	r.cutDiff(most)
	if fit := max(most/bytesPerItem, 1); len(r.Tasks) > fit {
		r.Tasks, r.NextAfter = r.Tasks[:fit], r.Tasks[fit-1].ID
	}
	for i := range r.Tasks {
		c.text(&r.Tasks[i].Title)
	}
	if r.Error != nil {
		c.text(&r.Error.Message)
	}
	var lists []*[]string
	if t := r.Task; t != nil {
		for _, text := range []*string{&t.Title, &t.Objective, &t.Acceptance, &t.Verify, &t.Note} {
			c.text(text)
		}
		lists = append(lists, &t.Dependencies, &t.Files, &t.Labels, &t.Authors)
	}
	if i := r.Impact; i != nil {
		lists = append(lists, &i.Tree)
		cutList(c, &i.Tests, nil)
		cutList(c, &i.Tasks, func(h *impact.Holder) { cutList(c, &h.Paths, nil) })
	}
	cutList(c, &r.Notes, func(n *abi.Note) { c.text(&n.Text); cutList(c, &n.Anchors, c.text) })
	cutList(c, &r.Evidence, func(e *noteEvidence) { c.text(&e.Quote) })
	cutList(c, &r.HandOvers, func(h *note.HandOver) { c.text(&h.Summary) })
	for _, list := range append(lists, &r.Leases, &r.Created, &r.WaitingFor, &r.Unlocked, &r.Warnings) {
		cutList(c, list, c.text)
	}
	cutList(c, &r.Gates, func(g *ruling) {
		cutList(c, &g.Findings, func(f *abi.Finding) {
			for _, text := range []*string{&f.Message, &f.Path, &f.Before, &f.After, &f.Subject, &f.Accepted} {
				c.text(text)
			}
		})
	})
	cutList(c, &r.Checks, func(check *checkResult) { check.Output = safetext.Tail(check.Output, most); c.text(&check.Reason) })
	cutList(c, &r.Reviews, func(review *givenReview) {
		c.text(&review.Evidence)
		cutList(c, &review.Comments, func(comment *work.Comment) { c.text(&comment.Text); c.text(&comment.LineText) })
	})
	if s := r.Status; s != nil {
		for _, list := range []*[]overview.Item{&s.Advanced, &s.Running, &s.NeedsYou} {
			cutList(c, list, nil)
		}
		cutList(c, &s.Idle, nil)
	}
	if h := r.Halt; h != nil {
		cutList(c, &h.Ended, nil)
		cutList(c, &h.Unconfirmed, nil)
	}
	cutList(c, &r.Files, nil)
	cutList(c, &r.LeftOut, nil)
}

// cutDiff ends the page after a whole line, if one fits.
func (r *receipt) cutDiff(most int) {
	if len(r.Diff) <= most {
		return
	}
	r.Diff = head(r.Diff, most)
	if end := strings.LastIndexByte(r.Diff, '\n'); end >= 0 {
		r.Diff = r.Diff[:end+1]
	}
	r.NextOffset = r.offset + len(r.Diff)
}

type cutter struct {
	most      int
	truncated *bool
}

func (c cutter) text(text *string) {
	if len(*text) > c.most {
		*text, *c.truncated = head(*text, c.most), true
	}
}

// cutList leaves the list that it was given alone, since a manager may hold it too.
func cutList[T any](c cutter, list *[]T, cutItem func(*T)) {
	kept := append([]T{}, (*list)[:min(len(*list), c.most/bytesPerItem)]...)
	*c.truncated = *c.truncated || len(kept) < len(*list)
	for i := 0; i < len(kept) && cutItem != nil; i++ {
		cutItem(&kept[i])
	}
	*list = kept
}

// head returns the first bytes of a text, and splits no character.
func head(text string, most int) string {
	if len(text) <= most {
		return text
	}
	for least := most - utf8.UTFMax; most > least && !utf8.RuneStart(text[most]); {
		most--
	}
	return text[:most]
}
