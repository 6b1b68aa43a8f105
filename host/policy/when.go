package policy

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// When is the condition of a check or a gate. It holds if all that it sets does,
// so the zero value always holds.
type When struct {
	Paths        []string `json:"paths,omitempty" jsonschema:"The change touches a file that matches one of these patterns."`
	ExceptPaths  []string `json:"except_paths,omitempty" jsonschema:"Files that match do not count, so a change to only these is exempt."`
	OnlyPaths    []string `json:"only_paths,omitempty" jsonschema:"Every file of the change matches one of these patterns."`
	Labels       []string `json:"labels,omitempty" jsonschema:"The task has one of these labels."`
	ExceptLabels []string `json:"except_labels,omitempty" jsonschema:"The task has none of these labels."`
	MinLines     int      `json:"min_lines,omitempty" jsonschema:"At least so many lines are added and deleted, in the files that count."`
	MaxLines     int      `json:"max_lines,omitempty" jsonschema:"At most so many lines are added and deleted, in the files that count."`
	MinFiles     int      `json:"min_files,omitempty" jsonschema:"At least so many of the files that count are changed."`
	MaxFiles     int      `json:"max_files,omitempty" jsonschema:"At most so many of the files that count are changed."`
}

// unmeasured is the size of what cannot be shown to be small.
const unmeasured = math.MaxInt

// Holds reports whether a change meets the condition. What cannot be measured
// takes no fast lane: an empty change is neither small nor confined to any
// paths, and a file that lines do not describe is past every bound on them.
func (w When) Holds(task abi.Task, change abi.Change) bool {
	if len(w.Labels) > 0 && !hasLabel(task, w.Labels) || hasLabel(task, w.ExceptLabels) {
		return false
	}
	if len(w.OnlyPaths) > 0 && !confined(change.Files, w.OnlyPaths) {
		return false
	}
	if len(change.Files) == 0 {
		return len(w.Paths) == 0 && w.admits(unmeasured, unmeasured)
	}
	files, lines := w.measure(change.Files)
	return files > 0 && w.admits(files, lines)
}

func (w When) admits(files, lines int) bool {
	return w.MinFiles <= files && files <= cmp.Or(w.MaxFiles, unmeasured) && w.MinLines <= lines && lines <= cmp.Or(w.MaxLines, unmeasured)
}

// measure sizes the files that count. A renamed file does if either name would.
func (w When) measure(changed []abi.File) (files, lines int) {
	wanted, excepted := matcher(w.Paths), matcher(w.ExceptPaths)
	counts := func(path string) bool { return (len(w.Paths) == 0 || wanted(path)) && !excepted(path) }
	for _, file := range changed {
		if slices.ContainsFunc(file.Paths(), counts) {
			files++
			lines += min(linesOf(file), unmeasured-lines)
		}
	}
	return files, lines
}

func linesOf(file abi.File) int {
	mode := cmp.Or(file.Mode, file.OldMode)
	if file.Binary || file.OldPath != "" || mode != cmp.Or(file.OldMode, mode) || mode == abi.ModeSymlink || mode == abi.ModeSubmodule {
		return unmeasured
	}
	return file.Additions + file.Deletions
}

// confined reports whether there are files, and every name of each matches.
func confined(files []abi.File, patterns []string) bool {
	matches := matcher(patterns)
	return len(files) > 0 && !slices.ContainsFunc(files, func(file abi.File) bool {
		return !matches(file.Path) || !matches(cmp.Or(file.OldPath, file.Path))
	})
}

// matcher is [abi.MatchAny] for many paths: it parses the patterns once.
func matcher(texts []string) func(path string) bool {
	patterns := make([]abi.Pattern, len(texts))
	for i, text := range texts {
		patterns[i], _ = abi.ParsePattern(text) // Parse has checked it
	}
	return func(path string) bool {
		return slices.ContainsFunc(patterns, func(pattern abi.Pattern) bool { return pattern.Match(path) })
	}
}

func hasLabel(task abi.Task, labels []string) bool {
	return slices.ContainsFunc(labels, func(wanted string) bool {
		return slices.ContainsFunc(task.Labels, func(label string) bool { return strings.EqualFold(label, wanted) })
	})
}

func checkWhen(n jsonc.Node, w When) error {
	return cmp.Or(
		checkPaths(n.Get("paths"), w.Paths), checkPaths(n.Get("except_paths"), w.ExceptPaths), checkPaths(n.Get("only_paths"), w.OnlyPaths),
		checkLabels(n.Get("labels"), w.Labels), checkLabels(n.Get("except_labels"), w.ExceptLabels),
		checkBounds(n.Get("min_lines"), n.Get("max_lines"), w.MinLines, w.MaxLines),
		checkBounds(n.Get("min_files"), n.Get("max_files"), w.MinFiles, w.MaxFiles))
}

func checkPaths(list jsonc.Node, patterns []string) error {
	return cmp.Or(checkFilled(list, patterns), checkPatterns(list, patterns))
}

func checkLabels(list jsonc.Node, labels []string) error {
	for i, n := range list.Elements() {
		if labels[i] == "" || labels[i] != strings.TrimSpace(labels[i]) {
			return n.Want("a label with no space around it")
		}
	}
	return checkFilled(list, labels)
}

func checkFilled(list jsonc.Node, entries []string) error {
	if list.Exists() && len(entries) == 0 {
		return list.Errorf("an empty list could mean every change or none").WithHint("List some, or delete the key.")
	}
	return nil
}

func checkBounds(lower, upper jsonc.Node, least, most int) error {
	if most > 0 && least > most {
		return upper.Errorf("no change has at least %d and at most %d", least, most).WithHint("Swap the bounds, or delete one.")
	}
	return cmp.Or(checkPositive(lower, least), checkPositive(upper, most))
}
