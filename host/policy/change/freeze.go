package change

import (
	"context"
	"maps"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/sdk/abi"
)

const (
	refPrefix = "refs/sluice/"
	// Both are followed by a frozen change's head, and the second then by "-" and the author's tip.
	changeRefs, commitRefs = refPrefix + "changes/", refPrefix + "commits/"
)

// Freeze commits a task's change, durably, under refs/sluice/changes/, and keeps
// the author's own commits under refs/sluice/commits/. It leaves HEAD, the index
// and all files alone. It fails with [fault.Leased] for a write
// into another task's lease, [fault.DirtySubmodule], [fault.TooLarge], or
// [fault.Invalid] for a name that is not UTF-8.
func Freeze(ctx context.Context, repo *git.Repo, req Request) (*Frozen, error) {
	if err := (Depot{repo, req.Remote}).Need(ctx, neighbours(req.Accepted)...); err != nil { // a server has frozen them anew
		return nil, err
	}
	repo, end := repo.Session()
	defer end()
	s, err := newSurvey(ctx, repo, req)
	if err != nil {
		return nil, err
	}
	split := division{done: git.Entries{}, change: git.Entries{}, leftOut: map[string]LeftOut{}}
	for _, edit := range s.fromTarget {
		split.leave(edit.Path, FromTarget, "")
	}
	for _, f := range s.files {
		if err := split.assign(s, f); err != nil {
			return nil, err
		}
	}
	if err := git.CheckFileCount(len(split.change)); err != nil {
		return nil, err
	}

	frozen := &Frozen{Commits: split.ownCommits(s), Author: s.author, Branch: s.status.Branch, LeftOut: []LeftOut{}, paths: split.change.Paths()}
	for _, path := range slices.Sorted(maps.Keys(split.leftOut)) {
		frozen.LeftOut = append(frozen.LeftOut, split.leftOut[path])
	}
	if frozen.Base, frozen.Head, err = split.commit(ctx, s, frozen.message(req)); err != nil {
		return nil, err
	}
	return frozen, frozen.keep(ctx, repo)
}

func (f *Frozen) keep(ctx context.Context, repo *git.Repo) error {
	if err := repo.SetRef(ctx, changeRefs+f.Head, f.Head); err != nil || len(f.Commits) == 0 {
		return err
	}
	return repo.SetRef(ctx, commitRefs+f.Head+"-"+f.Tip(), f.Tip()) // their messages must outlive an amend or a rebase
}

func (f *Frozen) message(req Request) string {
	if !req.History || f.Tip() == "" {
		return req.Message
	}
	return req.Message + "\n\nWith the commits up to " + f.Tip()
}

// Message is that of a task's frozen commits.
func Message(task string) string { return "Task " + task }

// division sorts the files that differ from the origin.
type division struct {
	// done leads from the origin to the change's base, and change on to its head.
	done, change git.Entries
	leftOut      map[string]LeftOut
}

func (d division) leave(path string, reason Reason, task string) {
	d.leftOut[path] = LeftOut{path, reason, task}
}

// assign applies the rules of what is in a change to one file.
func (d division) assign(s *survey, f *file) error {
	steps := s.steps[f.path]
	done := steps.replay(f.origin)
	other, submitted := steps.submitter(f.now)
	submitted = submitted && !f.unread
	if submitted && other.done {
		done.Entry, done.task = f.now, other.task
	}
	if done.Entry != f.origin {
		d.done[f.path] = done.Entry
	}

	switch {
	case f.state == git.NestedRepository && !done.Exists():
		d.leave(f.path, NestedRepository, "")
	case f.now == done.Entry && !f.unread:
		if done.Entry != f.origin {
			d.leave(f.path, Done, done.task)
		}
	case f.lease.accounts():
		d.leave(f.path, Leased, f.lease.Task)
	case submitted:
		d.leave(f.path, Submitted, other.task)
	case hasContent(s.repo, f.path, s.req.PolicyFiles[f.path]):
		d.leave(f.path, Policy, "")
	case f.untouched && done.earlier[f.head]:
		d.leave(f.path, Untouched, "")
	case f.lease.Task != "":
		return trespass(f)
	default:
		delete(d.leftOut, f.path)
		d.change[f.path] = f.now
		if f.untouched { // only what was committed is the task's
			d.change[f.path] = f.head
		}
		return checkName(f.path)
	}
	return nil
}

// Holder is, within a [fault.Leased] or [fault.Guarded] error, the task that is in the way of a path.
type Holder struct{ Task, Path string }

func (h Holder) Error() string { return h.Task }

func trespass(f *file) error {
	holder := "leases"
	if f.lease.Reserved {
		holder = "has in review"
	}
	return fault.Leased.New("the change writes %q, which task %w %s", f.path, Holder{f.lease.Task, f.path}, holder).
		WithHint("Undo your edits to that file, or submit again when %s is done.", f.lease.Task)
}

// hasContent reports whether a file passes a test, if there is one.
func hasContent(repo *git.Repo, path string, test func([]byte) bool) bool {
	if test == nil {
		return false
	}
	if info, err := repo.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxPolicyFile {
		return false
	}
	content, err := os.ReadFile(repo.Path(path))
	return err == nil && test(content)
}

// maxPolicyFile is the size of the largest plugin module.
const maxPolicyFile = 32 << 20

// ownCommits passes over landings, and commits that hold nothing but other work.
func (d division) ownCommits(s *survey) []abi.Commit {
	stacked := versionsIn(s.stacked)
	own := func(edit git.Edit) bool {
		_, leftOut := d.leftOut[edit.Path]
		return !leftOut && !stacked[version{edit.Path, edit.New}]
	}
	return Describe(slices.DeleteFunc(slices.Clone(s.commits), func(commit git.Commit) bool {
		edits := s.edits[commit.ID]
		return s.landed[commit.ID] || len(edits) > 0 && !slices.ContainsFunc(edits, own)
	}))
}

// commit stores the change's base and head, dated at the task's start.
func (d division) commit(ctx context.Context, s *survey, message string) (base, head string, err error) {
	base = s.origin
	var group errgroup.Group
	if len(d.done) > 0 || base == "" {
		group.Go(func() error {
			tree, err := s.repo.WriteTree(ctx, s.origin, d.done)
			if err == nil {
				base, err = s.repo.WriteCommit(ctx, tree, doneMessage, s.start.Time, s.origin)
			}
			return err
		})
	}
	files := maps.Clone(d.done)
	maps.Copy(files, d.change)
	var tree string
	group.Go(func() (err error) { tree, err = s.repo.WriteTree(ctx, s.origin, files); return })
	if err := group.Wait(); err != nil {
		return "", "", err
	}
	head, err = s.repo.WriteCommit(ctx, tree, message, s.start.Time, base)
	return base, head, err
}
