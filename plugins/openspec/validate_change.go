package openspec

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// ValidateChange checks an open change: its deltas, alone and against the main
// specs, its metadata and its tasks.
func (p *Project) ValidateChange(change string) []abi.Issue {
	if nested := p.Nested(change); len(nested) > 0 {
		f := findings{file: ChangeDir(change)}
		f.addProblems(Problem{0, describeNested(nested)})
		return f.issues
	}
	issues := p.validateDeltas(change, true)
	return append(issues, p.validateTasks(change)...)
}

// ValidateDeltas checks a change without its tasks or the main specs, as
// archiving does.
func (p *Project) ValidateDeltas(change string) []abi.Issue { return p.validateDeltas(change, false) }

func describeNested(nested []string) string {
	return "this folder only wraps " + strings.Join(nested, ", ") + ", and changes do not nest; move each directly under " +
		Root + "changes, as in " + strings.ReplaceAll(nested[0], "/", "-")
}

func (p *Project) validateDeltas(change string, againstSpecs bool) []abi.Issue {
	issues := p.MisplacedDeltas(change)
	explained := len(issues) > 0
	for _, d := range p.Deltas(change) {
		f := findings{file: d.Name}
		f.checkDelta(d)
		if againstSpecs {
			f.checkScenariosKept(p, d)
			f.checkForecast(p.forecast, change, d)
		}
		issues = append(issues, f.byLine()...)
		explained = explained || d.Entries() > 0
	}

	dir := ChangeDir(change)
	f := findings{file: dir + "/" + metadataFile, issues: issues}
	skip, problem := p.Marker(change, "skip_specs")
	if problem != nil {
		f.addProblems(*problem)
	}
	switch line := p.metadataOf(dir).root.fields["skip_specs"].line; {
	case skip && len(filesUnder(p, dir+"/specs")) > 0:
		f.add(abi.LevelError, line, "skip_specs is true, yet the change has files under specs/; delete the setting or the files")
	case skip:
		f.add(abi.LevelInfo, line, "skip_specs is true, so the change needs no delta")
	case !explained:
		f.file = dir
		f.add(abi.LevelError, 0, `the change alters no requirement; write a delta in specs/<capability>/spec.md or, if behaviour stays the same, set "skip_specs: true" in %s`, metadataFile)
	}
	return f.issues
}

// MisplacedDeltas returns an error for each delta that archiving would pass over.
func (p *Project) MisplacedDeltas(change string) []abi.Issue {
	var f findings
	dir := ChangeDir(change) + "/specs"
	for _, name := range filesUnder(p, dir) {
		f.file = dir + "/" + name
		if name == "spec.md" {
			f.add(abi.LevelError, 0, "this file names no capability, so it would never be merged; move it to specs/<capability>/spec.md")
		}
		if path.Base(name) == "spec.md" || !strings.EqualFold(path.Ext(name), ".md") {
			continue
		}
		text, err := p.Read(f.file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.addProblems(Problem{0, unreadable(err)})
		} else if line := ParseDelta(text).SectionLine; line > 0 {
			id := path.Dir(name)
			if id == "." {
				id = name[:len(name)-len(".md")]
			}
			f.add(abi.LevelError, line, "only a file named spec.md is merged; move this delta to %s", SpecFile(id))
		}
	}
	return f.issues
}

func (f *findings) checkDelta(d DeltaFile) {
	switch {
	case d.Err != nil:
		f.addProblems(Problem{0, unreadable(d.Err)})
	case d.SectionLine == 0:
		f.add(abi.LevelError, 1, `the file has no delta section; add "## ADDED Requirements" (or MODIFIED, REMOVED, RENAMED), or move it out of specs/`)
	case d.Entries() == 0:
		f.add(abi.LevelError, d.SectionLine, `no delta section has an entry; add "### Requirement: <name>" under one`)
	}
	for _, h := range d.strays {
		f.add(abi.LevelInfo, h.Line, `the heading %q starts no requirement; if it should, write "### Requirement: <name>"`, h.Name)
	}
	for _, r := range d.orphans {
		f.add(abi.LevelWarning, r.Line, `requirement %q is in no delta section and will be ignored; move it under "## ADDED Requirements" or another of the four`, r.Name)
	}
	f.addProblems(d.Conflicts()...)
	for _, r := range slices.Concat(d.Added, d.Modified) {
		f.checkBody(r)
		if !r.hasScenario() {
			f.add(abi.LevelError, r.Line, "requirement %q has no scenario; %s", r.Name, addScenario)
		}
	}
}

// checkScenariosKept reports modified requirements that lose a scenario.
func (f *findings) checkScenariosKept(p *Project, d DeltaFile) {
	if len(d.Modified) == 0 {
		return
	}
	spec, err := p.Spec(d.Spec)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			f.add(abi.LevelError, d.Modified[0].Line, "cannot compare with %s: %s", Root+SpecFile(d.Spec), unreadable(err))
		}
		return
	}
	current := make(map[string]*Requirement, len(spec.Requirements))
	for i := range spec.Requirements {
		current[spec.Requirements[i].Name] = &spec.Requirements[i]
	}
	oldName, renamedAway := map[string]string{}, map[string]bool{}
	for _, r := range d.Renamed {
		oldName[r.To], renamedAway[r.From] = r.From, true
	}
	var original func(name string) *Requirement
	original = func(name string) *Requirement {
		if from, renamed := oldName[name]; renamed && current[name] == nil {
			delete(oldName, name) // so that a circle of renames ends
			current[name] = original(from)
		}
		return current[name]
	}
	for _, r := range d.Modified {
		if was := original(r.Name); was != nil && !renamedAway[r.Name] {
			if lost := LostScenarios(*was, r); len(lost) > 0 {
				f.add(abi.LevelError, r.Line, "requirement %q would lose the scenarios %q, as MODIFIED replaces the whole block; copy them from %s:%d",
					r.Name, lost, Root+SpecFile(d.Spec), was.Line)
			}
		}
	}
}

// checkForecast tells what would stand in the way of archiving a delta.
func (f *findings) checkForecast(forecast *Forecast, change string, d DeltaFile) {
	if !HasError(f.issues) {
		if blocker := forecast.Blocker(change, d.Spec); blocker != nil {
			f.add(abi.LevelInfo, blocker.Line, "%s", blocker.Message)
		}
	}
	for _, overlap := range forecast.Overlaps(change, d.Spec) {
		f.add(abi.LevelInfo, overlap.Line, "%s", overlap.Message)
	}
}
