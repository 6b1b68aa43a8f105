package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/sdktest"
)

func accepted(t *testing.T, importer, file string) abi.ImportResult {
	t.Helper()
	result := sdktest.Import(t, importer, file)
	require.Nil(t, result.Problem)
	return result
}

// outline words each task as "ID[:STATUS][<DEPENDENCY,...]".
func outline(result abi.ImportResult) string {
	var tasks []string
	for _, task := range result.Tasks {
		head := strings.TrimSuffix(task.ID+":"+string(task.Status), ":")
		tasks = append(tasks, strings.TrimSuffix(head+"<"+strings.Join(task.Dependencies, ","), "<"))
	}
	return strings.Join(tasks, " ")
}

func noted(result abi.ImportResult, phrase string) (items []string) {
	for _, note := range result.Notes {
		if strings.Contains(note.Message, phrase) {
			items = append(items, note.Items...)
		}
	}
	return items
}

// bead writes an issue. An edge is "TYPE TARGET".
func bead(id, status string, edges ...string) string {
	for i, edge := range edges {
		edgeType, target, _ := strings.Cut(edge, " ")
		edges[i] = fmt.Sprintf(`{"issue_id":%q,"depends_on_id":%q,"type":%q}`, id, target, edgeType)
	}
	return fmt.Sprintf(`{"id":%q,"title":"T","status":%q,"dependencies":[%s]}`+"\n", id, status, strings.Join(edges, ","))
}

