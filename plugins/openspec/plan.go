package openspec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/sdk/abi"
)

// How much of a text goes into a title, and into an id or a label.
const (
	maxTitleRunes = 300
	maxSlugRunes  = 32
)

// taskPlan is the tasks of one change.
type taskPlan struct {
	project *Project
	change  string
	files   []TaskFile
	steps   []*planStep
	issues  []abi.Issue
	// blocks holds requirements by their folded names, once a note cites one.
	blocks map[string][]string
}

// planStep is a task with what the plan makes of it.
type planStep struct {
	Task
	taskNotes
	file              *TaskFile
	position          int
	id, title, detail string
	waitsFor          []*planStep
}

// PlanTasks turns a change's checkboxes into tasks with dependencies. A task's id
// is its number, or its first words if it has none, with "-2" and so on after one
// that repeats.
func PlanTasks(t Tree, in abi.TasksInput) (result abi.TasksResult) {
	p, refusal := readTaskPlan(t, in.Change)
	if refusal == nil {
		refusal = p.order()
	}
	if result.Refusal = refusal; refusal != nil {
		return result
	}
	for _, s := range p.steps {
		result.Tasks = append(result.Tasks, p.draft(s))
	}
	result.Issues = p.issues
	return result
}

func readTaskPlan(t Tree, change string) (*taskPlan, *abi.Refusal) {
	if !slices.Contains(ChangeIDs(t), change) {
		return nil, &abi.Refusal{Code: abi.RefusalUnknownItem, Message: fmt.Sprintf("there is no open change %q", change), Fix: "See the changes with `sluice openspec list`."}
	}
	project := Open(t)
	p := &taskPlan{project: project, change: change, files: project.TaskFiles(change)}
	for i := range p.files {
		file := &p.files[i]
		switch text := trim(file.Text); {
		case file.Err != nil:
			return nil, &abi.Refusal{Code: "tasks_unreadable", Message: fmt.Sprintf("%s cannot be read: %v", Root+file.Name, file.Err), Fix: "Make it a file that you can read."}
		case strings.Contains(text, "\x00") || strings.Contains(text, "\r") && !strings.Contains(text, "\n"):
			return nil, &abi.Refusal{Code: "tasks_unreadable", Message: Root + file.Name + " is not UTF-8 text with LF or CRLF line endings", Fix: "Save it in that form."}
		}
		p.read(file)
	}
	if len(p.steps) == 0 {
		return nil, &abi.Refusal{
			Code: "no_tasks", Message: fmt.Sprintf("change %s has no tasks", change),
			Fix: fmt.Sprintf(`List them in openspec/changes/%s/tasks.md, as in "- [ ] 1.1 Add the route".`, change),
		}
	}
	p.name()
	return p, nil
}

func (p *taskPlan) read(file *TaskFile) {
	lines, tasks := strings.Split(file.Text, "\n"), file.Tasks
	for i, task := range tasks {
		end := len(lines)
		if i+1 < len(tasks) {
			end = tasks[i+1].Line - 1
		}
		s := &planStep{Task: task, file: file, position: len(p.steps)}
		text := strings.TrimPrefix(task.Text, task.ID) + "\n" + indentedUnder(task, lines[task.Line:end])
		// The mark keeps a task with no title from taking its detail for one.
		s.title, s.detail, _ = strings.Cut(s.take("-" + text)[1:], "\n")
		s.title, s.detail = trim(s.title), trim(s.detail)
		p.steps = append(p.steps, s)
		if s.unclosed {
			p.warn(s, "a note has no closing bracket, so it is taken for text; close it")
		}
		if at := slices.IndexFunc(s.files, func(name string) bool { return strings.Contains(name, " ") }); at >= 0 {
			p.warn(s, "%q is taken for one path; if it is several, put commas between them", s.files[at])
		}
	}
}

// indentedUnder returns the first of the lines that are deeper than a task, less
// their indent.
func indentedUnder(task Task, lines []string) string {
	var kept []string
	margin := ""
	for _, line := range lines {
		line = trimEnd(line)
		indent := line[:len(line)-len(trimStart(line))]
		if line != "" && len(indent) <= len(task.Indent) {
			break
		}
		margin = cmp.Or(margin, indent)
		kept = append(kept, strings.TrimPrefix(line, margin))
	}
	return strings.Join(kept, "\n")
}

func (p *taskPlan) name() {
	uses := map[string]int{}
	for _, s := range p.steps {
		base := cmp.Or(s.ID, slugOf(s.title), "task")
		for s.id = base; uses[s.id] > 0; s.id = fmt.Sprintf("%s-%d", base, uses[base]) {
			uses[base]++
		}
		uses[s.id]++
	}
}

