package note

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/knowledge/entity"
	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/store"
)

const (
	maxAnchors = 20
	// Only so much of a file is compared.
	maxAnchoredBytes = 8 << 20
)

// Worktree is the code that notes are anchored to.
type Worktree struct {
	Repo *git.Repo
	// Index knows the lines of symbols. If it is nil, an anchor to a symbol covers its file.
	Index *impact.Service
	// committed, if set, is read in place of the worktree's files.
	committed func(path string) (content []byte, exists bool)
}

// ReadAnchors looks at the code that some anchors name.
func (w Worktree) ReadAnchors(ctx context.Context, anchors []string) (seen *AnchoredCode, err error) {
	seen = &AnchoredCode{}
	if seen.Anchors, err = w.anchor(ctx, anchors); err == nil {
		seen.Commit, err = w.Repo.Resolve(ctx, "HEAD")
	}
	return seen, err
}

// anchor reads anchors, and fingerprints the code that they name.
func (w Worktree) anchor(ctx context.Context, given []string) ([]store.Anchor, error) {
	if len(given) > maxAnchors {
		return nil, fault.TooLarge.New("%d anchors are more than the limit of %d", len(given), maxAnchors).WithHint("Keep those that matter most.")
	}
	anchors := []store.Anchor{}
	for _, text := range given {
		var anchor store.Anchor
		var err error
		if task, is := strings.CutPrefix(text, "task:"); is {
			anchor.Task = task
		} else if entity.IsAnchor(text) {
			anchor.Entity = text
		} else if anchor, err = w.anchorToCode(ctx, text); err != nil {
			return nil, err
		}
		if !slices.Contains(anchors, anchor) {
			anchors = append(anchors, anchor)
		}
	}
	return anchors, nil
}

func (w Worktree) anchorToCode(ctx context.Context, text string) (store.Anchor, error) {
	target, err := impact.Locate(w.Repo, text)
	if err != nil {
		return store.Anchor{}, err
	}
	anchor := store.Anchor{Path: target.Path, Symbol: target.Symbol}
	code, exists := w.read(target.Path)
	if !exists {
		return anchor, fault.NotFound.New("there is no %s in this worktree", target.Path).WithHint("Anchor it to PATH, PATH:SYMBOL, task:ID or an entity, with a path from the repository's root.")
	}
	if anchor.Fingerprint = digest(code); target.Symbol == "" {
		return anchor, nil
	}
	var first, last int
	if w.Index != nil {
		if anchor.Symbol, first, last, err = w.Index.Extent(ctx, target); err != nil {
			return anchor, err
		}
	}
	if first > 0 && first <= last && last <= len(code) {
		anchor.Fingerprint = fmt.Sprint(digest(code[first-1:last]), " ", digest(code[first-1:first]), " ", last-first+1)
	} else if name := target.Symbol[strings.LastIndexByte(target.Symbol, '.')+1:]; !strings.Contains(strings.Join(code, "\n"), name) {
		return anchor, fault.NotFound.New("there is no %q in %s", target.Symbol, target.Path).WithHint("Check the name, or anchor it to the file. A line number needs a fresh index.")
	}
	return anchor, nil
}

// read returns the lines of a file, without their ends. What is not a regular file has none.
func (w Worktree) read(path string) (lines []string, exists bool) {
	if w.committed != nil {
		content, exists := w.committed(path)
		if content == nil {
			return nil, exists
		}
		return linesOf(content[:min(len(content), maxAnchoredBytes)]), true
	}
	info, err := w.Repo.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, err == nil
	}
	file, err := os.Open(w.Repo.Path(path))
	if err != nil {
		return nil, false
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxAnchoredBytes))
	return linesOf(content), err == nil
}

func linesOf(content []byte) []string {
	return strings.Split(strings.ReplaceAll(string(content), "\r\n", "\n"), "\n")
}

func digest(lines []string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}

// holds reports whether a file still has what was fingerprinted: the whole of it, or
// so many lines, wherever they have moved to. That takes no index.
func holds(code []string, fingerprint string) bool {
	var whole, opening string
	var length int
	if _, err := fmt.Sscan(fingerprint, &whole, &opening, &length); err != nil {
		return digest(code) == fingerprint
	}
	for i := 0; i+length <= len(code); i++ {
		if digest(code[i:i+1]) == opening && digest(code[i:i+length]) == whole {
			return true
		}
	}
	return false
}

// isFile reports whether the place of an anchor is a file or a folder.
func isFile(place string) bool { return !strings.HasPrefix(place, "task:") && !entity.IsAnchor(place) }

// Hold compares notes with the worktree.
func (w Worktree) Hold(notes []Note) []Note {
	for i, n := range notes {
		notes[i].PossiblyStale = n.Gone != nil || slices.ContainsFunc(n.Anchors, func(a store.Anchor) bool {
			if a.Path == "" {
				return false
			}
			code, exists := w.read(a.Path)
			return !exists || !holds(code, a.Fingerprint)
		})
	}
	return notes
}

func (s *Service) worktree() Worktree { return Worktree{Repo: s.Repo, Index: s.Evidence} }
