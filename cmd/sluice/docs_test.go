package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/reference/commands.md")

func TestDocs_ReferenceIsWhatHelpSays(t *testing.T) {
	const file, marker = "../../docs/reference/commands.md", "<!-- The rest is made from --help by: go test ./cmd/sluice -run Reference -update -->\n"
	head, _, found := strings.Cut(readFile(t, file), marker)
	require.True(t, found, "the page has lost the line %s", marker)
	var page strings.Builder
	page.WriteString(head + marker)
	for _, cmd := range leafCommands(newApp().rootCommand()) {
		fmt.Fprintf(&page, "\n### %s\n\n%s.\n\n```\n%s\n", cmd.CommandPath(), cmd.Short, strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		if cmd.Long != "" {
			fmt.Fprintf(&page, "\n%s\n", cmd.Long)
		}
		shown := pflag.NewFlagSet("", pflag.ContinueOnError)
		cmd.LocalFlags().VisitAll(shown.AddFlag)
		if usages := shown.FlagUsages(); usages != "" {
			page.WriteString("\n" + usages)
		}
		fmt.Fprintf(&page, "\nExamples:\n%s\n```\n", cmd.Example)
	}
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(page.String()), 0o600))
	}
	assert.Equal(t, readFile(t, file), page.String(), "run this test with -update")
}

// pages are the Markdown files of the root and of docs. docs_play_test.go runs their console blocks.
func pages(t *testing.T) (found []string) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		matches, err := filepath.Glob("../../" + pattern)
		require.NoError(t, err)
		found = append(found, matches...)
	}
	return found
}

// example is a fenced block of the README or the docs.
type example struct{ page, text string }

func examples(t *testing.T, languages string) (found []example) {
	t.Helper()
	for _, page := range pages(t) {
		for _, block := range regexp.MustCompile("(?ms)^ *```(?:"+languages+")\n(.*?)^ *```").FindAllStringSubmatch(readFile(t, page), -1) {
			found = append(found, example{filepath.Base(page), block[1]})
		}
	}
	require.NotEmpty(t, found)
	return found
}

func TestDocs_CommandLinesAreUnderstood(t *testing.T) {
	for _, e := range examples(t, "sh") {
		requireUnderstood(t, e.text)
	}
}

func TestDocs_PoliciesAndMessagesAreSound(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, e := range examples(t, "jsonc") {
		text := strings.ReplaceAll(e.text, `"my-gate"`, `"owners"`)
		switch first := regexp.MustCompile(`"(\w+)":`).FindStringSubmatch(text)[1]; first {
		case "author":
			p.Write("context.json", regexp.MustCompile(`"commit": "[^"]*"`).ReplaceAllString(text, `"commit": "`+strings.Repeat("a", 40)+`"`))
			r := p.run("gate", "check", "--base", "HEAD", "--context", "context.json")
			_, judged := field([]byte(r.stdout), "verdict")
			assert.True(t, judged, "%s: %s", e.page, r.stdout)
			continue
		case "projects":
			p.Write("entities.jsonc", text)
			p.must(nil, "note", "entities", "--file", "entities.jsonc")
			continue
		case "use":
			text = `{"gates": [` + text + "]}"
		}
		for _, rule := range regexp.MustCompile(`[\w./-]+\.star`).FindAllString(text, -1) {
			p.Write(rule, "def check(ctx):\n    pass\n")
		}
		p.Write(".sluice/policy.jsonc", text)
		r := p.run("policy", "diff")
		assert.Zero(t, r.status, "%s: %s", e.page, r.stdout)
	}
	for _, e := range examples(t, "json") {
		assert.True(t, json.Valid([]byte(e.text)), "%s: %s", e.page, e.text)
	}
	for _, e := range examples(t, "jsonl") {
		p.Write("tasks.jsonl", e.text)
		p.must(nil, "work", "import", "tasks.jsonl")
	}
}

// TestDocs_GoCompiles gives an excerpt the imports that it uses.
func TestDocs_GoCompiles(t *testing.T) {
	t.Parallel()
	const module = "github.com/sluice/sluice/"
	imports := []string{"bytes", "context", "net/url", "testing", module + "sdk", module + "sdk/abi", module + "sdk/sdktest", module + "host/sys/filetx"}
	dir, replace, args := t.TempDir(), map[string]string{}, []string{}
	for i, e := range examples(t, "go") {
		header := "package excerpt\n"
		for _, path := range imports {
			if regexp.MustCompile(`\b` + filepath.Base(path) + `\.[A-Z]`).MatchString(e.text) {
				header += fmt.Sprintf("import %q\n", path)
			}
		}
		if strings.HasPrefix(e.text, "package ") {
			header = ""
		}
		name := fmt.Sprintf("%s-%d", e.page, i)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(header+e.text), 0o600))
		replace[filepath.Join(name, "excerpt.go")], args = filepath.Join(dir, name), append(args, "./"+name)
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	require.NoError(t, cmp.Or(err, os.WriteFile(filepath.Join(dir, "overlay"), overlay, 0o600)))
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"build", "-overlay", filepath.Join(dir, "overlay")}, args...)...).CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

func TestDocs_LinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		prose := regexp.MustCompile("(?ms)^ *```.*?^ *```|`[^`\n]*`").ReplaceAllString(readFile(t, page), "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]+)?\)`).FindAllStringSubmatch(prose, -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			_, err := os.Stat(target)
			if assert.NoError(t, err, page) && link[2] != "" {
				assert.True(t, slices.Contains(anchors(readFile(t, target)), link[2][1:]), "%s links to %s", page, link[0])
			}
		}
	}
}

// anchors are those that GitHub gives a page's headings.
func anchors(page string) (found []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		found = append(found, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return found
}
