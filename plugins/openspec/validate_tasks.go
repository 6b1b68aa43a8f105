package openspec

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

func (p *Project) validateTasks(change string) []abi.Issue {
	var f findings
	files, tracked := p.taskFiles(change)
	if tracked && !slices.ContainsFunc(files, func(t TaskFile) bool { return len(t.Tasks) > 0 || t.Err != nil }) {
		for _, file := range files {
			if line := firstListItem(file.Text); line > 0 {
				f.file = file.Name
				f.add(abi.LevelWarning, line, `no item has a checkbox, so the change counts as having no tasks; write each as "- [ ] 1.1 What to do"`)
			}
		}
	}
	if p.metadataOf(ChangeDir(change)).schema.builtin {
		for _, file := range files {
			f.file = file.Name
			f.checkNumbering(file.Tasks)
		}
	}
	return f.issues
}

func (f *findings) checkNumbering(tasks []Task) {
	first := make(map[string]int, len(tasks))
	for i := range tasks {
		t := &tasks[i]
		if t.ID == "" || t.Group.Number == "" {
			continue
		}
		if number, _ := cutDigits(t.ID); number != t.Group.Number && strings.TrimLeft(number, "0") != strings.TrimLeft(t.Group.Number, "0") {
			f.add(abi.LevelWarning, t.Line, "task %s stands in group %s; renumber it, or move it to group %s", t.ID, t.Group.Number, number)
		}
		if line := first[t.ID]; line > 0 {
			f.add(abi.LevelWarning, t.Line, "the id %s is already used on line %d; give this task its own", t.ID, line)
		} else {
			first[t.ID] = t.Line
		}
	}
}

// firstListItem returns the line of the first list item that a reader of the
// rendered file would see, or 0.
func firstListItem(text string) int {
	lines := strings.Split(strings.TrimPrefix(text, bom), "\n")
	isRule := func(line string) bool { return trimEnd(line) == "---" }
	start := 0
	if isRule(lines[0]) {
		start = slices.IndexFunc(lines[1:], isRule) + 2 // past the front matter, if it closes
	}
	var code fence
	inComment := false
	for i := start; i < len(lines); i++ {
		item := trimStart(lines[i])
		indent := lines[i][:len(lines[i])-len(item)]
		switch rest, isItem := cutListMarker(item); {
		case inComment:
			inComment = !strings.Contains(item, "-->")
		case isShallow(lines[i], item) && code.covers(item) || code.size > 0:
		case strings.HasPrefix(item, "<!--"):
			inComment = !strings.Contains(item[len("<!--"):], "-->")
		case isItem && startsWithSpace(rest) && trim(rest) != "" && !indentsCode(indent):
			return i + 1
		}
	}
	return 0
}

// indentsCode reports whether an indent reaches the fourth column.
func indentsCode(indent string) bool {
	spaces, rest := cutRun(indent, ' ')
	return spaces >= 4 || strings.HasPrefix(rest, "\t")
}

// validateArchived checks only that an archived change was finished.
func (p *Project) validateArchived(name string) []abi.Issue {
	var f findings
	files := p.TaskFiles("archive/" + name)
	done, total := Progress(files)
	reported := false
	for _, file := range files {
		f.file = file.Name
		if file.Err != nil {
			f.addProblems(Problem{0, unreadable(file.Err)})
		}
		if i := slices.IndexFunc(file.Tasks, func(t Task) bool { return !t.Done }); i >= 0 && !reported {
			f.add(abi.LevelError, file.Tasks[i].Line, "the change was archived with %d of %d tasks open, the first here; tick them, or move them to an open change", total-done, total)
			reported = true
		}
	}
	return f.issues
}
