package openspec_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk/abi"
)

func treeWithTasks(tasks string) openspec.Tree {
	return openspec.NewTree(map[string]string{
		"changes/c/tasks.md":           tasks,
		"changes/c/specs/auth/spec.md": "## MODIFIED Requirements\n### Requirement: Sign in\nNew text.\n## REMOVED Requirements\n### Requirement: Guests\n",
		"specs/auth/spec.md":           "## Requirements\n### Requirement: Sign in\nOld text.\n### Requirement: Lock, then mail\nIt locks.\n",
	})
}

func planOf(tasks string) abi.TasksResult {
	return openspec.PlanTasks(treeWithTasks(tasks), abi.TasksInput{Change: "c"})
}

func TestPlanOrder(t *testing.T) {
	for name, tt := range map[string]struct{ tasks, want string }{
		"groups":            {"## 1. A\n- [ ] 1.1 a\n  - [ ] 1.1.1 b\n## Empty\n## 2. B\n- [ ] 2.1 c\n- [ ] 2.2 d", "1.1< 1.1.1<1.1 2.1<1.1.1 2.2<2.1"},
		"side by side":      {"## 1. A\n- [ ] 1.1 a\n- [ ] 1.2 b (depends: none)\n## 2. B\n- [ ] 2.1 c", "1.1< 1.2< 2.1<1.1,1.2"},
		"a group by number": {"## 1. A\n- [ ] 1.1 a\n- [ ] 1.2 b\n## 2. B\n- [ ] 2.1 c\n- [ ] 2.2 d [Depends: 1]", "1.1< 1.2<1.1 2.1<1.2 2.2<1.1,1.2"},
		"a later task":      {"- [ ] 1.1 a (depends on 1.2 and 1.3)\n- [ ] 1.2 b (deps:)\n- [ ] 1.3 c", "1.1<1.2,1.3 1.2< 1.3<1.2"},
		"a wrapped note":    {"- [ ] 1.1 a\r\n- [ ] 1.2 b\r\n- [ ] 1.3 c (depends:\r\n      1.1)\r\n", "1.1< 1.2<1.1 1.3<1.1"},
		"code and prose":    {"- [ ] 1.1 a\n- [ ] 1.2 b `(depends: 9.9)` (depends on the API)", "1.1< 1.2<1.1"},
		"no ids":            {"- [ ] Add it\n- [ ] Add it!\n- [ ] Add it 2\n- [ ]", "add-it< add-it-2<add-it add-it-2-2<add-it-2 task<add-it-2-2"},
		"repeated ids":      {"- [ ] 1.1 a\n- [ ] 1.1 b\n- [ ] 1.2 c\n- [ ] 1.1 d (depends: 1.1)", "1.1< 1.1-2<1.1 1.2<1.1-2 1.1-3<1.1-2"},
	} {
		var got []string
		for _, task := range planOf(tt.tasks).Tasks {
			got = append(got, task.ID+"<"+strings.Join(task.Dependencies, ","))
		}
		assert.Equal(t, tt.want, strings.Join(got, " "), name)
	}
}

func TestPlanNotes(t *testing.T) {
	got := planOf(`## 1. The API
- [X] 1.1 Add (only) the route (files: ` + "`app/(auth)/[id].ts`" + `, src/*.{go,sql}; requirements: sign  in, "auth/Lock, then mail")
  Keep it small.
    - one (requirement: Guests, Nothing)

Not the task's.`)
	assert.Equal(t, []abi.Draft{{
		ID: "1.1", Title: "Add (only) the route", Status: abi.DraftDone, Line: 2, Labels: []string{"group:the-api"},
		AllowedFiles: []string{"app/(auth)/[id].ts", "src/*.{go,sql}"},
		Objective:    "Keep it small.\n  - one\n\nTask 1.1 of openspec/changes/c/tasks.md. The change's proposal, design and specs are beside it.",
		Acceptance: "### Requirement: Sign in\nNew text.\n\n### Requirement: Lock, then mail\nIt locks.\n\n" +
			"Requirement \"Guests\" is removed.\n\n### Requirement: Nothing",
	}}, got.Tasks)
	require.Len(t, got.Issues, 1)
	assert.Contains(t, got.Issues[0].Message, `"Nothing"`)

	long := strings.Repeat("é", 1500)
	task := planOf("- [ ] " + long).Tasks[0]
	assert.Equal(t, strings.Repeat("é", 300)+"…", task.Title)
	assert.Contains(t, task.Objective, long)
}

