package openspec_test

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/plugins/openspec"
	"github.com/sluice/sluice/sdk/abi"
)

const (
	goodOpening = "## Purpose\nSays how the pumps behave on every day of the year, wet or dry.\n## Requirements\n" // 3 lines
	goodSteps   = "#### Scenario: Usual\n- **THEN** it runs\n"
	mainFile    = "specs/pump/spec.md"
	deltaFile   = "changes/c/specs/pump/spec.md"
	metaFile    = "changes/c/.openspec.yaml"
)

type fileSet = map[string]string

// goodBlock has 4 lines.
func goodBlock(name string) string {
	return "### Requirement: " + name + "\nIt SHALL run.\n" + goodSteps
}

func renamePair(from, to string) string {
	return "- FROM: `### Requirement: " + from + "`\n- TO: `### Requirement: " + to + "`\n"
}

// assertIssues compares an item's issues with patterns of "LEVEL base:line message".
// Files as Windows editors save them must give the same.
func assertIssues(t *testing.T, files fileSet, in abi.ValidateInput, want ...string) {
	t.Helper()
	windows := fileSet{}
	for name, text := range files {
		windows[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	result := openspec.Open(openspec.NewTree(files)).Validate(in)
	assert.Equal(t, result, openspec.Open(openspec.NewTree(windows)).Validate(in))
	require.Len(t, result.Items, 1)
	require.Len(t, result.Items[0].Issues, len(want))
	for i, issue := range result.Items[0].Issues {
		assert.Regexp(t, "^"+want[i], fmt.Sprintf("%s %s:%d %s", issue.Level, path.Base(issue.Path), issue.Line, issue.Message))
	}
}

func TestValidate_Spec(t *testing.T) {
	withBody := func(body string) string { return goodOpening + "### Requirement: A\n" + body + "\n" + goodSteps }
	withPurpose := func(text string) string { return "## Purpose\n" + text + "\n## Requirements\n" + goodBlock("A") }
	long := strings.Repeat(" and so on", 5)
	for name, c := range map[string][]string{
		"good":                {goodOpening + goodBlock("A")},
		"requirements first":  {"## Requirements\n" + goodBlock("A") + "# purpose\n" + long + long},
		"no purpose":          {"## Requirements\n### A\n", "ERROR spec.md:1 .*no Purpose"},
		"empty purpose":       {"# T\n" + withPurpose("\u00a0"), "ERROR spec.md:2 .*empty"},
		"no section":          {"## Purpose\nx\n", "ERROR spec.md:1 .*no Requirements"},
		"no requirement":      {goodOpening, "ERROR spec.md:3 .*no requirement"},
		"empty scenario":      {goodOpening + "### Requirement: A\nIt MUST.\n#### S\n\n", "ERROR spec.md:4 .*no scenario", "WARNING spec.md:4 "},
		"fenced scenario":     {goodOpening + "### A\n````\n```\n" + goodSteps, "ERROR spec.md:4 .*no scenario", "WARNING spec.md:4 "},
		"nameless":            {goodOpening + "###  \n" + goodSteps, "ERROR spec.md:4 .*neither"},
		"delta heading":       {goodOpening + goodBlock("A") + "## added  requirements\n" + goodBlock("B"), "ERROR spec.md:8 .*belongs in a change", "ERROR spec.md:9 .*outside"},
		"repeated name":       {goodOpening + goodBlock("A") + goodBlock("A ##") + goodBlock("a"), "ERROR spec.md:8 .*line 4"},
		"no body":             {withBody("~~~\nIt SHALL.\n~~~"), "ERROR spec.md:4 .*no text"},
		"no keyword":          {withBody("It shall eat MUSTARD, _SHALL.\n**Note**: MUST"), "WARNING spec.md:4 .*SHALL"},
		"keyword in a field":  {withBody("**Rule**: it MUST")},
		"keyword in Chinese":  {withBody("系统SHALL工作")},
		"body at the limit":   {withBody("MUST " + strings.Repeat("é", 495))},
		"body over the limit": {withBody("MUST " + strings.Repeat("😀", 248)), "INFO spec.md:4 .*500"},
		"brief purpose":       {withPurpose(strings.Repeat("é", 49)), "WARNING spec.md:1 .*only 49"},
		"purpose at limit":    {withPurpose(strings.Repeat("😀", 25))},
		"TODO":                {withPurpose("```\nx\n```\nTODO write"), "WARNING spec.md:5 .*placeholder"},
		"tbd with a dash":     {withPurpose("tbd — later" + long), "WARNING spec.md:2 .*placeholder"},
		"todo as a word":      {withPurpose("Todo lists" + long)},
		"generated purpose":   {withPurpose("Intro.\nTBD - created by archiving change c. Update Purpose after archive."), "WARNING spec.md:3 .*placeholder"},
	} {
		t.Run(name, func(t *testing.T) { assertIssues(t, fileSet{mainFile: c[0]}, abi.ValidateInput{}, c[1:]...) })
	}
}

func TestValidate_Delta(t *testing.T) {
	const added, modified, removed, renamed = "## ADDED Requirements\n", "## MODIFIED Requirements\n", "## REMOVED Requirements\n", "## RENAMED Requirements\n"
	const noEntries = "ERROR c:0 .*alters no requirement"
	a, b := goodBlock("A"), goodBlock("B")
	for name, c := range map[string][]string{
		"good":               {"## added requirements\n" + b + modified + a + added + goodBlock("C")},
		"no section":         {"# Notes\n", "ERROR spec.md:1 .*no delta section", noEntries},
		"no entry":           {"\n" + removed + "- ### requirement: A\n", "ERROR spec.md:2 .*has an entry", noEntries},
		"bare block":         {added + "###Requirement: B\n", "ERROR spec.md:2 .*no text", "ERROR spec.md:2 .*no scenario"},
		"bare marks at end":  {added + "### Requirement: B\n#### \n\n", "WARNING spec.md:2 .*SHALL", "ERROR spec.md:2 .*no scenario"},
		"no keyword":         {added + "### Requirement: B MUST\nIt runs.\n" + goodSteps, "WARNING spec.md:2 .*SHALL"},
		"orphan":             {a + added + b, "WARNING spec.md:1 .*no delta section"},
		"stray heading":      {added + b + "### Notes\n", "INFO spec.md:6 .*Notes"},
		"added twice":        {added + b + b, "ERROR spec.md:6 .*added twice"},
		"modified twice":     {modified + a + a, "ERROR spec.md:6 .*modified twice"},
		"removed twice":      {removed + "### Requirement: A\n+ `### Requirement: A`\n", "ERROR spec.md:3 .*removed twice"},
		"renamed twice":      {renamed + renamePair("A", "B") + renamePair("A", "B"), "ERROR spec.md:4 .*renamed twice", "ERROR spec.md:4 .*target"},
		"in three sections":  {added + a + modified + a + removed + a, "ERROR spec.md:7 .*added", "ERROR spec.md:12 .*added", "ERROR spec.md:12 .*modified"},
		"split pair":         {renamed + "FROM: ### Requirement: A\n" + renamed + "TO: ### Requirement: B\n" + added + b, "ERROR spec.md:2 .*no new name", "ERROR spec.md:4 .*no old name"},
		"old name modified":  {renamed + renamePair("A", "B") + modified + a, "ERROR spec.md:5 .*new name"},
		"old name removed":   {renamed + renamePair("A", "B") + removed + goodBlock("a"), "ERROR spec.md:2 .*removed on line 5"},
		"new name added":     {renamed + renamePair("A", "B") + added + b, "ERROR spec.md:2 .*also added"},
		"scenario retitled":  {modified + strings.Replace(a, "Usual", "usual", 1), `ERROR spec.md:2 .*lose .*"Usual".*openspec/specs/pump/spec.md:4`},
		"scenario restyled":  {modified + strings.Replace(a, "Scenario: Usual", "Usual ##", 1)},
		"loss after renames": {renamed + renamePair("A", "X") + renamePair("X", "B") + modified + strings.Replace(b, "Usual", "New", 1), "ERROR spec.md:7 .*lose"},
		"circle of renames":  {renamed + renamePair("X", "B") + renamePair("B", "X") + modified + b, "ERROR spec.md:7 .*new name"},
		"cannot be archived": {modified + b, "INFO spec.md:2 .*cannot be archived"},
	} {
		t.Run(name, func(t *testing.T) {
			assertIssues(t, fileSet{mainFile: goodOpening + a, deltaFile: c[0]}, abi.ValidateInput{ID: "c"}, c[1:]...)
		})
	}
}

const workSchema = `name: flow
version: 1
artifacts:
  - id: work
    generates: "work/*.md"
    description: >
      What to do: all of it.
    template: work.md
    requires: []
apply: {requires: [work], tracks: work/*.md}
`

func TestValidate_ChangeFolder(t *testing.T) {
	const skip, tasks, schema = "schema: spec-driven\nskip_specs: true\n", "changes/c/tasks.md", "schemas/flow/schema.yaml"
	const noEntries, skipped = "ERROR c:0 .*alters no requirement", "INFO .openspec.yaml:2 .*needs no delta"
	delta := "## ADDED Requirements\n" + goodBlock("A")
	misnumbered := "## 01. One\n- [ ] 1.1 a\n- [x] 2.1a b\n## 2. Two\n  1. [~] 2.1a c\n## Notes\n- [ ] 1.1 d\n"
	good := func(more fileSet) fileSet {
		more[deltaFile] = delta
		return more
	}
	flow := func(old, replacement string) fileSet {
		return fileSet{metaFile: "schema: flow\nskip_specs: true\n", schema: strings.Replace(workSchema, old, replacement, 1)}
	}
	for name, c := range map[string]struct {
		files fileSet
		want  []string
	}{
		"empty":              {fileSet{"changes/c/": ""}, []string{noEntries}},
		"wrapper":            {fileSet{"changes/c/a/b/d/tasks.md": ""}, []string{"ERROR c:0 .*wraps c/a/b/d,"}},
		"wrapped too deep":   {fileSet{"changes/c/a/b/d/e/tasks.md": ""}, []string{noEntries}},
		"no capability":      {fileSet{"changes/c/specs/spec.md": ""}, []string{"ERROR spec.md:0 .*names no capability"}},
		"misnamed delta":     {fileSet{"changes/c/specs/pump.MD": delta, "changes/c/specs/notes.md": "x"}, []string{"ERROR pump.MD:1 .*specs/pump/spec.md"}},
		"overlap":            {good(fileSet{"changes/d/specs/pump/spec.md": delta}), []string{`INFO spec.md:2 .*"d"`}},
		"skip":               {fileSet{metaFile: skip, "changes/c/specs/.keep": ""}, []string{skipped}},
		"skip with a file":   {fileSet{metaFile: skip, "changes/c/specs/a/b.txt": ""}, []string{"ERROR .openspec.yaml:2 .*has files"}},
		"skip with bad date": {fileSet{metaFile: skip + "created: 1/2/2026\n"}, []string{"ERROR .openspec.yaml:3 .*YYYY", noEntries}},
		"skip in bad YAML":   {fileSet{metaFile: skip + "goal: a: b\n"}, []string{"ERROR .openspec.yaml:3 .*invalid YAML", noEntries}},
		"skip: yes":          {good(fileSet{metaFile: "schema: spec-driven\nskip_specs: yes"}), []string{"ERROR .openspec.yaml:2 .*true or false"}},
		"unknown schema":     {good(fileSet{metaFile: "schema: x\nskip_specs: true"}), []string{`ERROR .openspec.yaml:1 .*no schema "x"`}},
		"custom schema":      {flow("", ""), []string{skipped}},
		"cyclic schema":      {flow("[]", "[work]"), []string{"ERROR .*schema.yaml:9: .*wait for each other", noEntries}},
		"escaping schema":    {flow("work.md", "../work.md"), []string{"ERROR .*schema.yaml:8: .*relative", noEntries}},
		"numbering":          {good(fileSet{tasks: misnumbered}), []string{"WARNING tasks.md:3 .*group 01", "WARNING tasks.md:5 .*line 3"}},
		"silenced":           {good(fileSet{tasks: misnumbered, metaFile: "goal: x"}), nil},
		"custom numbering":   {good(fileSet{tasks: misnumbered, schema: workSchema, "config.yml": "schema: flow"}), nil},
		"no checkbox":        {good(fileSet{tasks: "---\n- a\n---\n<!--\n- b\n-->\n```\n- c\n```\n    - d\n- [x](link)\n"}), []string{"WARNING tasks.md:11 .*checkbox"}},
		"tracked files": {good(fileSet{
			schema: workSchema, "config.yaml": "context: |\n  schema: no\nschema: flow # ours\n",
			tasks: "- [ ] a", "changes/c/work/a.md": "1. a", "changes/c/work/b.md/c.md": "- [ ] c",
		}), []string{"WARNING a.md:1 .*checkbox"}},
	} {
		t.Run(name, func(t *testing.T) { assertIssues(t, c.files, abi.ValidateInput{ID: "c"}, c.want...) })
	}
}

func TestValidate_UnreadableFilesFail(t *testing.T) {
	files := fileSet{mainFile: goodOpening + goodBlock("A"), deltaFile: "## MODIFIED Requirements\n" + goodBlock("A")}
	for name, in := range map[string]abi.ValidateInput{
		mainFile: {}, deltaFile: {ID: "c"}, metaFile: {ID: "c"}, "changes/c/specs/a.md": {ID: "c"}, "changes/archive/old/tasks.md": {Archived: true},
	} {
		tree := openspec.NewTree(maps.Clone(files))
		tree.AddFile(name, "", fs.ErrPermission)
		items := openspec.Open(tree).Validate(in).Items
		require.NotEmpty(t, items)
		for _, item := range items {
			require.True(t, openspec.HasError(item.Issues), name)
			assert.Contains(t, item.Issues[0].Message, "permission denied", name)
		}
	}
}

func TestValidate_SelectionAndLists(t *testing.T) {
	files := fileSet{
		mainFile: goodOpening + goodBlock("A") + "### Untitled\n", "specs/water/drip/spec.md": "", "specs/.old/spec.md": "", "specs/spec.md": "",
		"changes/pump/tasks.md": "- [X] a\n\t* [] b\n```\n3) [ x ]\n- [xx] no\n- [x][ref]\n- [ ](odd)\n", "changes/.draft/": "", "changes/team/a/design.md": "",
		"changes/archive/old/tasks.md": "- [x] a\n- [-] b\n",
	}
	p := openspec.Open(openspec.NewTree(files))
	assert.Len(t, p.Validate(abi.ValidateInput{}).Items, 4)
	assert.Len(t, p.Validate(abi.ValidateInput{ID: "pump"}).Items, 2)
	assert.Len(t, p.Validate(abi.ValidateInput{ID: "pump", Type: abi.ItemSpec}).Items, 1)
	assert.Equal(t, abi.RefusalUnknownItem, p.Validate(abi.ValidateInput{ID: "archive"}).Refusal.Code)
	assertIssues(t, files, abi.ValidateInput{Archived: true}, "ERROR tasks.md:2 .*1 of 2")

	assert.Equal(t, []abi.Summary{{ID: "pump", Requirements: 2}, {ID: "water/drip"}}, p.Summarize(abi.ListInput{Type: abi.ItemSpec}).Items)
	changes := p.Summarize(abi.ListInput{Type: abi.ItemChange})
	assert.Equal(t, []abi.Summary{{ID: "pump", Tasks: 4, Done: 2}, {ID: "team", Nested: []string{"team/a"}}}, changes.Items)
	assert.Len(t, changes.Warnings, 1)
}

func TestFoldName(t *testing.T) {
	for _, name := range []string{"A to Z", " a to z", "a to z ", "a  TO z", "a\tto\u00a0Z"} {
		assert.Equal(t, "a to z", openspec.FoldName(name), name)
	}
}
