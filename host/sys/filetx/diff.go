package filetx

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// Action is what happens to a path.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Remove Action = "remove"
)

// Change describes one path that a transaction changes.
type Change struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
	Folder bool   `json:"folder,omitempty"`
}

// Changes lists what applying the plan does, in order. A move removes and creates.
func (p *Plan) Changes() []Change { return describe(p.changes()) }

func describe(changes []change) []Change {
	described := make([]Change, len(changes))
	for i, c := range changes {
		action := Update
		if c.Old.Kind == absent {
			action = Create
		} else if c.New.Kind == absent {
			action = Remove
		}
		described[i] = Change{string(c.Path), action, c.Old.Kind == folder || c.New.Kind == folder}
	}
	return described
}

// Diff returns the plan as a unified diff, with two lines for a file that only
// moves, and without the given paths of [Plan.Changes]. It quotes the files as they
// are, so escape it for a terminal.
func (p *Plan) Diff(except ...string) string {
	var diff strings.Builder
	moved := map[string]bool{}
	for _, c := range p.changes() {
		path := string(c.Path)
		if c.Old.Kind == folder || c.New.Kind == folder || moved[path] || slices.Contains(except, path) {
			continue
		}
		if from, ok := p.origin[path]; ok && c.Old.Kind == absent && p.wanted[from].Kind == absent && p.seen[from].is(c.New) {
			moved[from] = true
			fmt.Fprintf(&diff, "rename from %s\nrename to %s\n", filepath.ToSlash(from), filepath.ToSlash(path))
			continue
		}
		before, after := label("a/", path, c.Old), label("b/", path, c.New)
		switch {
		case c.Old.binary() || c.New.binary():
			fmt.Fprintf(&diff, "Binary files %s and %s differ\n", before, after)
		case bytes.Equal(c.Old.Content, c.New.Content): // an empty file comes or goes
			fmt.Fprintf(&diff, "--- %s\n+++ %s\n", before, after)
		default:
			diff.WriteString(udiff.Unified(before, after, string(c.Old.Content), string(c.New.Content)))
		}
	}
	return diff.String()
}

func (n node) binary() bool { return !utf8.Valid(n.Content) || bytes.IndexByte(n.Content, 0) >= 0 }

func label(side, path string, n node) string {
	switch {
	case n.Kind == absent:
		return "/dev/null"
	case filepath.IsAbs(path):
		return path
	}
	return side + filepath.ToSlash(path)
}
