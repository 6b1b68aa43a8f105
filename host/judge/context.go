package judge

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/gate"
	"github.com/sluice/sluice/host/jsonc"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// Context is what a forge knows of a pull request. docs/ci.md describes its
// file, whose writer is trusted. The zero Context knows nothing.
type Context struct {
	Author    string            `json:"author"`
	Title     string            `json:"title"`
	Body      string            `json:"body"`
	Labels    []string          `json:"labels"`
	Reviews   []contextReview   `json:"reviews"`
	Checks    []contextCheck    `json:"checks"`
	Overrides []contextOverride `json:"overrides"`
}

type contextReview struct {
	Reviewer string      `json:"reviewer"`
	Verdict  reviewState `json:"verdict"`
	Commit   commitID    `json:"commit"`
	Body     string      `json:"body"`
	Bot      bool        `json:"bot"`
}

type contextCheck struct {
	Name   string     `json:"name"`
	Status checkState `json:"status"`
	Commit commitID   `json:"commit"`
}

type contextOverride struct {
	Gate   string   `json:"gate"`
	By     string   `json:"by"`
	Reason string   `json:"reason"`
	Commit commitID `json:"commit"`
}

// ReadContext reads a context file, which errors call name.
func ReadContext(name string, r io.Reader) (Context, error) {
	src, err := io.ReadAll(io.LimitReader(r, jsonc.MaxBytes+1))
	if err != nil {
		return Context{}, fmt.Errorf("read %s: %w", name, err)
	}
	root, err := jsonc.Parse(name, src, fault.Invalid)
	if err != nil {
		return Context{}, err
	}
	var c Context
	err = cmp.Or(root.Decode(&c),
		requireEach(root.Get("reviews"), "reviewer", "verdict", "commit"),
		requireEach(root.Get("checks"), "name", "status"),
		requireEach(root.Get("overrides"), "gate", "by", "reason", "commit"))
	if err == nil && len(c.Reviews) > 0 && strings.TrimSpace(c.Author) == "" {
		err = root.Errorf(`there are reviews, but no "author"`).WithHint("Name the author, whose own review must not count.")
	}
	return c, err
}

// requireEach refuses a list in which an object lacks a key or leaves it blank.
func requireEach(list jsonc.Node, keys ...string) error {
	for _, element := range list.Elements() {
		if err := element.Require(keys...); err != nil {
			return err
		}
		for _, key := range keys {
			var text string
			if element.Get(key).Decode(&text) == nil && strings.TrimSpace(text) == "" {
				return element.Get(key).Want("some text")
			}
		}
	}
	return nil
}

// Facts returns what the context says of the commit head, and a sentence for
// each review or override that does not count.
func (c Context) Facts(head string) (facts Facts, ignored []string) {
	facts.Task = abi.Task{Title: c.Title, Objective: c.Body, Labels: c.Labels}
	if c.Author != "" {
		facts.Task.Authors = []string{c.Author}
	}
	stale := func(what string, commit commitID) {
		ignored = append(ignored, fmt.Sprintf("%s does not count: it is of commit %.12s, not %.12s", what, commit, head))
	}
	for _, r := range c.Reviews {
		switch {
		case r.Verdict == commented:
		case r.Verdict == dismissed:
			facts.Reviews = slices.DeleteFunc(facts.Reviews, func(earlier abi.Review) bool { return work.SameName(earlier.Reviewer, r.Reviewer) })
		case string(r.Commit) != head:
			stale("a review by "+r.Reviewer, r.Commit)
		default:
			human := !r.Bot && !strings.HasSuffix(strings.ToLower(r.Reviewer), "[bot]")
			facts.Reviews = append(facts.Reviews, abi.Review{Reviewer: r.Reviewer, Verdict: abi.ReviewVerdict(r.Verdict), Evidence: r.Body, Human: human})
		}
	}
	for _, check := range c.Checks {
		if check.Commit == "" || string(check.Commit) == head {
			facts.Checks = append(facts.Checks, abi.Check{Name: check.Name, Status: abi.CheckStatus(check.Status)})
		}
	}
	for _, o := range c.Overrides {
		if string(o.Commit) == head {
			facts.Overrides = append(facts.Overrides, gate.Override{Gate: o.Gate, By: o.By, Reason: o.Reason})
		} else {
			stale("the override of "+o.Gate+" by "+o.By, o.Commit)
		}
	}
	return facts, ignored
}

// commitID is a full id. Another commit can be made to match a short one.
type commitID string

func (id *commitID) DecodeJSONC(n jsonc.Node) error {
	var text string
	if err := n.Decode(&text); err != nil {
		return err
	}
	if text = strings.ToLower(text); len(text) != 40 && len(text) != 64 || strings.Trim(text, "0123456789abcdef") != "" {
		return n.Want("the full id of a commit")
	}
	*id = commitID(text)
	return nil
}

// reviewState is an [abi.ReviewVerdict], or one of the two that are none.
type reviewState string

const commented, dismissed reviewState = "commented", "dismissed"

func (s *reviewState) DecodeJSONC(n jsonc.Node) (err error) {
	const pass, fail = reviewState(abi.ReviewPass), reviewState(abi.ReviewFail)
	*s, err = decodeWord(n, "verdict", map[string]reviewState{
		"pass": pass, "approved": pass, "fail": fail, "changes_requested": fail,
		"commented": commented, "pending": commented, "dismissed": dismissed,
	})
	return err
}

type checkState abi.CheckStatus

func (s *checkState) DecodeJSONC(n jsonc.Node) error {
	status, err := decodeWord(n, "status", map[string]abi.CheckStatus{
		"passed": abi.CheckPassed, "success": abi.CheckPassed,
		"skipped": abi.CheckSkipped, "neutral": abi.CheckSkipped,
		"failed": abi.CheckFailed, "failure": abi.CheckFailed, "error": abi.CheckFailed, "cancelled": abi.CheckFailed,
		"action_required": abi.CheckFailed, "startup_failure": abi.CheckFailed, "stale": abi.CheckFailed,
		"timed_out": abi.CheckTimedOut,
		"pending":   abi.CheckPending, "queued": abi.CheckPending, "in_progress": abi.CheckPending,
	})
	*s = checkState(status)
	return err
}

// decodeWord reads one of some words, Sluice's or GitHub's, in any letter case.
func decodeWord[T any](n jsonc.Node, what string, meanings map[string]T) (meaning T, err error) {
	var word string
	if err := n.Decode(&word); err != nil {
		return meaning, err
	}
	meaning, known := meanings[strings.ToLower(word)]
	if !known {
		return meaning, n.Unknown(what, word, slices.Sorted(maps.Keys(meanings)))
	}
	return meaning, nil
}