// slugOf joins the first words of a text with hyphens.
func slugOf(text string) string {
	var slug []rune
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }) {
		runes := []rune("-" + word)
		if slug != nil && len(slug)+len(runes) > maxSlugRunes {
			break
		}
		slug = append(slug, runes[:min(len(runes), maxSlugRunes)]...)
	}
	return strings.TrimPrefix(string(slug), "-")
}

func (p *taskPlan) draft(s *planStep) abi.Draft {
	draft := abi.Draft{ID: s.id, Title: cmp.Or(s.title, "Untitled task"), AllowedFiles: s.files, Acceptance: p.acceptance(s), Line: s.Line}
	if s.Done {
		draft.Status = abi.DraftDone
	}
	for _, other := range s.waitsFor {
		draft.Dependencies = append(draft.Dependencies, other.id)
	}
	if group := slugOf(s.Group.Title); group != "" {
		draft.Labels = []string{"group:" + group}
	}
	origin := cmp.Or(prefixed("Task ", s.ID), "A task") + originStart + strings.TrimPrefix(s.file.Name, ChangeDir("")) + originEnd
	paragraphs := []string{"", s.detail, origin}
	if runes := []rune(s.title); len(runes) > maxTitleRunes {
		draft.Title, paragraphs[0] = string(runes[:maxTitleRunes])+"…", s.title
	}
	draft.Objective = strings.Join(slices.DeleteFunc(paragraphs, func(text string) bool { return text == "" }), "\n\n")
	return draft
}

// An imported task's objective names its file between these.
const (
	originStart = " of " + Root + "changes/"
	originEnd   = ". The change's proposal, design and specs are beside it."
)

// ChangesOfTask returns the open changes that a task may have been imported from.
// Its id tells, but for names that spell alike as ids, such as "log out" and
// "log-out". Its objective tells those apart, unless it was rewritten.
func ChangesOfTask(t Tree, id, objective string) []string {
	origin := ""
	if end := strings.LastIndex(objective, originEnd); end >= 0 {
		if start := strings.LastIndex(objective[:end], originStart); start >= 0 {
			origin, _, _ = strings.Cut(objective[start+len(originStart):], "/")
		}
	}
	return slices.DeleteFunc(ChangeIDs(t), func(change string) bool {
		return !strings.HasPrefix(id, abi.IDFrom(change)+"/") || origin != "" && origin != change
	})
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// acceptance returns the requirements that a step cites, with their scenarios.
func (p *taskPlan) acceptance(s *planStep) string {
	var blocks []string
	for _, name := range s.requirements {
		if p.blocks == nil {
			p.indexRequirements()
		}
		found := p.blocks[FoldName(name)]
		if found == nil {
			p.warn(s, "no delta of this change and no spec has a requirement %q; correct the name, or quote it if it has a comma", name)
			found = []string{"### Requirement: " + name}
		}
		blocks = append(blocks, found...)
	}
	return strings.Join(blocks, "\n\n")
}

// indexRequirements knows each as "name" and as "spec/name". Those of the change
// hide those of the main specs.
func (p *taskPlan) indexRequirements() {
	index := func(dir string, blocksOf func(text string) []Requirement) map[string][]string {
		byName := map[string][]string{}
		for _, id := range SpecIDs(p.project, dir) {
			text, _ := p.project.Read(dir + "/" + id + "/spec.md") // what is not found is reported
			for _, r := range blocksOf(text) {
				for _, key := range []string{FoldName(r.Name), FoldName(id + "/" + r.Name)} {
					byName[key] = append(byName[key], r.Raw)
				}
			}
		}
		return byName
	}
	p.blocks = index("specs", func(text string) []Requirement { return ParseSpec(text).Requirements })
	maps.Copy(p.blocks, index("changes/"+p.change+"/specs", func(text string) []Requirement {
		d := ParseDelta(text)
		blocks := slices.Concat(d.Added, d.Modified)
		for _, r := range d.Removed {
			blocks = append(blocks, Requirement{Name: r.Name, Raw: fmt.Sprintf("Requirement %q is removed.", r.Name)})
		}
		for _, r := range d.Renamed {
			blocks = append(blocks, Requirement{Name: r.To, Raw: fmt.Sprintf("Requirement %q is renamed to %q.", r.From, r.To)})
		}
		return blocks
	}))
}

func (p *taskPlan) warn(s *planStep, format string, args ...any) {
	p.issues = append(p.issues, abi.Issue{Level: abi.LevelWarning, Path: Root + s.file.Name, Line: s.Line, Message: fmt.Sprintf(format, args...)})
}

func (s *planStep) refuse(fix, format string, args ...any) *abi.Refusal {
	return &abi.Refusal{Code: "invalid_task", Message: fmt.Sprintf("%s:%d: ", Root+s.file.Name, s.Line) + fmt.Sprintf(format, args...), Fix: fix}
}
