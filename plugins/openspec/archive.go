package openspec

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// archiving is a plan in the making. Each step adds to it or refuses.
type archiving struct {
	*Project
	in   abi.ArchiveInput
	plan abi.ArchivePlan
}

// PlanArchive returns what it takes to archive a change: the questions to ask,
// the specs to write and delete, and the move. It changes nothing itself. A
// tree that may hold symbolic links is first checked with [RefuseLinks].
func PlanArchive(t Tree, in abi.ArchiveInput) abi.ArchivePlan {
	a := &archiving{Project: Open(t), in: in}
	for _, step := range [...]func() *abi.Refusal{a.locate, a.validate, a.checkTasks, a.chooseDestination, a.updateSpecs} {
		if refusal := step(); refusal != nil {
			return abi.ArchivePlan{Outcome: abi.Outcome{Refusal: refusal}, Confirmations: a.plan.Confirmations, Issues: a.plan.Issues}
		}
	}
	return a.plan
}

// RefuseLinks returns the refusal, if any, that symbolic links among the entries
// of a walk earn for archiving a change.
func RefuseLinks(entries []abi.Entry, change string) *abi.Refusal {
	for _, e := range entries {
		switch name := strings.TrimPrefix(e.Path, Root); {
		case !e.Symlink:
		case e.Error != "" && (name == "changes" || name == ChangeDir("archive") || name == "specs"):
			return archiveRefusal("path_outside_root", "Replace the link with a folder.", "%s is a link that does not lead to a folder of the project: %s", e.Path, e.Error)
		case name == ChangeDir(change):
			return archiveRefusal("change_symlink", "Replace the link with the folder that it points to.", "%s is a link, and moving it would leave the change behind", e.Path)
		}
	}
	return nil
}

func archiveRefusal(code, fix, format string, args ...any) *abi.Refusal {
	return &abi.Refusal{Code: "archive_" + code, Message: fmt.Sprintf(format, args...), Fix: fix}
}

