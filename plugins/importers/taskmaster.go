package main

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

const taskMasterHint = `Mend it there. Task Master's .taskmaster/tasks/tasks.json is {"TAG": {"tasks": [...]}} or {"tasks": [...]}.`

func taskMaster(in *sdk.Import) ([]abi.Draft, error) {
	if err := checkCount(strings.Count(in.Text, `"id"`)); err != nil {
		return nil, err
	}
	file, problem := new(parser).parse(in.Text, 1)
	g := &graph{reader: &reader{Import: in, problem: problem}}
	var tasks []*task
	for _, t := range g.findTags(&file) {
		tasks = append(tasks, t.read()...)
	}
	return g.finish(tasks, taskMasterHint)
}

// tag is one list of tasks, with ids of its own.
type tag struct {
	*reader
	record *value
	prefix string // of its ids

	tasks []*task
	byID  map[string]*task
}

func (r *reader) findTags(file *value) (tags []*tag) {
	if r.problem != nil {
		return nil
	}
	for i := range file.members {
		if member := &file.members[i]; r.take(member, "tasks").kind != null {
			member.taken, tags = true, append(tags, &tag{reader: r, record: member})
		}
	}
	// The older layout's list became the tag master, and is stale beside it.
	hasMaster := slices.ContainsFunc(tags, func(t *tag) bool { return t.record.key == "master" })
	if !hasMaster && r.take(file, "tasks").kind == list {
		tags = slices.Insert(tags, 0, &tag{reader: r, record: file})
	}
	if len(tags) == 0 {
		r.fail(file.line, `the file has no list of "tasks"`)
		return nil
	}
	if tags[0].record != file {
		r.leftovers(file, "", "the file")
	}
	for _, t := range tags {
		if name := t.record.key; len(tags) > 1 && name != "" && name != "master" {
			t.prefix = name + ":"
			r.Note(name, "the ids of a tag other than master start with TAG:")
		}
	}
	return tags
}

func (t *tag) read() []*task {
	t.byID = map[string]*task{}
	for _, record := range t.list(t.record, "tasks") {
		t.readTask(&record, nil)
	}
	for _, waiter := range t.tasks {
		for _, written := range waiter.Dependencies {
			switch blocker := t.resolve(waiter, written); blocker {
			case nil:
				t.Note(waiter.ID+" → "+written, "dependencies on tasks that are not in the file are left out")
			case waiter:
				t.Note(waiter.ID, "a task's dependency on itself is left out")
			default:
				t.await(waiter, blocker)
			}
		}
		waiter.Dependencies = nil
	}
	t.leftovers(t.record, "", cmp.Or(t.record.key, "the file"))
	return t.tasks
}

// resolve finds a dependency. In a subtask, Task Master itself reads a bare number
// now as a sibling and now as a task.
func (t *tag) resolve(waiter *task, written string) *task {
	absolute := t.byID[t.prefix+written]
	if len(waiter.parents) == 0 || strings.Contains(written, ".") {
		return absolute
	}
	sibling := t.byID[waiter.parents[0].ID+"."+written]
	switch {
	case absolute == nil:
		return sibling
	case sibling == nil || sibling == waiter:
		t.Note(waiter.ID+" → "+absolute.ID, "a subtask's bare dependency names no sibling, and is read as a task")
		return absolute
	}
	t.Note(waiter.ID+" → "+sibling.ID, "a subtask's bare dependency could name a task, and is read as a sibling")
	return sibling
}