func TestGraphs(t *testing.T) {
	for _, c := range []struct{ name, importer, file, want, note, items string }{
		{"statuses", "beads", bead("a", "closed") + bead("b", "in_progress") + bead("c", "deferred") + bead("d", "qa") + bead("e", "blocked") + bead("f", "hooked"),
			"a:done b c:blocked d:blocked e:blocked f", "arrives blocked", "c d"},
		{"not work", "beads", `{"id":"a","title":"T","is_template":true}` + "\n" + `{"id":"b","title":"T","issue_type":"agent"}` + "\n" + `{"id":"c","title":"T","defer_until":"2030-01-01T00:00:00Z"}`,
			"a:blocked b:blocked c:blocked", "arrives blocked", "a b c"},
		{"tombstones and dangling edges", "beads", bead("a", "open", "blocks b", "blocks gone", "blocks c") + bead("b", "tombstone") + bead("c", "open"),
			"a<c c", "edges to", "a → b a → gone"},
		{"memories", "beads", `{"_type":"memory","key":"k","value":"v"}` + "\n" + `{"_type":"issue","title":"T"}`, "line-2", `"memory"`, "line 1"},
		{"other records", "beads", `{"_type":"event","id":"e"}` + "\n" + `{"_type":"wisp","id":"a","title":"T"}`, "a", `"event"`, "line 1"},
		{"no priority", "beads", bead("a", "open"), "a", "no priority", "a"},
		{"links", "beads", bead("a", "open", "related b") + bead("b", "open", "related a"), "a b", "related links", "a b"},
		{"inherited blockers", "beads", bead("leaf", "open", "parent-child mid") + bead("mid", "open", "parent-child top") + bead("old", "closed", "parent-child top") +
			bead("top", "open", "blocks x", "blocks y") + bead("x", "open") + bead("y", "closed"),
			"leaf<x mid<x old:done top<x,y x y:done", "what its parent waits for", "mid leaf"},
		{"a parent that waits for its children", "beads", bead("top", "open", "blocks a", "blocks b") + bead("a", "open", "parent-child top") + bead("b", "open", "parent-child top"),
			"top<a,b a b", "not for its children", "top"},
		{"waits-for", "beads", bead("w", "open", "waits-for top", "parent-child top") + bead("top", "open") + bead("a", "open", "parent-child top") + bead("b", "closed", "parent-child top"),
			"w<a,b top a b:done", "waits-for", "w → top"},
		{"conditional-blocks", "beads", bead("a", "closed") + bead("b", "open", "conditional-blocks a") + bead("c", "open", "parent-child b"),
			"a:done b:blocked<a c:blocked", "only if", "b"},
		{"conditional-blocks on a failure", "beads", `{"id":"a","title":"T","status":"closed","close_reason":"Build FAILED"}` + "\n" + bead("b", "open", "conditional-blocks a"),
			"a:done b<a", "only if", ""},
		{"headers", "beads", `{"_schema":"beads-jsonl/1","_sort":"stable-v1"}` + "\n" + bead("a", "open") + `{"_dolt_branch":"main","_schema":"beads-jsonl/1"}`, "a", "left out", ""},
		{"never ready", "beads", `{"id":"a","title":"T","issue_type":"molecule"}` + "\n" + `{"id":"b","title":"T","issue_type":"rig"}` + "\n" + `{"id":"c","title":"T","ephemeral":true}` + "\n" +
			`{"id":"d","title":"T","wisp":true}` + "\n" + bead("step", "open", "parent-child a"), "a:blocked b:blocked c:blocked d:blocked step", "arrives blocked", "a b c d"},
		{"the status pinned", "beads", bead("a", "open", "blocks pin") + bead("pin", "pinned", "parent-child top", "blocks a") + bead("top", "open") + bead("w", "open", "waits-for top") + bead("c", "open", "parent-child pin"),
			"a pin:blocked<a top w c", "block nothing", "a → pin w → pin"},
		{"deferred until a date", "beads", `{"id":"past","title":"T","defer_until":"2026-01-01T00:00:00Z"}` + "\n" + bead("a", "open", "parent-child past") + bead("b", "open", "parent-child later") +
			`{"id":"later","title":"T","status":"deferred","defer_until":"2026-03-01T00:00:00Z","updated_at":"2026-02-01T00:00:00Z"}`, "past a b:blocked later:blocked", "has passed", "past"},
		{"waits-for any child", "beads", bead("met", "open") + bead("a", "closed", "parent-child met") + bead("b", "open", "parent-child met") + bead("unmet", "open") + bead("c", "open", "parent-child unmet") +
			`{"id":"w","title":"T","dependencies":[{"depends_on_id":"met","type":"waits-for","metadata":"{\"gate\":\"any-children\"}"},{"depends_on_id":"unmet","type":"waits-for","metadata":{"gate":"any-children"}}]}`,
			"met a:done b unmet c w<c", "a waits-for that", "w → met w → unmet"},
		{"a union merge", "beads", `{"id":"a","title":"T","status":"closed","updated_at":"2026-01-01T23:00:00-08:00"}` + "\n" + `{"id":"a","title":"T","updated_at":"2026-01-02T01:00:00Z"}` + "\n" +
			`{"id":"b","title":"T"}` + "\n" + `{"id":"b","status":"tombstone","updated_at":"2026-01-02T01:00:00Z"}`, "a:done", "one id", "a b"},

		{"legacy layout", "taskmaster", `{"meta":{"name":"x"},"tasks":[{"id":1,"title":"T","status":"completed"},{"id":"2","dependencies":[1.0,9,null]}]}`,
			"1:done 2<1", "left out", "2 → 9 2 → null the file"},
		{"tags", "taskmaster", `{"master":{"tasks":[{"id":1}]},"ui":{"tasks":[{"id":1},{"id":2,"dependencies":[1],"subtasks":[{"id":1},{"id":2,"dependencies":["2.1"]}]}]}}`,
			"1 ui:1 ui:2<ui:1 ui:2.1<ui:1 ui:2.2<ui:2.1,ui:1", "TAG:", "ui"},
		{"one tag", "taskmaster", `{"ui":{"tasks":[{"id":1,"status":"review"}]}}`, "1", "unclaimed", "1"},
		{"bare dependencies", "taskmaster", `{"tasks":[{"id":1},{"id":3},{"id":5,"subtasks":[{"id":1},{"id":2,"dependencies":[1]},{"id":3,"dependencies":[2,3]}]}]}`,
			"1 3 5 5.1 5.2<5.1 5.3<5.2,3", "bare", "5.2 → 5.1 5.3 → 3"},
		{"full ids as numbers", "taskmaster", `{"tasks":[{"id":3,"subtasks":[{"id":3.1},{"id":3.10},{"id":3.2,"dependencies":[3.10]}]}]}`, "3 3.1 3.10 3.2<3.10", "its children", "3"},
		{"cancelled dependencies", "taskmaster", `{"tasks":[{"id":2,"dependencies":[1,"1.1"],"subtasks":[{"id":1,"status":"cancelled"},{"id":2,"dependencies":["2.1"]}]},{"id":1,"status":"cancelled","subtasks":[{"id":1}]},{"id":3,"dependencies":[2]}]}`,
			"2 2.1:cancelled 2.2 1:cancelled 1.1:cancelled 3<2", "block nothing", "2 → 1 2 → 1.1 2.2 → 2.1"},
		{"a done parent", "taskmaster", `{"tasks":[{"id":1,"status":"done","subtasks":[{"id":1},{"id":2,"status":"done"}]}]}`, "1:done 1.1:blocked 1.2:done", "its parent is done", "1.1"},
		{"a moved subtask", "taskmaster", `{"tasks":[{"id":5,"dependencies":[5],"subtasks":[{"id":"3.1"},{"id":2,"dependencies":["5.1"]}]}]}`, "5 5.1 5.2<5.1", "on itself", "5"},
		{"both layouts", "taskmaster", `{"tasks":[{"id":1}],"master":{"tasks":[{"id":1,"status":"done"}]}}`, "1:done", "the field tasks", "the file"},
		{"a tag named tasks", "taskmaster", `{"tasks":{"tasks":[{"id":1}]}}`, "1", "left out", ""},
		{"parents that hold", "taskmaster", `{"tasks":[{"id":1,"status":"cancelled","subtasks":[{"id":1},{"id":2,"status":"done"}]},{"id":2,"status":"deferred","subtasks":[{"id":1}]}]}`,
			"1:cancelled 1.1:cancelled 1.2:done 2:blocked 2.1:blocked", "its parent is", "1.1 2.1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := accepted(t, c.importer, c.file)
			assert.Equal(t, c.want, outline(result))
			assert.Equal(t, c.items, strings.Join(noted(result, c.note), " "))
		})
	}
}

