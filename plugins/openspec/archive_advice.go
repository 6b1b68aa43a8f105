package openspec

import (
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// What a proposal should keep to.
const (
	shortestWhy, longestWhy = 50, 1000
	mostDeltas              = 10
	shortestDescription     = 10
)

// proposalAdvice returns warnings about a change's proposal, if it has one.
// They never stop an archive.
func (p *Project) proposalAdvice(change string) []abi.Issue {
	f := findings{file: ChangeDir(change) + "/proposal.md"}
	text, err := p.Read(f.file)
	if err != nil {
		return nil
	}
	doc := ParseDocument(text)
	outline := doc.Outline()
	if why := FindSection(outline, "Why"); why == nil {
		f.add(abi.LevelWarning, 0, `the proposal gives no reason; add a "## Why" section`)
	} else if n := utf16Len(doc.Content(why)); n < shortestWhy || n > longestWhy {
		f.add(abi.LevelWarning, why.Line, `"Why" has %d characters; aim for %d to %d`, n, shortestWhy, longestWhy)
	}
	what := FindSection(outline, "What Changes")
	if what == nil || doc.Content(what) == "" {
		f.add(abi.LevelWarning, 0, `the proposal does not say what changes; list that under "## What Changes"`)
		return f.issues
	}
	deltas, inFiles := 0, false
	for _, d := range p.Deltas(change) {
		deltas, inFiles = deltas+d.Entries(), inFiles || d.SectionLine > 0
	}
	for i := what.Line; i < what.End && !inFiles; i++ {
		if description, ok := listedDelta(doc.Lines[i].Text); ok {
			if deltas++; utf16Len(description) < shortestDescription {
				f.add(abi.LevelWarning, i+1, "%q says little; describe the change in %d characters or more", description, shortestDescription)
			}
		}
	}
	switch skipsSpecs, _ := p.Marker(change, "skip_specs"); {
	case deltas == 0 && !skipsSpecs:
		f.add(abi.LevelWarning, 0, `the change touches no requirement; add a delta under specs/, or set "skip_specs: true" in .openspec.yaml`)
	case deltas > mostDeltas:
		f.add(abi.LevelWarning, 0, "the change touches %d requirements; up to %d are easier to review, so think of splitting it", deltas, mostDeltas)
	}
	return f.issues
}

// listedDelta reads "- **spec:** description", which stands for a delta in a
// change without delta files.
func listedDelta(line string) (description string, ok bool) {
	item, bulleted := strings.CutPrefix(trimStart(line), "-")
	label, bold := strings.CutPrefix(trimStart(item), "**")
	end := strings.IndexAny(label, "*:")
	if !bulleted || !bold || end < 1 || !strings.HasPrefix(label[end:], ":**") && !strings.HasPrefix(label[end:], "**:") {
		return "", false
	}
	description = trim(label[end+len(":**"):])
	return description, description != ""
}