// readTask leaves the dependencies as they are written.
func (t *tag) readTask(record *value, parent *task) {
	if !t.is(record, "a task", object) {
		return
	}
	id := t.text(record, "id")
	if id == "" {
		t.fail(record.line, "a task has no id")
	}
	next := &task{Draft: abi.Draft{ID: t.prefix + id, Line: int(record.line)}, holdsChildren: true}
	if parent != nil {
		// Some files spell out the full id, even with the parent that it had before a move.
		next.ID = parent.ID + "." + id[strings.LastIndexByte(id, '.')+1:]
		next.Priority = parent.Priority
		parent.adopt(next)
		t.ignore(record, "parentId", "parentTaskId")
	}
	t.tasks, t.byID[next.ID] = append(t.tasks, next), next

	if next.Title = t.text(record, "title"); next.Title == "" {
		next.Title = "Task " + next.ID
		t.Note(next.ID, "a task with no title is named after its id")
	}
	for _, entry := range t.list(record, "dependencies") {
		next.Dependencies = append(next.Dependencies, cmp.Or(t.scalar(&entry, "an entry of dependencies"), "null"))
	}
	next.Labels = append(next.Labels, t.texts(record, "tags")...)
	t.readStanding(record, next)
	if parent != nil && !next.isFinished() {
		t.endWithParent(next, parent)
	}
	next.blocksNothing = next.Status == abi.DraftCancelled
	next.Objective = t.compose(next.ID, section{"", t.text(record, "description")},
		section{"Details", t.text(record, "details")}, section{"Files", bullets(t.readFiles(record, next))})
	next.Acceptance = t.compose(next.ID, section{"", t.readCriteria(record)}, section{"", t.text(record, "testStrategy")})
	if parent == nil {
		for _, subtask := range t.list(record, "subtasks") {
			t.readTask(&subtask, next)
		}
	}
	t.leftovers(record, "", next.ID)
}

func (r *reader) readStanding(record *value, t *task) {
	priority := r.word(record, "priority")
	if rank := slices.Index([]string{"low", "medium", "high", "critical"}, priority); rank >= 0 {
		t.Priority = rank - 1
	} else if priority != "" {
		r.Note(t.ID, fmt.Sprintf("the unknown priority %q is left out", priority))
	}
	switch status := r.word(record, "status"); status {
	case "", "pending":
	case "done", "completed":
		t.Status = abi.DraftDone
	case "cancelled", "canceled":
		t.Status, t.Reason = abi.DraftCancelled, "its status in Task Master is cancelled"
	case "in_progress", "review":
		r.Note(t.ID, "work in progress or in review arrives unclaimed")
	case "blocked":
		t.Status, t.Reason = abi.DraftBlocked, "its status in Task Master is blocked"
	default:
		r.hold(t, "its status in Task Master is "+status)
	}
}

// endWithParent keeps an unfinished subtask of a finished task from being claimed,
// as Task Master never offers one.
func (r *reader) endWithParent(subtask, parent *task) {
	switch parent.Status {
	case abi.DraftCancelled:
		subtask.Status, subtask.Reason = abi.DraftCancelled, "its parent is cancelled"
		r.Note(subtask.ID, "arrives cancelled: "+subtask.Reason)
	case abi.DraftDone:
		r.hold(subtask, "its parent is done")
	}
}

// readCriteria takes a list or one text.
func (r *reader) readCriteria(record *value) string {
	const key = "acceptanceCriteria"
	if r.take(record, key).kind == text {
		return r.text(record, key)
	}
	return bullets(r.texts(record, key))
}

// readFiles gives a task the files that it will change, and describes them all.
func (r *reader) readFiles(record *value, t *task) (described []string) {
	for _, file := range r.list(record, "relevantFiles") {
		var name, action, description string
		if file.kind == object {
			name, action, description = r.text(&file, "path"), r.word(&file, "action"), r.text(&file, "description")
			r.leftovers(&file, "relevantFiles.", t.ID)
		} else {
			name = r.scalar(&file, "an entry of relevantFiles")
		}
		described = append(described, strings.TrimSuffix(strings.TrimSpace(action+" "+name)+": "+description, ": "))
		switch first, _, _ := strings.Cut(path.Clean(strings.ReplaceAll(name, `\`, "/")), "/"); {
		case action == "reference" || name == "":
		case first == "" || first == ".." || strings.HasSuffix(first, ":"):
			r.Note(t.ID, "relevant files that are not relative to the repository are kept only as text")
		default:
			t.AllowedFiles = append(t.AllowedFiles, name)
			r.Note(t.ID, "relevant files to change become the only files that the task may change")
		}
	}
	return described
}
