package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

var roles = []abi.Role{abi.RolePlan, abi.RoleImplement, abi.RoleReview, Judge, Advise, Extract}

// Check refuses a team's templates if one is never used, or if a role's prompt cannot be made
// from a briefing that has everything, a bare task, or nothing.
func Check(name, text string) error {
	set, err := Parse(name, text)
	if err != nil {
		return err
	}
	calls := []string{Default}
	for _, t := range set.root.Templates() {
		calls = append(calls, t.Root.String())
	}
	bodies := strings.Join(calls, "")
	for _, t := range set.root.Templates() {
		known := t.Name() == name || t.ParseName != name || slices.Contains(roles, abi.Role(t.Name())) ||
			strings.Contains(bodies, fmt.Sprintf("{{template %q", t.Name()))
		if !known {
			return fmt.Errorf("%s defines %q, which is none of %q and which no template uses", name, t.Name(), roles)
		}
	}
	ofNoJob := sample()
	ofNoJob.Run.Job = ""
	for _, role := range roles {
		for _, b := range []Briefing{sample(), ofNoJob, {Task: Task{ID: "bare", Title: Quote("Bare")}}, {}} {
			if _, err := set.Render(role, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// sample has something in every field.
func sample() Briefing {
	const word = "sample"
	d := Quote(word)
	return Briefing{
		Run:       Run{word, d, d, word, word, word, 1, 1, 1},
		Task:      Task{word, d, d, d, d, d},
		Notes:     []Note{{1, word, word, word, true, d}, {}},
		HandOvers: []HandOver{{true, d}, {}},
		Earlier:   []Data{d}, Answers: []Data{d}, Messages: []Data{d}, Conflicts: d, Findings: d, Regenerate: []Data{d},
		Base: word, Head: word, Impact: d, Gates: Quote("findings"), Acceptable: d, ForPeople: d, Tasks: d, Dropped: d, Checks: d,
		Deviation: word, JudgmentLabel: word, Reason: d, Board: d,
		Labels: []string{word}, RefineLabels: []string{word}, OtherLabels: []string{word},
		Inputs: []Input{{word, word, word, d}, {}}, Entities: d,
	}
}
