package main

import (
	"strings"

	"github.com/sluice/sluice/sdk"
)

// inHistory returns the commits that would be pushed, and the keys in their files. It
// passes over the versions of the result, which are judged already, unless one has a
// leak whose commit is yet to be named.
func (s search) inHistory(kept []leak) (commits []sdk.Commit, _ *trail) {
	var versions []sdk.FileVersion
	first := map[sdk.FileVersion]*sdk.Commit{}
	var judged map[string]string // ids by path
	for revision := range s.in.History() {
		if judged == nil {
			judged = s.clean(kept)
		}
		commit := revision.Commit
		commits = append(commits, commit)
		for _, version := range revision.Added {
			if judged[version.Path] != version.ID && first[version] == nil && !s.ignored(version.Path) {
				versions, first[version] = append(versions, version), &commit
			}
		}
	}
	found := &trail{byText: map[string]int{}, taken: map[int]bool{}}
	for _, l := range s.inWhole(versions, s.replaced) {
		l.commit = first[l.version]
		found.add(l)
	}
	return commits, found
}

// clean returns the ids of the result's files that have no leak, by path.
func (s search) clean(leaks []leak) map[string]string {
	ids := make(map[string]string, len(s.in.Change.Files))
	for _, file := range s.in.Change.Files {
		ids[file.Path] = file.ID
	}
	for _, l := range leaks {
		delete(ids, l.Path)
	}
	return ids
}

// replaced returns what the history edits or removes of the files before it.
func (s search) replaced() (versions []sdk.FileVersion) {
	for revision := range s.in.History() {
		versions = append(versions, revision.Replaced...)
	}
	return versions
}

// trail holds each leaking line of a history once, at the first commit that has it.
type trail struct {
	leaks  []leak
	byText map[string]int
	taken  map[int]bool
}

func (t *trail) add(l leak) {
	text := strings.TrimSpace(l.Text)
	if _, known := t.byText[text]; !known {
		t.byText[text], t.leaks = len(t.leaks), append(t.leaks, l)
	}
}

// take returns the leak of a line, and leaves it out of the rest.
func (t *trail) take(text string) (leak, bool) {
	i, known := t.byText[strings.TrimSpace(text)]
	if !known {
		return leak{}, false
	}
	t.taken[i] = true
	return t.leaks[i], true
}

func (t *trail) rest() (leaks []leak) {
	for i, l := range t.leaks {
		if !t.taken[i] {
			leaks = append(leaks, l)
		}
	}
	return leaks
}
