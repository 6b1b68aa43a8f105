package forgetest

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk/abi"
)

// fakePull is a pull request or, as on GitHub, an issue.
type fakePull struct {
	abi.Pull
	issue      bool
	blockers   []*fakePull
	from       fakeBranch
	baseCommit string // the base's tip at the last push, as the forges remember it
	created    time.Time
	deciding   *fakeRun // the pipeline that GitLab last made the head's
	history    []*fakeEntry
}

func (p *fakePull) isOpen() bool { return p.State == abi.PullOpen }

// entries returns those of a pull request's history that are of the given kinds.
func (p *fakePull) entries(kinds ...entryKind) []*fakeEntry {
	return keep(p.history, func(e *fakeEntry) bool { return slices.Contains(kinds, e.kind) })
}

type entryKind int

// The kinds of a [fakeEntry], each with what its text is.
const (
	entryComment  entryKind = iota // the body
	entryReview                    // the body
	entryRemark                    // the body of a comment on a line
	entryHead                      // the base's tip at that time
	entryLabel                     // the label
	entryUnlabel                   // the label
	entryRetarget                  // the new base
	entryClose
	entryReopen
	entryRename // the new title
	entryEdit   // the new body
	entryAssign
)

// fakeEntry is something that happened on a pull request.
type fakeEntry struct {
	id            int
	kind          entryKind
	actor, editor string
	text          string
	commit        string // the head at that time
	state         abi.ReviewState
	path          string // of a remark, or the old base
	line          int
	resolved      bool
	at, updated   time.Time
}

func (f *Fake) record(p *fakePull, e fakeEntry) *fakeEntry {
	e.id, e.commit, e.at = f.nextID(), p.Head, f.tick()
	e.updated = e.at
	p.history = append(p.history, &e)
	return &e
}

// touch dates a change to a pull request, and announces it.
func (f *Fake) touch(p *fakePull, action string) {
	p.Updated = f.last
	f.announce(fakeEvent{action: action, pull: p})
}

// follow brings a pull request to the tip of its branch.
func (f *Fake) follow(p *fakePull) {
	p.Head, p.baseCommit = f.tips[p.from], f.tip(p.Base)
	f.writeGit(f.front.pullRef(p.Number), p.Head)
	f.record(p, fakeEntry{kind: entryHead, text: p.baseCommit})
}

func (f *Fake) open(author string, draft abi.PullDraft) *fakePull {
	number := len(f.pulls) + 1
	p := &fakePull{from: fakeBranch{repoOf(author), draft.Branch}, created: f.tick(), Pull: abi.Pull{
		Number: number, URL: f.front.pullURL(number), Title: draft.Title, Body: draft.Body, Author: abi.Account{Login: author},
		State: abi.PullOpen, Base: draft.Base, Branch: draft.Branch, Fork: author == Stranger,
	}}
	f.pulls = append(f.pulls, p)
	f.follow(p)
	f.touch(p, "opened")
	return p
}

// isProposed tells whether a branch has an open pull request to that base.
func (f *Fake) isProposed(branch, base string) bool {
	return slices.ContainsFunc(f.pulls, func(p *fakePull) bool {
		return p.isOpen() && p.from == fakeBranch{fakeRepo, branch} && p.Base == base
	})
}

func (f *Fake) comment(p *fakePull, author, body string) *fakeEntry {
	defer f.touch(p, "commented")
	return f.record(p, fakeEntry{kind: entryComment, actor: author, text: body})
}

// edit changes the text of a comment or a review, which keeps its author's name. It returns nil if there is none.
func (f *Fake) edit(p *fakePull, id, editor, body string) *fakeEntry {
	for _, e := range p.entries(entryComment, entryReview) {
		if strconv.Itoa(e.id) == id {
			e.text, e.editor, e.updated = body, editor, f.tick()
			f.touch(p, "commented")
			return e
		}
	}
	return nil
}