func TestPlanWarnsOfDoubtfulNotes(t *testing.T) {
	got := planOf("- [ ] a (depends: 1.1\n- [ ] b (files: x.go y.go)\n- [ ] c [file: a link](x.md)")
	require.Len(t, got.Issues, 2)
	assert.Contains(t, got.Issues[0].Message, "no closing bracket")
	assert.Contains(t, got.Issues[1].Message, "taken for one path")
	assert.Equal(t, "c [file: a link](x.md)", got.Tasks[2].Title)
}

func TestPlanReadsTheFilesThatASchemaTracks(t *testing.T) {
	got := openspec.PlanTasks(openspec.NewTree(map[string]string{
		"schemas/own/schema.yaml": "name: own\nversion: 1\nartifacts:\n  - id: todo\n    generates: todo/*.md\n    description: Work\n    template: todo.md\n" +
			"apply:\n  requires: [todo]\n  tracks: todo/*.md\n",
		"changes/c/.openspec.yaml": "schema: own\n",
		"changes/c/todo/a.md":      "- [ ] 1.1 a\n",
		"changes/c/todo/b.md":      "- [ ] 1.1 b\n",
	}), abi.TasksInput{Change: "c"})
	require.Len(t, got.Tasks, 2)
	assert.Equal(t, []string{"1.1"}, got.Tasks[1].Dependencies)
}

func TestPlanRefusals(t *testing.T) {
	for tasks, want := range map[string]string{
		"- [ ] 1.1 a\n- [ ] 1.2 b (depends: 1.9)": `tasks.md:2: the task depends on "1.9"`,
		"- a list\n":                        "has no tasks",
		"- [ ] 1.1 a\r- [ ] 1.2 b\r":        "line endings",
		"\xff\xfe-\x00 \x00[\x00 \x00]\x00": "UTF-8",
	} {
		require.NotNil(t, planOf(tasks).Refusal, tasks)
		assert.Contains(t, planOf(tasks).Refusal.Message, want)
	}
	assert.Equal(t, abi.RefusalUnknownItem, openspec.PlanTasks(treeWithTasks(""), abi.TasksInput{Change: ".."}).Refusal.Code)
}

func TestTickTasks(t *testing.T) {
	const before = "\ufeff- [ ] 1.1 a\xff \r\n*\t[] 1.2 b\n1) [ ~ ] 1.3 c\r\n- [X] 1.4 d\n- [ ] 1.1 e\n- [\u00a0] f [ ]"
	const after = "\ufeff- [x] 1.1 a\xff \r\n*\t[x] 1.2 b\n1) [ x ] 1.3 c\r\n- [X] 1.4 d\n- [ ] 1.1 e\n- [x] f [ ]"
	in := abi.TickInput{Change: "c", Done: []string{"1.1", "1.2", "1.3", "1.4", "f"}}
	assert.Equal(t, abi.TickResult{
		Ticked: []string{"1.1", "1.2", "1.3", "f"},
		Writes: []abi.FileWrite{{Path: "openspec/changes/c/tasks.md", Content: []byte(after)}},
	}, openspec.TickTasks(treeWithTasks(before), in))
	assert.Zero(t, openspec.TickTasks(treeWithTasks(after), in))
	assert.Contains(t, openspec.TickTasks(treeWithTasks("- [ ](f)"), in).Refusal.Message, "would be a link")
}
