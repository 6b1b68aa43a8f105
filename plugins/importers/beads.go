package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

const beadsHint = "Mend that line, or write the file again with `bd export`: one issue on each line."

// issue is the newest record of an id.
type issue struct {
	task
	record  value
	deleted bool
	// failed is set for an issue that was closed as a failure.
	failed bool
}

// wait is a waits-for edge.
type wait struct {
	waiter, parent *task
	// forFirst is set if one closed child is enough.
	forFirst bool
}

func beads(in *sdk.Import) ([]abi.Draft, error) {
	g := &graph{reader: &reader{Import: in}}
	records := strings.Count(in.Text, "\n{")
	if strings.HasPrefix(in.Text, "{") {
		records++
	}
	if err := checkCount(records); err != nil {
		return nil, err
	}
	issues, byID := g.readIssues()
	var tasks []*task
	var awaited []wait
	exported := g.lastUpdate(issues)
	for _, i := range issues { // first, since an edge depends on how its target stands
		if !i.deleted {
			g.describeIssue(i, exported)
		}
	}
	for _, i := range issues {
		if i.deleted {
			g.Note(i.ID, "deleted issues (tombstones) are left out")
			continue
		}
		links, waits := g.linkIssue(i, byID)
		g.writeIssue(i, links)
		tasks, awaited = append(tasks, &i.task), append(awaited, waits...)
		i.record = value{}
	}
	for _, edge := range awaited { // only now are all children known
		g.awaitChildren(edge)
	}
	return g.finish(tasks, beadsHint)
}

// readIssues keeps the newest record of each id: a union merge leaves several.
func (r *reader) readIssues() (issues []*issue, byID map[string]*issue) {
	byID = map[string]*issue{}
	var p parser
	for number, rest := 1, r.Text; rest != ""; number++ {
		var line string
		line, rest, _ = cut(rest, '\n')
		var record value
		if record, r.problem = p.parse(line, number); r.problem == nil && record.kind != null {
			if next := r.identify(record); next != nil && byID[next.ID] == nil {
				issues, byID[next.ID] = append(issues, next), next
			} else if next != nil {
				r.supersede(byID[next.ID], next)
			}
		}
		if r.problem != nil {
			return nil, nil
		}
	}
	return issues, byID
}

// identify returns nil for a record that is no issue.
func (r *reader) identify(record value) *issue {
	if !r.is(&record, "the line", object) || r.take(&record, "_schema").kind != null { // the export's header
		return nil
	}
	line := strconv.Itoa(int(record.line))
	// Beads takes a record of any type but memory for an issue.
	if recordType := r.word(&record, "_type"); recordType == "memory" || recordType != "" && recordType != "issue" && r.text(&record, "title") == "" {
		r.Note("line "+line, fmt.Sprintf("records of the type %q are left out", recordType))
		return nil
	}
	id := r.text(&record, "id")
	if id == "" {
		if r.take(&record, "task_id").kind != null {
			r.fail(record.line, "this is a task of Sluice, not an issue of Beads")
			r.problem.Hint = "Leave out --from."
		}
		id = "line-" + line
		r.Note(id, "an issue with no id is named after its line")
	}
	return &issue{task: task{Draft: abi.Draft{ID: id, Line: int(record.line)}}, record: record, deleted: r.word(&record, "status") == "tombstone"}
}

func (r *reader) supersede(kept, next *issue) {
	r.Note(next.ID, "of records with one id, only the last updated is kept")
	var times [2]time.Time
	for side, i := range [...]*issue{kept, next} {
		var err error
		if times[side], err = r.updated(i.record); err != nil {
			r.fail(i.record.line, "the id is repeated, and updated_at is not an RFC 3339 time to choose by")
		}
	}
	if !times[1].Before(times[0]) {
		*kept = *next
	}
}

