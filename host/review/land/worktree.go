package land

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/git"
)

// update is what it takes for a worktree to follow its branch and keep everybody's edits.
type update struct {
	Root  string     `json:"root"`
	Files []git.Edit `json:"files"`
	Index []git.Edit `json:"index"`
	// Unwatched are the marks that those files have, or get, in the index.
	Unwatched map[string]bool `json:"unwatched"`
}

// obstacle is uncommitted work that a landing would overwrite, or that would undo it if committed.
type obstacle struct {
	root  string
	paths []string
}

func (o *obstacle) Error() string {
	return "uncommitted work in " + o.root + " is in the way, in " + change.ListPaths(o.paths)
}

// planner works out an update. It changes nothing.
type planner struct {
	update
	worktree *git.Repo
	// submitted has the files as they were frozen in this very worktree. Edits there build on them.
	submitted git.Entries
	staged    *git.Index
	disk      git.Entries
	blocked   []string
}

// plan fails with an [obstacle] if it must.
func plan(ctx context.Context, worktree *git.Repo, edits []git.Edit, submitted git.Entries) (_ update, err error) {
	p := planner{update: update{Root: worktree.Root, Unwatched: map[string]bool{}}, worktree: worktree, submitted: submitted}
	if p.staged, err = worktree.Index(ctx); err != nil {
		return p.update, err
	}
	if p.disk, err = worktree.Store(ctx, p.staged, git.Paths(edits)); err != nil {
		return p.update, err
	}
	outside, err := worktree.OutsideSparse(ctx, git.Outcome(edits))
	if err != nil {
		return p.update, err
	}
	for _, edit := range edits {
		_, missing := worktree.Lstat(edit.Path)
		offDisk := missing != nil && (outside[edit.Path] || p.staged.Unwatched[edit.Path])
		if sparse, marked := p.staged.Unwatched[edit.Path]; marked || offDisk {
			p.Unwatched[edit.Path] = sparse || offDisk
		}
		if err := p.add(ctx, edit, offDisk); err != nil {
			return p.update, err
		}
	}
	if p.blocked = append(p.blocked, p.displaced()...); p.blocked != nil {
		return p.update, &obstacle{worktree.Root, slices.Sorted(slices.Values(p.blocked))}
	}
	return p.update, nil
}

func (p *planner) add(ctx context.Context, edit git.Edit, offDisk bool) (err error) {
	staged, file := p.staged.Files[edit.Path], p.disk[edit.Path]
	next, clean := edit.New, !p.staged.Unmerged[edit.Path]
	switch {
	case !clean, offDisk:
	case edit.Old.Submodule(): // as git does, it leaves the folder to `git submodule update`
	default:
		if next, clean, err = p.carry(ctx, edit, file); next != file && clean {
			p.Files = append(p.Files, git.Edit{Path: edit.Path, Old: file, New: next})
		}
	}

	_, own := p.submitted[edit.Path]
	switch {
	case err != nil || !clean:
	case staged == edit.Old || file == edit.New:
		next = edit.New
	case staged == file && !offDisk:
	case own: // an earlier draft of what lands
		next = edit.New
	default:
		next, clean, err = p.worktree.MergeFile(ctx, staged, edit.Old, edit.New)
	}
	if !clean {
		p.blocked = append(p.blocked, edit.Path)
	} else if next != staged || offDisk {
		p.Index = append(p.Index, git.Edit{Path: edit.Path, Old: staged, New: next})
	}
	return err
}

// carry returns a file with an edit merged into it.
func (p *planner) carry(ctx context.Context, edit git.Edit, file git.Entry) (_ git.Entry, clean bool, _ error) {
	if submitted, own := p.submitted[edit.Path]; own && file != edit.Old {
		// If taking the submitted edit out changes nothing, it has been discarded here.
		without, clean, err := p.worktree.MergeFile(ctx, file, submitted, edit.Old)
		if err != nil {
			return file, false, err
		}
		if !clean || without != file {
			if merged, clean, err := p.worktree.MergeFile(ctx, file, submitted, edit.New); clean || err != nil {
				return merged, clean, err
			}
		}
	}
	return p.worktree.MergeFile(ctx, file, edit.Old, edit.New)
}

// displaced returns the new files that have someone's folder in their place, or someone's file in
// the place of their folder.
func (p *planner) displaced() (paths []string) {
	removed := map[string]bool{}
	for _, edit := range p.Files {
		removed[edit.Path] = !edit.New.Exists()
	}
	for _, edit := range p.Files {
		if !edit.Old.Exists() && p.occupied(edit.Path, removed) {
			paths = append(paths, edit.Path)
		}
	}
	return paths
}

func (p *planner) occupied(name string, removed map[string]bool) bool {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if info, err := p.worktree.Lstat(folder); err == nil {
			if !info.IsDir() {
				return !removed[folder]
			}
			break
		}
	}
	err := filepath.WalkDir(p.worktree.Path(name), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if rel, _ := filepath.Rel(p.Root, file); !removed[filepath.ToSlash(rel)] { // it is beneath the root
			return fs.ErrExist
		}
		return nil
	})
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// apply writes the files and then the index.
func (u update) apply(ctx context.Context, worktree *git.Repo) error {
	index, err := worktree.Index(ctx)
	if err != nil {
		return err
	}
	edited, err := worktree.ApplyToFiles(ctx, index, u.Files)
	if err != nil || edited != nil {
		return cmp.Or[error](err, &obstacle{u.Root, edited})
	}
	return worktree.Stage(ctx, git.Outcome(u.Index), u.Unwatched)
}

// undo takes back as much of the update as was made, but for what has since been edited or committed.
func (u update) undo(ctx context.Context, worktree *git.Repo) error {
	if err := worktree.ClearDrafts(); err != nil {
		return err
	}
	head, err := worktree.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	committed, err := worktree.Lookup(ctx, head, git.Paths(slices.Concat(u.Files, u.Index)))
	if err != nil {
		return err
	}
	index, err := worktree.Index(ctx)
	if err != nil {
		return err
	}
	disk, err := worktree.Hash(ctx, index, git.Paths(u.Files))
	if err != nil {
		return err
	}
	staged := git.Outcome(u.Index)
	made := func(edits []git.Edit, now git.Entries) []git.Edit {
		return git.Reverse(slices.DeleteFunc(slices.Clone(edits), func(edit git.Edit) bool {
			entry, wasStaged := staged[edit.Path]
			return now[edit.Path] != edit.New || edit.Old == edit.New || wasStaged && committed[edit.Path] == entry
		}))
	}
	unstaged := made(u.Index, index.Files)
	if err := worktree.Stage(ctx, git.Outcome(unstaged), u.Unwatched); err != nil {
		return err
	}
	_, err = worktree.ApplyToFiles(ctx, index, made(u.Files, disk))
	return err
}
