package main

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sluice/sluice/plugins/gates/secret"
	"github.com/sluice/sluice/sdk"
)

type secretsConfig struct {
	Ignore sdk.Patterns `json:"ignore" description:"Patterns for files that are not scanned, such as test fixtures."`
}

// leak is a line that holds a new key.
type leak struct {
	sdk.Line
	kind    string
	version sdk.FileVersion // if the whole file was read
	// commit is the first of the history that holds the line, if any does.
	commit *sdk.Commit
}

// search looks for the keys that a change would publish.
type search struct {
	in      *sdk.Input
	ignored func(path string) bool
}

func secrets(in *sdk.Input, cfg secretsConfig) (sdk.Result, error) {
	s := search{in, cfg.Ignore.Set().Match}
	kept, earlier := s.inResult(), s.inHistory()

	var findings []sdk.Finding
	for _, l := range kept {
		finding := l.Findingf("%s added; remove it, revoke it, and load its successor at run time", l.kind).Under("secrets.key-added")
		if commit := earlier.take(l); commit != nil {
			finding.Message += fmt.Sprintf("; commit %.12s holds it, so %s", commit.ID, rewrite(commit))
		}
		findings = append(findings, finding)
	}
	for _, l := range earlier.rest() {
		findings = append(findings, sdk.FileFindingf(l.Path, "%s on line %d in commit %.12s, which would be pushed; revoke it, and %s",
			l.kind, l.Number, l.commit.ID, rewrite(l.commit)).Under("secrets.key-in-history"))
	}
	seen := map[string]bool{}
	for _, commit := range slices.Concat(in.Change.Commits, earlier.commits) {
		if seen[commit.ID] {
			continue
		}
		seen[commit.ID] = true
		switch kind := secret.Find(commit.Message); {
		case kind == "":
		case commit.ID == "": // which is how a note is shown
			findings = append(findings, sdk.Findingf("%s in the text; say where the key is kept, not what it is", kind).Under("secrets.key-in-note"))
		default:
			findings = append(findings, sdk.Findingf("%s in the message of commit %.12s; reword the commit, and revoke the key", kind, commit.ID).Under("secrets.key-in-message"))
		}
	}
	return sdk.FailIfAny(findings), nil
}

func rewrite(commit *sdk.Commit) string {
	if commit.Merge {
		return "rewrite that merge: reset to its first parent, and merge again"
	}
	return fmt.Sprintf("rewrite that commit with `git rebase -i %.12s^`", commit.ID)
}

// inResult finds the keys that the change as a whole adds. It reads patches where they
// show all that is new, and else whole files.
func (s search) inResult() (leaks []leak) {
	var patched []sdk.File
	var whole, before []sdk.FileVersion
	readWhole := func(file sdk.File) {
		version, _ := sdk.VersionOf(file, sdk.Head)
		whole = append(whole, version)
		if old, existed := sdk.VersionOf(file, sdk.Base); existed {
			before = append(before, old)
		}
	}
	for _, file := range s.in.Change.Files {
		switch _, exists := sdk.VersionOf(file, sdk.Head); {
		case !exists || s.ignored(file.Path):
		case file.OldPath != "" && s.ignored(file.OldPath): // nothing has scanned what it held there
			readWhole(file)
		case file.Binary && file.ID != file.OldID:
			readWhole(file)
		case file.Additions > 0:
			patched = append(patched, file)
		}
	}
	for patch := range s.in.Patches(patched) {
		// What was appended to UTF-16 in another encoding is garbled in the patch.
		if patch.Decoded || pointsToLFS(patch) {
			readWhole(patch.File)
		} else {
			leaks = append(leaks, leaksIn(patch.Lines(), sdk.FileVersion{}, nil)...)
		}
	}
	return append(leaks, s.inWhole(whole, func() []sdk.FileVersion { return before })...)
}

// pointsToLFS reports whether a patch gives a Git LFS pointer a new object.
func pointsToLFS(patch sdk.Patch) bool {
	const maxPointerBytes = 1024
	size := 0
	for line := range patch.Lines() {
		if line.Kind == sdk.LineAdded && strings.HasPrefix(line.Text, "oid sha256:") {
			return true
		}
		if line.Kind != sdk.LineRemoved {
			size += len(line.Text) + 1
		}
		if size > maxPointerBytes {
			break
		}
	}
	return false
}

// inWhole finds the keys in some versions, except on lines that a version from before the
// change has too. Those are read only if there is a key.
func (s search) inWhole(versions []sdk.FileVersion, before func() []sdk.FileVersion) (leaks []leak) {
	var suspects []sdk.FileVersion
	for version, lines := range s.in.Scan(versions, sdk.AsStrings) {
		if found := leaksIn(lines, version, nil); found != nil {
			suspects, leaks = append(suspects, version), append(leaks, found...)
		}
	}
	if suspects == nil {
		return nil
	}
	old := map[string]bool{}
	judged := slices.DeleteFunc(before(), func(v sdk.FileVersion) bool { return s.ignored(v.Path) })
	for _, lines := range s.in.Scan(judged, sdk.AsStrings) {
		for line := range secret.Lines(readings(lines)) {
			old[strings.Clone(line.Text)] = true
		}
	}
	if len(old) == 0 {
		return leaks
	}
	leaks = nil
	for version, lines := range s.in.Scan(suspects, sdk.AsStrings) {
		leaks = append(leaks, leaksIn(lines, version, old)...)
	}
	return leaks
}

// leaksIn reports each line once, and takes those that are old for unchanged.
func leaksIn(lines iter.Seq[sdk.Line], version sdk.FileVersion, old map[string]bool) (leaks []leak) {
	if lines = readings(lines); len(old) > 0 {
		lines = unchangedIf(lines, old)
	}
	for line, kind := range secret.Scan(lines) {
		if len(leaks) == 0 || leaks[len(leaks)-1].Number != line.Number {
			line.Text = strings.Clone(line.Text) // or it would keep its whole piece
			leaks = append(leaks, leak{Line: line, kind: kind, version: version})
		}
	}
	return leaks
}

func unchangedIf(lines iter.Seq[sdk.Line], old map[string]bool) iter.Seq[sdk.Line] {
	return func(yield func(sdk.Line) bool) {
		for line := range lines {
			if old[line.Text] {
				line.Kind = sdk.LineUnchanged
			}
			if !yield(line) {
				return
			}
		}
	}
}

// readings yields each line, and again without its NULs if it has any. A NUL may
// part two words, or be half of a character in UTF-16.
func readings(lines iter.Seq[sdk.Line]) iter.Seq[sdk.Line] {
	return func(yield func(sdk.Line) bool) {
		for line := range lines {
			if !yield(line) {
				return
			}
			if narrow, had := line.WithoutNULs(); had && !yield(narrow) {
				return
			}
		}
	}
}