// updated returns the zero time for a record that gives none.
func (r *reader) updated(record value) (time.Time, error) {
	record.members = slices.Clone(record.members) // the field is still left out
	if written := r.text(&record, "updated_at"); written != "" {
		return time.Parse(time.RFC3339, written)
	}
	return time.Time{}, nil
}

// lastUpdate returns a time that has surely passed, since a plugin has no clock. It
// is worked out only if it is asked for.
func (r *reader) lastUpdate(issues []*issue) func() time.Time {
	return sync.OnceValue(func() (last time.Time) {
		for _, i := range issues {
			if at, err := r.updated(i.record); err == nil && at.After(last) {
				last = at
			}
		}
		return last
	})
}

func (r *reader) describeIssue(i *issue, exported func() time.Time) {
	record := &i.record
	if i.Title = r.text(record, "title"); i.Title == "" {
		r.fail(record.line, "issue %.200s has no title", i.ID)
	}
	// Beads reads a missing priority as its highest. Its usual one, 2, is Sluice's 0.
	written := r.word(record, "priority")
	if written == "" {
		written = "0"
		r.Note(i.ID, "an issue with no priority has the highest, as in Beads")
	}
	priority, err := strconv.Atoi(strings.TrimPrefix(written, "p"))
	if err != nil || priority < 0 || priority > 4 {
		r.fail(record.line, "the priority is %.40q, not 0 to 4", written)
	}
	i.Priority = 2 - priority

	i.Labels = r.texts(record, "labels")
	r.readIssueStatus(i)
	r.holdIfNotWork(i)
	if until := r.text(record, "defer_until"); until != "" && i.Status != abi.DraftDone {
		if at, err := time.Parse(time.RFC3339, until); err == nil && !at.After(exported()) {
			r.Note(i.ID, "a defer_until that has passed is left out")
		} else {
			r.hold(&i.task, "it is deferred until a date")
			i.Reason, i.holdsChildren = "it is deferred until "+until, true
		}
	}
}

// failureWords are those by which Beads knows a close_reason for a failure.
var failureWords = []string{"abandoned", "aborted", "blocked", "canceled", "cancelled", "error", "failed", "rejected", "timeout", "won't fix", "wontfix"}

func (r *reader) readIssueStatus(i *issue) {
	switch status := r.word(&i.record, "status"); status {
	case "", "open":
	case "closed":
		reason := strings.ToLower(r.text(&i.record, "close_reason"))
		i.Status = abi.DraftDone
		i.failed = slices.ContainsFunc(failureWords, func(word string) bool { return strings.Contains(reason, word) })
	case "in_progress", "hooked":
		r.Note(i.ID, "work in progress arrives unclaimed")
	case "blocked":
		i.Status, i.Reason = abi.DraftBlocked, "its status in Beads is blocked"
	default:
		i.blocksNothing = status == "pinned"
		r.hold(&i.task, "its status in Beads is "+status)
	}
}

// holdIfNotWork holds the marks and types that `bd ready` never offers.
func (r *reader) holdIfNotWork(i *issue) {
	for _, flag := range [...]string{"pinned", "is_template", "ephemeral", "wisp"} {
		if r.flag(&i.record, flag) {
			i.Labels = append(i.Labels, strings.TrimPrefix(flag, "is_"))
			r.hold(&i.task, "it is marked "+flag+" in Beads")
		}
	}
	issueType := strings.ToLower(r.text(&i.record, "issue_type"))
	if issueType != "" && issueType != "task" {
		i.Labels = append(i.Labels, "type:"+issueType)
	}
	switch issueType {
	case "agent", "gate", "merge-request", "message", "molecule", "rig", "role":
		r.hold(&i.task, "an issue of the type "+issueType+" is not work to claim")
	}
}