func (f *Fake) request(p *fakePull, names []string) {
	for _, name := range names {
		if !slices.Contains(p.Requested, name) {
			p.Requested = append(p.Requested, name)
		}
	}
	f.tick()
	f.touch(p, "review_requested")
}

// hold returns why a pull request may not be merged, or "".
func (f *Fake) hold(p *fakePull) string {
	if !p.isOpen() || p.Draft {
		return "Pull Request is not mergeable"
	}
	for _, name := range f.required {
		if status := f.status(p.Head, name).Status; status != abi.CheckPassed && status != abi.CheckSkipped {
			return fmt.Sprintf("Required status check %q is expected.", name)
		}
	}
	return ""
}

// land moves a pull request's base to the commit that merges it.
func (f *Fake) land(p *fakePull, actor, commit, message string) {
	p.State, p.Merged, p.baseCommit = abi.PullMerged, commit, f.tip(p.Base)
	f.closeIssues(actor, message+"\n"+prose(p.Body))
	f.writeGit("refs/heads/"+p.Base, commit)
	f.moved(fakeBranch{fakeRepo, p.Base}, commit, actor)
	f.record(p, fakeEntry{kind: entryClose, actor: actor})
	f.touch(p, "closed")
}

// find returns a pull request for the test's own use.
func (f *Fake) find(number int) *fakePull {
	f.tb.Helper()
	require.True(f.tb, 0 < number && number <= len(f.pulls), "there is no pull request or issue %d", number)
	return f.pulls[number-1]
}

// Open makes a pull request from a branch that was pushed to the author's remote. It starts no process.
func (f *Fake) Open(author, branch, base, title string) int {
	f.tb.Helper()
	defer f.lock()()
	require.NotEmpty(f.tb, f.tips[fakeBranch{repoOf(author), branch}], "%s has not pushed %s", author, branch)
	require.NotEmpty(f.tb, f.tip(base), "nobody has pushed %s", base)
	return f.open(author, abi.PullDraft{Title: title, Base: base, Branch: branch}).Number
}

// Sync only checks the head, for the fake notices each push at once.
func (f *Fake) Sync(number int, head string) {
	f.tb.Helper()
	require.Equal(f.tb, head, f.Pull(number).Head)
}

// Review reviews the present head. [abi.Dismissed] dismisses the reviewer's earlier reviews.
func (f *Fake) Review(number int, reviewer string, state abi.ReviewState, body string) {
	defer f.lock()()
	p := f.find(number)
	defer f.touch(p, "reviewed")
	if state != abi.Dismissed {
		f.record(p, fakeEntry{kind: entryReview, actor: reviewer, state: state, text: body})
		p.Requested = keep(p.Requested, func(name string) bool { return name != reviewer })
		return
	}
	f.tick()
	for _, e := range p.entries(entryReview) {
		if e.actor == reviewer && e.state != abi.Commented {
			e.state = abi.Dismissed
		}
	}
}

// Remark gives a review that has only comments on lines.
func (f *Fake) Remark(number int, reviewer string, lines ...abi.Annotation) {
	defer f.lock()()
	p := f.find(number)
	for _, line := range lines {
		f.record(p, fakeEntry{kind: entryRemark, actor: reviewer, text: line.Body, path: line.Path, line: line.Line})
	}
	f.record(p, fakeEntry{kind: entryReview, actor: reviewer, state: abi.Commented})
	f.touch(p, "reviewed")
}

// Resolve marks the remarks on a line as resolved.
func (f *Fake) Resolve(number int, path string, line int) {
	defer f.lock()()
	for _, e := range f.find(number).entries(entryRemark) {
		e.resolved = e.resolved || e.path == path && e.line == line
	}
}

// EditReview changes the text of a reviewer's last review, as any writer can on GitHub.
func (f *Fake) EditReview(number int, editor, reviewer, body string) {
	f.tb.Helper()
	defer f.lock()()
	p := f.find(number)
	reviews := keep(p.entries(entryReview), func(e *fakeEntry) bool { return e.actor == reviewer })
	require.NotEmpty(f.tb, reviews)
	f.edit(p, strconv.Itoa(reviews[len(reviews)-1].id), editor, body)
}

