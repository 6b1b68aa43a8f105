package conformance

import (
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/forgetest"
	"github.com/sluice/sluice/sdk/abi"
)

const status = "sluice/policy"

func posts(s *Scene) {
	head := s.Seed("a")["a"]

	draft := abi.PullDraft{Title: "Add a", Body: "Why.\n\nAnd how.", Base: "main", Branch: "a"}
	pull := Ask(s, abi.PutPull, draft)
	ref := pull.Ref()
	assert.Equal(s, []any{draft.Title, draft.Body, forgetest.Bot, abi.PullOpen, head}, []any{pull.Title, pull.Body, pull.Author.Login, pull.State, pull.Head})
	assert.Equal(s, abi.RefusedExists, Refusal(s, abi.PutPull, draft))
	s.Forge.SetDraft(ref.Number, true)
	draft.Number, draft.Title, draft.Body = ref.Number, "Add a file", ""
	assert.Equal(s, ref.Number, Ask(s, abi.PutPull, draft).Number)
	pull = s.Forge.Pull(ref.Number)
	assert.Contains(s, pull.Title, "Add a file")
	assert.Empty(s, pull.Body)
	assert.True(s, pull.Draft, "a new title leaves a draft a draft")

	for _, c := range []struct {
		verdict abi.Verdict
		want    abi.CheckStatus
	}{{abi.Pending, abi.CheckPending}, {abi.Pending, abi.CheckPending}, {abi.Pass, abi.CheckPassed}, {abi.Fail, abi.CheckFailed}, {abi.Pending, abi.CheckPending}} {
		description := "It is: " + string(c.verdict)
		Ask(s, abi.SetStatus, abi.CommitStatus{PullRef: ref, Name: status, Verdict: c.verdict, Description: description})
		assert.Equal(s, c.want, s.Forge.Status(head, status).Status)
		own := slices.DeleteFunc(Ask(s, abi.ListResults, ref), func(r abi.CheckResult) bool { return r.Name != status })
		require.NotEmpty(s, own)
		assert.Equal(s, []any{c.want, description}, []any{own[len(own)-1].Status, own[len(own)-1].Output})
	}

	comment := Ask(s, abi.PutComment, abi.CommentDraft{Number: ref.Number, Body: "First."})
	assert.Equal(s, []string{forgetest.Bot, "First."}, []string{comment.Author.Login, comment.Body})
	assert.Equal(s, comment.ID, Ask(s, abi.PutComment, abi.CommentDraft{Number: ref.Number, ID: comment.ID, Body: "Second."}).ID)
	assert.Equal(s, [][]string{{comment.ID, "Second."}}, each(s.Forge.Comments(ref.Number), func(c abi.Comment) []string { return []string{c.ID, c.Body} }))
	assert.Equal(s, abi.RefusedNotFound, Refusal(s, abi.PutComment, abi.CommentDraft{Number: ref.Number, ID: "999999", Body: "Lost."}))

	by := Ask(s, abi.GetSelf, struct{}{})
	lines := []abi.Annotation{{Path: "a", Line: 1, Body: "One."}, {Path: "a", Line: 3, Body: "Three."}, {Path: "a", Line: 2, Body: "Two."}}
	for _, posted := range [][]abi.Annotation{nil, lines[:2], lines, lines, {{Path: "a", Line: 2, Body: "One."}}} {
		Ask(s, abi.Annotate, abi.Annotations{PullRef: ref, By: by, Lines: posted})
	}
	assert.ElementsMatch(s, lines, s.Forge.Annotations(ref.Number))
	assert.Len(s, Ask(s, abi.GetTimeline, ref).Comments, 1, "a remark on a line is not in the conversation")
	for _, review := range Ask(s, abi.ListReviews, ref) {
		assert.Equal(s, abi.Commented, review.State, "remarks neither approve nor object")
	}

	Ask(s, abi.RequestReview, abi.ReviewRequest{Number: ref.Number, Logins: []string{alice}})
	Ask(s, abi.RequestReview, abi.ReviewRequest{Number: ref.Number, Teams: []string{forgetest.Team}})
	requested := Ask(s, abi.GetPull, ref).Requested
	assert.Contains(s, requested, alice)
	assert.True(s, slices.Contains(requested, forgetest.Team) || slices.Contains(requested, bob), "the team is asked, or else its members: %v", requested)
	for _, review := range Ask(s, abi.ListReviews, ref) {
		assert.Equal(s, forgetest.Bot, review.Reviewer.Login, "a request is no review")
	}

	draft.Close = true
	assert.Equal(s, abi.PullClosed, Ask(s, abi.PutPull, draft).State)
	assert.Equal(s, abi.PullClosed, s.Forge.Pull(ref.Number).State)
}

func merges(s *Scene) {
	s.Seed("squash", "merge", "rebase", "closed")
	var merged []int
	for _, method := range []string{"squash", "merge", "rebase"} {
		m := abi.Merge{PullRef: s.Open(method), Method: method, Title: "Land by " + method, Body: "Judged."}
		if method == "squash" {
			judged := m
			m.Head = s.Commit(method, "late", "Pushed just before the merge.\n")
			s.Push(m.Number, method)
			assert.Equal(s, abi.RefusedHeadMoved, s.Merge(judged))
			assert.Equal(s, abi.PullOpen, s.Forge.Pull(m.Number).State)
		}
		code := s.Merge(m)
		if method == "rebase" && code == abi.RefusedUnsupported { // a forge may leave that to the project's settings
			continue
		}
		require.Empty(s, code, method)
		merged = append(merged, m.Number)

		pull := Ask(s, abi.GetPull, m.PullRef)
		s.Repo.Git("fetch", "--quiet", s.Forge.Remote(carol), "main")
		assert.Equal(s, []any{abi.PullMerged, m.Head, s.Repo.Git("rev-parse", "FETCH_HEAD")}, []any{pull.State, pull.Head, pull.Merged}, method)
		assert.Equal(s, "one\ntwo\nthree", s.Repo.Git("show", "FETCH_HEAD:"+method))
		if method != "rebase" {
			assert.Contains(s, s.Repo.Git("log", "-1", "--format=%B", "FETCH_HEAD"), m.Title+"\n\nJudged.")
		}
		assert.Equal(s, method == "merge", s.Repo.Git("branch", "--list", "--merged", "FETCH_HEAD", method) != "", "only a merge keeps the branch's commits")
		if method == "squash" {
			assert.Contains(s, []abi.RefusalCode{abi.RefusedNotReady, ""}, Refusal(s, abi.MergePull, m), "it is merged already")
		}
	}

	closed := s.Open("closed")
	s.Forge.SetDraft(closed.Number, true)
	assert.Equal(s, abi.RefusedNotReady, Refusal(s, abi.MergePull, abi.Merge{PullRef: closed, Method: "merge", Title: "A draft"}))
	s.Forge.SetDraft(closed.Number, false)
	s.Forge.Close(closed.Number)
	assert.Equal(s, abi.RefusedNotReady, Refusal(s, abi.MergePull, abi.Merge{PullRef: closed, Method: "merge", Title: "Closed"}))
	number := func(p abi.Pull) int { return p.Number }
	assert.ElementsMatch(s, merged, each(Ask(s, abi.ListPulls, abi.PullQuery{State: abi.PullMerged}), number))
	last := each(Ask(s, abi.ListPulls, abi.PullQuery{State: abi.PullMerged, Most: 1}), number)
	assert.Len(s, last, 1, "one that was only closed does not count against Most")
	assert.Subset(s, merged, last)
}