// linkIssue reads an issue's edges. It returns those that block nothing as text.
func (r *reader) linkIssue(i *issue, byID map[string]*issue) (links []string, waits []wait) {
	for _, edge := range r.list(&i.record, "dependencies") {
		if !r.is(&edge, "a dependency", object) {
			break
		}
		id, edgeType := r.text(&edge, "depends_on_id"), cmp.Or(r.word(&edge, "type"), "blocks")
		if from := r.text(&edge, "issue_id"); id == "" {
			r.fail(edge.line, "a dependency has no depends_on_id")
		} else if from != "" && from != i.ID {
			r.fail(edge.line, "issue %.200s holds a dependency of another issue, %.200s", i.ID, from)
		}

		switch target := byID[id]; {
		case edgeType != "blocks" && edgeType != "parent_child" && edgeType != "conditional_blocks" && edgeType != "waits_for":
			edgeType = strings.ReplaceAll(edgeType, "_", "-")
			links = append(links, edgeType+" "+id)
			r.Note(i.ID, edgeType+" links block nothing, and are kept as text")
		case target == nil:
			r.Note(i.ID+" → "+id, "edges to issues that are not in the file are left out")
		case target.deleted:
			r.Note(i.ID+" → "+id, "edges to deleted issues are left out")
		case edgeType == "parent_child":
			target.adopt(&i.task)
		case edgeType == "waits_for":
			waits = append(waits, wait{&i.task, &target.task, r.gateOf(&edge) == "any_children"})
		case edgeType == "conditional_blocks" && !target.failed:
			r.await(&i.task, &target.task)
			i.holdsChildren = true
			links = append(links, "only if "+id+" fails")
			r.hold(&i.task, "it should run only if a dependency fails")
		default:
			r.await(&i.task, &target.task)
		}
		r.leftovers(&edge, "dependencies.", i.ID)
	}
	return links, waits
}

// gateOf returns the gate of a waits-for edge. Its metadata is JSON within a string,
// and Beads takes any that it cannot read for none.
func (r *reader) gateOf(edge *value) string {
	metadata := *r.take(edge, "metadata")
	if metadata.kind == text {
		metadata, _ = new(parser).parse(metadata.String(), int(edge.line))
	}
	return r.word(&metadata, "gate")
}

func (g *graph) awaitChildren(w wait) {
	edge := w.waiter.ID + " → " + w.parent.ID
	switch {
	case !g.spend(w.waiter, len(w.parent.children)):
		return
	case w.forFirst && slices.ContainsFunc(w.parent.children, (*task).isFinished):
		g.Note(edge, "a waits-for that one closed child has met is left out")
		return
	case w.forFirst:
		g.Note(edge, "a waits-for that any child would meet waits for them all")
	default:
		g.Note(edge, "waits-for becomes a dependency on each child that the target has now")
	}
	for _, child := range w.parent.children {
		if child != w.waiter {
			g.await(w.waiter, child)
		}
	}
}

func (r *reader) writeIssue(i *issue, links []string) {
	record := &i.record
	for _, key := range [...]string{"external_ref", "spec_id"} {
		if reference := r.text(record, key); reference != "" {
			links = append(links, key+" "+reference)
		}
	}
	var comments []string
	for _, comment := range r.list(record, "comments") {
		if r.is(&comment, "a comment", object) {
			by := strings.TrimSpace(r.text(&comment, "author") + " " + r.text(&comment, "created_at"))
			comments = append(comments, strings.TrimPrefix(by+": ", ": ")+r.text(&comment, "text"))
			r.ignore(&comment, "id", "issue_id")
			r.leftovers(&comment, "comments.", i.ID)
		}
	}
	i.Objective = r.compose(i.ID, section{"", r.text(record, "description")}, section{"Design", r.text(record, "design")},
		section{"Notes", r.text(record, "notes")}, section{"Links", bullets(links)},
		section{"Comments", bullets(comments)}, section{"Closed", r.text(record, "close_reason")})
	i.Acceptance = r.compose(i.ID, section{"", r.text(record, "acceptance_criteria")})
	r.ignore(record, "dependency_count", "dependent_count", "comment_count")
	r.leftovers(record, "", i.ID)
}