func TestBeads_Fields(t *testing.T) {
	const file = `{"id":"a","title":"Café","description":"D","design":"E","notes":"N","acceptance_criteria":"A","priority":0,"issue_type":"bug","labels":["db"],` +
		`"external_ref":"gh-9","assignee":"al","verify":"make","comment_count":1,"comments":[{"id":1,"author":"bo","text":"Hi"}]}` + "\n" + `{"id":"b","title":"T","priority":4}`
	result := accepted(t, "beads", file)
	assert.Equal(t, []abi.Draft{{
		ID: "a", Title: "Café", Acceptance: "A", Priority: 2, Labels: []string{"db", "type:bug"}, Line: 1,
		Objective: "D\n\n## Design\n\nE\n\n## Notes\n\nN\n\n## Links\n\n- external_ref gh-9\n\n## Comments\n\n- bo: Hi",
	}, {ID: "b", Title: "T", Priority: -2, Line: 2}}, result.Tasks)
	assert.Equal(t, []abi.ImportNote{{Message: "the field assignee is left out", Items: []string{"a"}}, {Message: "the field verify is left out", Items: []string{"a"}}}, result.Notes)

	messy := strings.NewReplacer("}\n", ",}, // next\n", `"title"`, ` "Title" /* c */`, `"bug"`, `"Bug"`, `"priority":4`, `"priority":"P4"`).Replace(file) + "\n\n# end"
	assert.Equal(t, result, accepted(t, "beads", messy))

	long := accepted(t, "beads", `{"id":"a","title":"T","description":"x`+strings.Repeat("é", maxTextBytes)+`"}`)
	assert.Len(t, long.Tasks[0].Objective, maxTextBytes-1)
	assert.Equal(t, []string{"a"}, noted(long, "cut at"))
}

func TestTaskMaster_Fields(t *testing.T) {
	result := accepted(t, "taskmaster", `{"master": {"tasks": [
		{"id": 1, "title": "T", "description": "D", "details": "E", "testStrategy": "S", "acceptanceCriteria": ["A"], "priority": "critical", "tags": ["db"], "complexity": 3,
		 "relevantFiles": [{"path": "a.go", "action": "modify", "description": "Why"}, {"path": "b.go", "action": "reference"}, {"path": "../c.go"}],
		 "subtasks": [{"id": 1, "title": "U"}, {"id": 2, "title": "V", "priority": "low"}]}]}}`)
	assert.Equal(t, []abi.Draft{
		{
			ID: "1", Title: "T", Acceptance: "- A\n\nS", Priority: 2, Labels: []string{"db"}, AllowedFiles: []string{"a.go"}, Line: 2,
			Objective: "D\n\n## Details\n\nE\n\n## Files\n\n- modify a.go: Why\n- reference b.go\n- ../c.go",
		},
		{ID: "1.1", Title: "U", Priority: 2, Labels: []string{"parent:1"}, Line: 4},
		{ID: "1.2", Title: "V", Priority: -1, Labels: []string{"parent:1"}, Line: 4},
	}, result.Tasks)
	assert.Equal(t, []string{"1"}, noted(result, "complexity"))
	assert.Equal(t, []string{"1"}, noted(result, "not relative"))
}