func (a *archiving) locate() *abi.Refusal {
	const seeList = "Give one of the names that `sluice openspec list` shows."
	change := a.in.Change
	switch {
	case change == "":
		return archiveRefusal("change_name_required", seeList, "no change was named")
	case change == "." || change == ".." || strings.ContainsAny(change, `/\`):
		return archiveRefusal("change_name_invalid", seeList, "%q is a path, not the name of a change", change)
	case !slices.ContainsFunc(a.List("changes"), func(e Entry) bool { return e.Dir && e.Name == change }):
		return archiveRefusal("change_not_found", seeList, "there is no open change %q", change)
	case change == "archive":
		return archiveRefusal("error", seeList, "the archive is not a change, and cannot move into itself")
	}
	if nested := a.Nested(change); len(nested) > 0 {
		return archiveRefusal("change_is_namespace_folder", "Then archive each by its new name.", "%s: %s", Root+ChangeDir(change), describeNested(nested))
	}
	return nil
}

func (a *archiving) validate() *abi.Refusal {
	change := a.in.Change
	if a.in.NoValidate {
		a.plan.Confirmations = append(a.plan.Confirmations, abi.Confirmation{
			Question: "Without validation, a broken spec may be written. Go on?",
			Refusal:  *archiveRefusal("confirmation_required", "Add --yes, or drop --no-validate.", "archiving without validation needs your consent"),
		})
		return nil
	}
	a.plan.Issues = a.proposalAdvice(change)
	if !a.concernsSpecs() {
		return nil
	}
	issues := a.ValidateDeltas(change)
	if !HasError(issues) {
		return nil
	}
	return a.refuseOver(issues, "validation_failed", "Mend that; `sluice openspec validate` lists every issue.", fmt.Sprintf("change %q is not valid", change))
}

// refuseOver refuses for issues that include an error. The message cites the
// first, because a script sees nothing else.
func (a *archiving) refuseOver(issues []abi.Issue, code, fix, summary string) *abi.Refusal {
	a.plan.Issues = append(a.plan.Issues, issues...)
	first := issues[slices.IndexFunc(issues, func(i abi.Issue) bool { return i.Level == abi.LevelError })]
	return archiveRefusal(code, fix, "%s: %s: %s", summary, placeOf(first.Path, first.Line), first.Message)
}

func placeOf(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// concernsSpecs reports whether the change shows any sign of meaning to alter a
// spec. One that does not is archived although validation would want a delta.
func (a *archiving) concernsSpecs() bool {
	change := a.in.Change
	if skip, problem := a.Marker(change, "skip_specs"); skip || problem != nil || len(a.MisplacedDeltas(change)) > 0 {
		return true
	}
	return slices.ContainsFunc(a.Deltas(change), func(d DeltaFile) bool { return slices.ContainsFunc(d.Lines, resemblesDeltaHeading) })
}

// resemblesDeltaHeading also accepts one that is fenced or has words after it.
func resemblesDeltaHeading(line Line) bool {
	title, ok := strings.CutPrefix(line.Text, "##")
	if !ok || !startsWithSpace(title) {
		return false
	}
	verb, rest, _ := strings.Cut(FoldName(title), " ")
	return strings.HasPrefix(rest, "requirements") && operationOf(verb+" Requirements") != ""
}

func (a *archiving) checkTasks() *abi.Refusal {
	if done, total := Progress(a.TaskFiles(a.in.Change)); done < total {
		a.plan.Confirmations = append(a.plan.Confirmations, abi.Confirmation{
			Question: fmt.Sprintf("Only %d of %d tasks are done. Archive anyway?", done, total),
			Refusal:  *archiveRefusal("tasks_incomplete", "Finish the rest, or add --yes. `sluice openspec tick` ticks those that are done on the board.", "only %d of the %d tasks of change %q are done", done, total, a.in.Change),
		})
	}
	return nil
}

func (a *archiving) chooseDestination() *abi.Refusal {
	name := a.in.Change
	if n := len("YYYY-MM-DD"); len(name) <= n || name[n] != '-' || !isDate(name[:n]) {
		name = a.in.Date + "-" + name
	}
	archive := ChangeDir("archive")
	a.plan.Move = &abi.Move{From: Root + ChangeDir(a.in.Change), To: Root + archive + "/" + name}
	if slices.ContainsFunc(a.List(archive), func(e Entry) bool { return e.Name == name }) {
		return archiveRefusal("target_exists", "Rename the change, or the one in the archive.", "%s already exists", a.plan.Move.To)
	}
	return nil
}

// updateSpecs merges every delta before it judges any result.
func (a *archiving) updateSpecs() *abi.Refusal {
	deltas := a.Deltas(a.in.Change)
	if a.in.SkipSpecs || len(deltas) == 0 {
		return nil
	}
	ids := make([]string, len(deltas))
	for i, d := range deltas {
		ids[i] = d.Spec
	}
	list := strings.Join(ids, ", ")
	a.plan.Confirmations = append(a.plan.Confirmations, abi.Confirmation{
		Question:      fmt.Sprintf("Merge the change into these specs: %s?", list),
		Refusal:       *archiveRefusal("confirmation_required", "See the edits with --dry-run, then add --yes.", "merging into these specs needs your consent: %s", list),
		ElseSkipSpecs: true,
	})
	specs := make([]*mergedSpec, len(deltas))
	for i, d := range deltas {
		var problem *Problem
		if specs[i], problem = a.mergeFile(d); problem != nil {
			return archiveRefusal("spec_update_failed", "Mend that and archive again, or leave the specs alone with --skip-specs.", "%s: %s", placeOf(Root+d.Name, problem.Line), problem.Message)
		}
		a.plan.Warnings = append(a.plan.Warnings, specs[i].warnings...)
	}
	a.plan.Totals = new(abi.Totals)
	for _, s := range specs {
		if refusal := a.settle(s); refusal != nil {
			return refusal
		}
	}
	a.removeEmptiedFolders()
	return nil
}

func (a *archiving) mergeFile(d DeltaFile) (*mergedSpec, *Problem) {
	if d.Err != nil {
		return nil, &Problem{0, unreadable(d.Err)}
	}
	base, err := a.baselineOf(d.Spec)
	if err != nil {
		return nil, mergeProblem(0, "cannot merge into %s: %s", Root+SpecFile(d.Spec), unreadable(err))
	}
	merged, problems := mergeSpec(base, d.Delta, a.in.Change, d.Spec)
	if problems != nil {
		return nil, &problems[0]
	}
	return merged, nil
}

// settle writes a merged spec, retires it or leaves it as it is.
func (a *archiving) settle(s *mergedSpec) *abi.Refusal {
	file := Root + SpecFile(s.id)
	var issues []abi.Issue
	merged := ParseSpec(s.text)
	if !a.in.NoValidate {
		issues = ValidateSpec(s.id, merged)
	}
	switch {
	case HasError(issues) && s.emptied && lacksOnlyRequirements(merged):
		return a.retire(s)
	case HasError(issues):
		return a.refuseOver(issues, "spec_validation_failed", "Mend the main spec or the delta; line numbers are those of the merged text.", "the merged spec would not be valid")
	case s.totals != abi.Totals{}:
		a.plan.Writes = append(a.plan.Writes, abi.FileWrite{Path: file, Content: []byte(s.text)})
		a.count(s.totals)
	}
	return nil
}

func lacksOnlyRequirements(s *Spec) bool {
	_, requirements, problem := s.mainSections()
	return problem == nil && len(requirements.Children) == 0
}

// retire deletes a spec that is left without requirements, if the change says
// so and nothing else would be lost.
func (a *archiving) retire(s *mergedSpec) *abi.Refusal {
	file, metadata := Root+SpecFile(s.id), Root+ChangeDir(a.in.Change)+"/"+metadataFile
	refuse := func(fix string, args ...any) *abi.Refusal {
		return archiveRefusal("spec_validation_failed", fmt.Sprintf(fix, args...), "%s would be left without a requirement", file)
	}
	allowed, problem := a.Marker(a.in.Change, "retire_capabilities")
	switch foreign := foreignLine(s.base.Spec); {
	case !s.base.exists && allowed && foreignLine(ParseSpec(s.text)) == 0:
		return nil // retired already
	case s.totals.Removed == 0:
		return refuse("Add one in the delta, or delete the delta.")
	case foreign > 0:
		return refuse("Retiring the spec would also lose line %d, which is neither Purpose nor requirement. Move or delete that text first.", foreign)
	case problem != nil:
		return refuse("%s: %s", placeOf(metadata, problem.Line), problem.Message)
	case !allowed:
		return refuse(`To delete the spec, set "retire_capabilities: true" beside "schema:" in %s.`, metadata)
	}
	a.plan.Removals = append(a.plan.Removals, file)
	a.plan.Warnings = append(a.plan.Warnings, fmt.Sprintf("%s: the capability is retired, and %s goes with its Purpose", s.id, file))
	a.count(s.totals)
	return nil
}

func (a *archiving) count(more abi.Totals) {
	t := a.plan.Totals
	t.Added, t.Modified, t.Removed, t.Renamed = t.Added+more.Added, t.Modified+more.Modified, t.Removed+more.Removed, t.Renamed+more.Renamed
}

// removeEmptiedFolders adds the folders below specs/ that the removals leave
// empty, each after its contents.
func (a *archiving) removeEmptiedFolders() {
	const top = Root + "specs"
	written := map[string]bool{}
	for _, w := range a.plan.Writes {
		for dir := path.Dir(w.Path); dir != top; dir = path.Dir(dir) {
			written[dir] = true
		}
	}
	removed := map[string]int{}
	for i := 0; i < len(a.plan.Removals); i++ {
		dir := path.Dir(a.plan.Removals[i])
		if removed[dir]++; dir != top && !written[dir] && removed[dir] == len(a.List(strings.TrimPrefix(dir, Root))) {
			a.plan.Removals = append(a.plan.Removals, dir)
		}
	}
}