// Comment adds to the conversation.
func (f *Fake) Comment(number int, author, body string) (id string) {
	defer f.lock()()
	return strconv.Itoa(f.comment(f.find(number), author, body).id)
}

// EditComment changes a comment, which keeps its author's name.
func (f *Fake) EditComment(number int, editor, id, body string) {
	f.tb.Helper()
	defer f.lock()()
	require.NotNil(f.tb, f.edit(f.find(number), id, editor, body), "there is no comment %s", id)
}

// DeleteComment removes a comment without a trace.
func (f *Fake) DeleteComment(number int, id string) {
	defer f.lock()()
	p := f.find(number)
	p.history = keep(p.history, func(e *fakeEntry) bool { return strconv.Itoa(e.id) != id })
	f.tick()
	f.touch(p, "commented")
}

// Label adds or removes a label.
func (f *Fake) Label(number int, actor, label string, on bool) {
	defer f.lock()()
	f.label(f.find(number), actor, label, on)
}

func (f *Fake) label(p *fakePull, actor, label string, on bool) {
	kind, action := entryUnlabel, "unlabeled"
	if p.issue && slices.Contains(p.Labels, label) == on {
		return
	}
	p.Labels = keep(p.Labels, func(name string) bool { return name != label })
	if on {
		p.Labels, kind, action = append(p.Labels, label), entryLabel, "labeled"
	}
	f.record(p, fakeEntry{kind: kind, actor: actor, text: label})
	f.touch(p, action)
}

// SetDraft marks a pull request as a draft, or as ready.
func (f *Fake) SetDraft(number int, draft bool) {
	defer f.lock()()
	p := f.find(number)
	p.Draft = draft
	f.tick()
	f.touch(p, "edited")
}

// Retarget changes the base, and keeps the head and its reviews.
func (f *Fake) Retarget(number int, base string) {
	defer f.lock()()
	p := f.find(number)
	f.record(p, fakeEntry{kind: entryRetarget, actor: p.Author.Login, text: base, path: p.Base})
	p.Base, p.baseCommit = base, f.tip(base)
	f.touch(p, "edited")
}

// Close closes a pull request, which then no longer follows its branch.
func (f *Fake) Close(number int) {
	defer f.lock()()
	f.shut(f.find(number))
}

func (f *Fake) shut(p *fakePull) {
	p.State = abi.PullClosed
	f.record(p, fakeEntry{kind: entryClose, actor: p.Author.Login})
	f.touch(p, "closed")
}

// Reopen opens a closed pull request again, at the tip of its branch.
func (f *Fake) Reopen(number int) {
	defer f.lock()()
	p := f.find(number)
	p.State = abi.PullOpen
	f.record(p, fakeEntry{kind: entryReopen, actor: p.Author.Login})
	f.follow(p)
	f.touch(p, "reopened")
}

// Pull returns a pull request as the fake has it.
func (f *Fake) Pull(number int) abi.Pull {
	defer f.lock()()
	p := f.find(number).Pull
	p.Labels, p.Requested = append([]string(nil), p.Labels...), append([]string(nil), p.Requested...)
	return p
}

// Comments returns the conversation.
func (f *Fake) Comments(number int) (comments []abi.Comment) {
	defer f.lock()()
	for _, e := range f.find(number).entries(entryComment) {
		comments = append(comments, abi.Comment{ID: strconv.Itoa(e.id), Author: abi.Account{Login: e.actor}, Body: e.text, At: e.at, Edited: e.editor != ""})
	}
	return comments
}

// Annotations returns the remarks on lines.
func (f *Fake) Annotations(number int) (lines []abi.Annotation) {
	defer f.lock()()
	for _, e := range f.find(number).entries(entryRemark) {
		lines = append(lines, abi.Annotation{Path: e.path, Line: e.line, Body: e.text})
	}
	return lines
}