func TestRefusals(t *testing.T) {
	good := bead("a", "open")
	var deep, wide strings.Builder
	var blockers []string
	for i := range 1500 {
		deep.WriteString(bead(fmt.Sprint(i), "open", fmt.Sprint("parent-child ", i-1)))
		wide.WriteString(bead(fmt.Sprint("b", i), "open") + bead(fmt.Sprint("c", i), "open", "parent-child top"))
		blockers = append(blockers, fmt.Sprint("blocks b", i))
	}
	for _, c := range []struct {
		importer, file string
		line           int
		cause          string
	}{
		{"beads", good + `{"id":"b","title":"T"` + "\n" + good, 2, "stops where it needs"},
		{"beads", good + "<<<<<<< HEAD\n", 2, "merge conflict"},
		{"beads", good + `{"id":"b"}`, 2, "has no title"},
		{"beads", good + `{"id":"b","title":"C:\dir"}`, 2, "an escape"},
		{"beads", good + `{"id":"b","title":"T","title":"U"}`, 2, "given twice"},
		{"beads", good + `{"id":"b","title":"T","priority":7}`, 2, "not 0 to 4"},
		{"beads", good + `{"id":"b","title":"T","labels":"x"}`, 2, "labels is a string, not a list"},
		{"beads", good + `{"id":"b","title":"T","dependencies":[{"type":"blocks"}]}`, 2, "no depends_on_id"},
		{"beads", good + `{"id":"b","title":"T","dependencies":[{"issue_id":"a","depends_on_id":"b"}]}`, 2, "another issue"},
		{"beads", good + `{"id":"a","title":"T","updated_at":"today"}`, 2, "RFC 3339"},
		{"beads", `{"task_id":"a","title":"T"}`, 1, "task of Sluice"},
		{"beads", `[1]`, 1, "a list, not an object"},
		{"beads", strings.Repeat("[", 1e6), 1, "nested more than 100"},
		{"beads", bead("a", "open", "parent-child b") + bead("b", "open", "parent-child a"), 1, "its own ancestor"},
		{"beads", deep.String(), 101, "more than 100 levels"},
		{"beads", wide.String() + bead("top", "open", blockers...), 2668, "more than 2000000"},
		{"beads", strings.Repeat("{\n", 1e6+1), 0, "more than 1000000 records"},
		{"taskmaster", strings.Repeat(`"id"`, 1e6+1), 0, "more than 1000000 records"},
		{"taskmaster", "", 0, "no list of"},
		{"taskmaster", good + good, 2, "nothing more"},
		{"taskmaster", "{\"tasks\": [\n{\"id\": 1}\n{\"id\": 2}]}", 3, `"," or "]"`},
		{"taskmaster", "{\"tasks\": [\n/*\n*/{\"title\": \"T\"}]}", 3, "no id"},
		{"taskmaster", "{\"tasks\": [{\"id\": 1,\n\"dependencies\": [{}]}]}", 2, "an entry of dependencies is an object"},
		{"taskmaster", "{\"a\": {\"tasks\": []},\n\"b\": {\"tasks\": {}}}", 2, "tasks is an object, not a list"},
	} {
		problem := sdktest.Import(t, c.importer, c.file).Problem
		if assert.NotNil(t, problem, c.cause) {
			assert.Contains(t, problem.Message, c.cause)
			assert.Equal(t, c.line, problem.Line, c.cause)
			assert.NotEmpty(t, problem.Hint)
		}
	}
}

func TestParser_AgreesWithEncodingJSON(t *testing.T) {
	pieces := []string{`\n`, `\"`, `\\`, `\/`, `\b`, `\f`, `\r`, `\t`, `\u00e9`, `\ud83d`, `\uDE00`, `\u12`, `\x`, "u", "é", "/", " ", `\`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		chosen := make([]string, random.IntN(6))
		for i := range chosen {
			chosen[i] = pieces[random.IntN(len(pieces))]
		}
		source := `"` + strings.Join(chosen, "")
		var want string
		err := json.Unmarshal([]byte(source+`"`), &want)
		got, problem := new(parser).parse(source+`"`, 1)
		if err == nil {
			require.Nil(t, problem, source)
			require.Equal(t, want, got.String(), source)
		} else if !strings.Contains(source, `"//`) { // that is a comment
			require.NotNil(t, problem, source)
		}
	}
}

func TestTruncatedFileIsRefused(t *testing.T) {
	const file = `{"master":{"tasks":[{"id":1,"title":"a\u00e9\n","dependencies":[],"x":[true,null,-1.5e3]}]}}`
	for end := range len(file) {
		assert.NotNil(t, sdktest.Import(t, "taskmaster", file[:end]).Problem, file[:end])
	}
}
