package pull

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
)

// The most findings that are put on lines at a time, and the most reviewers that are ever asked.
const maxAnnotations, maxReviewers = 50, 30

// annotations returns the findings that still want attention, and are on lines that the change adds.
func (s *Service) annotations(ctx context.Context, j *Judged) (lines []abi.Annotation, err error) {
	var reader *change.Reader
	added := map[string]map[int]bool{}
	for _, ruling := range j.Gates {
		if ruling.Mode == gate.Shadow || ruling.Override != nil || ruling.Verdict == abi.Pass {
			continue
		}
		for _, f := range ruling.Findings {
			if f.Line <= 0 || f.Accepted != "" || f.Strength == abi.Weak || len(lines) == maxAnnotations {
				continue
			}
			if reader == nil {
				if reader, err = change.Open(ctx, s.Repo, j.Change.Base, j.Change.Head); err != nil {
					return nil, err
				}
				defer reader.Close()
			}
			if added[f.Path] == nil {
				patch, err := reader.Patch(ctx, f.Path)
				if err != nil {
					return nil, err
				}
				added[f.Path] = addedLines(patch)
			}
			if added[f.Path][f.Line] {
				lines = append(lines, abi.Annotation{Path: f.Path, Line: f.Line, Body: "Sluice, " + forge.Code(ruling.Gate) + ": " + j.word(ruling, f)})
			}
		}
	}
	return lines, nil
}

var hunkStart = lazy.Regexp(`^@@ -\S+ \+(\d+)`)

// addedLines returns the numbers of those in a file's hunks.
func addedLines(patch []byte) map[int]bool {
	added, next := map[int]bool{}, 0
	for line := range bytes.Lines(patch) {
		switch line[0] {
		case '@':
			next = numberIn(hunkStart(), string(line))
		case '+':
			added[next] = true
			next++
		case ' ':
			next++
		}
	}
	return added
}

// awaited returns the people and teams whose review the enforced gates wait for, and whom nobody
// has asked yet. It also returns what to add to the ledger, so that a request which someone
// has removed is not made again. The forge could not ask a permission, a role or an address.
func (j *Judged) awaited(done ledger) (names, entries []string) {
	for _, ruling := range j.Gates {
		if j.Pull.Draft || ruling.Effect() == abi.Pass {
			continue
		}
		for _, f := range ruling.Findings {
			for _, name := range f.Awaited() {
				handle := abi.Handle(name)
				entry := digest(handle)
				if strings.ContainsAny(handle, "@:* ") || slices.Contains(done.asked, entry) || slices.Contains(entries, entry) || len(done.asked)+len(entries) >= maxReviewers {
					continue
				}
				entries = append(entries, entry)
				if !slices.ContainsFunc(j.Pull.Requested, func(asked string) bool { return abi.Handle(asked) == handle }) && handle != abi.Handle(j.self.Login) {
					names = append(names, strings.TrimPrefix(name, "@"))
				}
			}
		}
	}
	return names, entries
}

func reviewRequest(number int, name string) *abi.ReviewRequest {
	if abi.IsTeam(name) {
		return &abi.ReviewRequest{Number: number, Teams: []string{name}}
	}
	return &abi.ReviewRequest{Number: number, Logins: []string{name}}
}
