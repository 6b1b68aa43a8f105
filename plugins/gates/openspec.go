package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

type openspecConfig struct {
	Root         string       `json:"root" default:"openspec" description:"The openspec folder, from the repository's root."`
	Strict       bool         `json:"strict" description:"Fail for a new warning too."`
	RequireDelta sdk.Patterns `json:"require_delta" description:"Patterns for the files that may change only as part of an OpenSpec change with a delta."`
	Ignore       sdk.Patterns `json:"ignore" description:"Patterns for exceptions among them."`
	SkipSpecs    bool         `json:"allow_skip_specs" description:"Accept an OpenSpec change that sets skip_specs in place of a delta."`
}

// specJudge compares the two sides of an openspec folder. Names are relative to it.
type specJudge struct {
	openspecConfig
	in *sdk.Input
	// oldNames holds each changed file's name at the base, by its name now.
	oldNames map[string]string
}

func openspecGate(in *sdk.Input, cfg openspecConfig) (sdk.Result, error) {
	cfg.Root = path.Clean(strings.ReplaceAll(cfg.Root, `\`, "/")) + "/"
	if cfg.Root == "./" || cfg.Root[0] == '/' || strings.HasPrefix(cfg.Root, "../") {
		return sdk.Result{}, fmt.Errorf(`with.root must be a folder inside the repository, such as "packages/api/openspec", and not %q`, cfg.Root)
	}
	j := specJudge{cfg, in, map[string]string{}}
	var governed []trigger
	touched := false
	for _, file := range in.Change.Files {
		for _, name := range file.Paths() {
			if strings.HasPrefix(name, j.Root) {
				touched = true
			} else if j.RequireDelta.Match(name) && !j.Ignore.Match(name) {
				governed = append(governed, trigger{file, name})
			}
		}
		if name, inside := strings.CutPrefix(file.Path, j.Root); inside && file.Status != sdk.Deleted {
			j.oldNames[name] = strings.TrimPrefix(file.Paths()[len(file.Paths())-1], j.Root)
		}
	}
	if !touched && governed == nil {
		return sdk.Pass(), nil
	}
	head, err := j.read(sdk.Head)
	if err != nil {
		return sdk.Result{}, err
	}
	var findings []sdk.Finding
	if touched {
		if findings, err = j.breakage(head); err != nil {
			return sdk.Result{}, err
		}
	}
	if governed != nil && !j.hasDelta(head) {
		first := governed[0]
		finding := sdk.FileFindingf(first.path, "%s with no spec delta; write one in %schanges/NAME/specs, or tick the task of the change that has it",
			action(first.file, first.path), j.Root).Under("openspec.no-delta")
		if len(governed) > 1 {
			finding.Message += fmt.Sprintf(" (also for %d more)", len(governed)-1)
		}
		findings = append(findings, finding)
	}
	return sdk.FailIfAny(findings), nil
}

// read returns one side. Of the archive, it holds only what the change touches.
func (j specJudge) read(side sdk.Side) (*openspec.Project, error) {
	paths, err := j.in.ListFiles(side, j.Root)
	tree := new(openspec.MemTree)
	var texts []string
	for _, file := range paths {
		name, inside := strings.CutPrefix(file, j.Root)
		if !inside || strings.HasPrefix(name, "changes/archive/") && j.oldNames[name] == "" {
			continue
		}
		tree.AddFile(name, "", nil)
		if slices.Contains([]string{".md", ".yaml", ".yml", ".txt"}, strings.ToLower(path.Ext(name))) {
			texts = append(texts, file)
		}
	}
	for file, text := range j.in.ReadFiles(side, texts) {
		tree.AddFile(file[len(j.Root):], text, nil)
	}
	return openspec.Open(tree), err
}

// faults returns the issues that make an item invalid, and then those that keep a
// change from being archived.
func (j specJudge) faults(project *openspec.Project) (invalid, obstacles []abi.Issue) {
	for _, item := range project.Validate(abi.ValidateInput{}).Items {
		for _, issue := range item.Issues {
			if issue.Level == abi.LevelError || issue.Level == abi.LevelWarning && j.Strict {
				invalid = append(invalid, issue)
			}
		}
	}
	return invalid, project.Obstacles()
}

// breakage returns the faults that the base did not have. It looks at every item,
// since an edit to a spec or a schema can break a change that nobody touched.
func (j specJudge) breakage(head *openspec.Project) ([]sdk.Finding, error) {
	invalid, obstacles := j.faults(head)
	if invalid == nil && obstacles == nil {
		return nil, nil
	}
	base, err := j.read(sdk.Base)
	wasInvalid, oldObstacles := j.faults(base)
	findings := j.added(base, head, wasInvalid, invalid)
	// Validation and archiving refuse some things alike, and one finding is enough.
	told := map[sdk.Finding]bool{}
	for _, finding := range findings {
		told[sdk.Finding{Path: finding.Path, Line: finding.Line}] = true
	}
	for _, finding := range j.added(base, head, oldObstacles, obstacles) {
		if !told[sdk.Finding{Path: finding.Path, Line: finding.Line}] {
			finding.Message = "this change could not be archived: " + finding.Message
			findings = append(findings, finding.Under("openspec.unarchivable"))
		}
	}
	return findings, err
}

// added returns a finding for each of the head's faults that is not among the base's.
func (j specJudge) added(base, head *openspec.Project, before, after []abi.Issue) (findings []sdk.Finding) {
	known := map[[2]string]int{}
	for _, fault := range before {
		known[[2]string{strings.TrimPrefix(fault.Path, openspec.Root), openspec.Gist(fault.Message)}]++
	}
	moved := j.movedFolders()
	for _, fault := range after {
		fault.Path = strings.TrimPrefix(fault.Path, openspec.Root)
		old := cmp.Or(j.oldNames[fault.Path], moved[fault.Path], fault.Path)
		key := [2]string{old, openspec.Gist(fault.Message)}
		if known[key]--; known[key] < 0 && !uncovered(base, head, old, fault) {
			findings = append(findings, sdk.Finding{Path: j.Root + fault.Path, Line: fault.Line, Message: fault.Message, Rule: "openspec.invalid"})
		}
	}
	return findings
}

// movedFolders holds the old folder of each renamed file, by its new one.
func (j specJudge) movedFolders() map[string]string {
	moved := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(j.oldNames)) {
		if old := j.oldNames[name]; old != name {
			moved[path.Dir(name)] = path.Dir(old)
		}
	}
	return moved
}

// uncovered reports whether a fault lies in an unchanged requirement of a spec that
// the base could not read at all, so that mending the spec has only revealed it.
func uncovered(base, head *openspec.Project, oldName string, fault abi.Issue) bool {
	specAt := func(project *openspec.Project, name string) *openspec.Spec {
		id, isMain := strings.CutPrefix(path.Dir(name), "specs/")
		if spec, err := project.Spec(id); isMain && err == nil {
			return spec
		}
		return nil
	}
	before, after := specAt(base, oldName), specAt(head, fault.Path)
	if before == nil || after == nil || before.HasSections() {
		return false
	}
	return slices.ContainsFunc(after.Requirements, func(r openspec.Requirement) bool {
		return r.Line == fault.Line && strings.Count(before.Text, r.Raw) >= strings.Count(after.Text, r.Raw)
	})
}

// hasDelta reports whether the work belongs to an OpenSpec change with a delta: one
// that its task was imported from, that it edits, or that it archives.
func (j specJudge) hasDelta(head *openspec.Project) bool {
	lacksDelta := func(change string) bool {
		if skips, _ := head.Marker(change, "skip_specs"); skips {
			return !j.SkipSpecs
		}
		return !slices.ContainsFunc(head.Deltas(change), func(d openspec.DeltaFile) bool { return d.Entries() > 0 })
	}
	// If it is not known which of several the task came from, each must have one.
	if origins := openspec.ChangesOfTask(head, j.in.Task.ID, j.in.Task.Objective); len(origins) > 0 && !slices.ContainsFunc(origins, lacksDelta) {
		return true
	}
	var changes []string
	for _, file := range j.in.Change.Files {
		name, inside := strings.CutPrefix(file.Path, j.Root+"changes/")
		change, rest, _ := strings.Cut(name, "/")
		switch {
		case !inside || file.Status == sdk.Deleted:
		case change != "archive":
			changes = append(changes, change)
		case file.Status != sdk.Modified && !strings.HasPrefix(file.OldPath, j.Root+"changes/archive/"):
			change, _, _ = strings.Cut(rest, "/")
			changes = append(changes, "archive/"+change)
		}
	}
	return slices.ContainsFunc(changes, func(change string) bool { return !lacksDelta(change) })
}
