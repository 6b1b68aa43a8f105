package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const mib = 1 << 10 // in KiB

// edge is a command whose input is just past a limit in docs/reference/limits.md.
type edge struct {
	name string
	// file is written with content first, unless it is empty. "-" is standard input.
	file    string
	content content
	command string
	// says is part of the refusal.
	says string
}

// content is a part, repeated between two texts. A # in it stands for its number.
type content struct {
	before, part string
	times        int
	after        string
}

func once(text string) content { return content{before: text} }

func repeat(part string, times int) content { return content{part: part, times: times} }

// padded is an object of one byte more than so many KiB.
func padded(kib int) content {
	return content{"{", strings.Repeat(" ", 1<<10), kib - 1, strings.Repeat(" ", 1<<10-1) + "}"}
}

// writeTo streams, for the reason that [runApart] gives.
func (c content) writeTo(w io.Writer) {
	out := bufio.NewWriter(w)
	fmt.Fprint(out, c.before)
	for i := range c.times {
		fmt.Fprint(out, strings.ReplaceAll(c.part, "#", strconv.Itoa(i)))
	}
	fmt.Fprint(out, c.after)
	check(out.Flush())
}

func (c content) bytes() []byte {
	var text bytes.Buffer
	c.writeTo(&text)
	return text.Bytes()
}

func edges() []edge {
	const task, policy, tasks = `{"task_id":"x","title":"X",`, ".sluice/policy.jsonc", "work import in"
	long := func(n int) string { return strings.Repeat("a", n) }
	nested := func(n int) string { return strings.Repeat("[", n) + "0" + strings.Repeat("]", n) }
	return []edge{
		{"an id", "", content{}, "work create " + long(201) + " X", "200"},
		{"a title", "", content{}, "work create x " + long(2001), "2000"},
		{"a pattern", "", content{}, "work create x X --file " + long(4097), "4096"},
		{"a pattern's alternatives", "", content{}, "work create x X --file {" + strings.Repeat("a,", 256) + "a}", "256"},
		{"a claim's time", "", content{}, "work claim --next --owner a --ttl 720h1s", "720h"},
		{"an objective", "in", once(task + `"objective":"` + long(256<<10+1) + `"}`), tasks, "262144"},
		{"a task's files", "in", content{task + `"allowed_files":[`, `"f#",`, 10_000, `"g"]}`}, tasks, "10000"},
		{"a task's dependencies", "in", content{task + `"dependencies":[`, `"t#",`, 10_000, `"u"]}`}, tasks, "10000"},
		{"a line of an import", "in", padded(4 * mib), tasks, "4194304"},
		{"an import's tasks", "in", content{"", `{"task_id":"t#","title":"T"}` + "\n", 1_000_001, ""}, tasks, "1000000"},
		{"an import's size", "in", repeat(strings.Repeat(" ", 1023)+"\n", mib<<10+1), tasks, "1073741824"},
		{"another tracker's file", "in", padded(128 * mib), tasks + " --from beads", "128 MiB"},
		{"its issues", "in", content{"", `{"id":"t#","title":"T"}` + "\n", 1_000_001, ""}, tasks + " --from beads", "1000000"},
		{"its tasks", "in", content{`{"tasks":[`, `{"id":#},`, 1_000_001, "]}"}, tasks + " --from taskmaster", "1000000"},
		{"its nesting", "in", once(`{"id":"x","title":"X","metadata":` + nested(100) + "}"), tasks + " --from beads", "100"},
		{"a spec change's tasks", "openspec/changes/c/tasks.md", content{"", "- [ ] 1.# Do\n", 2001, ""}, "openspec import c", "2000"},
		{"a hook's payload", "-", padded(16 * mib), "hook claude", "16 MiB"},
		{"a context", "in", padded(mib), "gate check --base HEAD --context in", "1 MiB"},
		{"a note", "-", repeat("a", 16<<10+1), "note add -", "16 KiB"},
		{"a note's anchors", "", content{}, "note add A" + string(repeat(" --anchor pkg#", 21).bytes()), "20"},
		{"a module", "in.wasm", padded(32 * mib), "plugin add in.wasm --yes", "32 MiB"},
		{"a plugin's case", "p/cases/a.txtar", padded(16 * mib), "plugin test p --module " + builtIn("gates"), "16 MiB"},
		{"a policy's size", policy, padded(mib), "policy diff", "1 MiB"},
		{"its nesting", policy, once(`{"gates":` + nested(32) + "}"), "policy diff", "32"},
		{"its gates", policy, content{`{"gates":[`, `{"use":"scope","name":"g#"},`, 257, "]}"}, "policy diff", "256"},
		{"a change's diff", "big", repeat(long(1023)+"\n", 128<<10), "gate check --base HEAD~", "128 MiB"},
		{"a change's files", "", content{}, "gate check --base HEAD --head many", "100000"},
	}
}

// benchImportLimits holds the refusals of an import to a cap on time and memory.
func benchImportLimits(l *lab) {
	repo := l.repository()
	repo.cli("init")
	repo.write("in", []byte(`{"id":"x","title":"X"}`))
	repo.cli("work", "import", "in", "--from", "beads", "--dry-run") // which compiles the importers
	refuse(l, repo, slices.DeleteFunc(edges(), func(e edge) bool { return !e.imports() }), 2*time.Second, 200)
}

func (e edge) imports() bool { return strings.HasPrefix(e.command, "work import") }

// benchLimits does so for all other refusals.
func benchLimits(l *lab) {
	repo := l.repository()
	repo.cli("init")
	repo.cli("work", "create", "held", "Held", "--file", "held")
	repo.cli("work", "claim", "held", "--owner", "alice")
	repo.cli("plugin", "list") // which compiles the built-ins
	importing := repo
	importing.stdin = content{"commit refs/heads/many\ncommitter B <b@example.com> 0 +0000\ndata 0\nfrom refs/heads/main\n",
		"M 644 inline many/#\ndata 0\n", 100_001, ""}.bytes()
	importing.run("git", "fast-import", "--quiet")
	refuse(l, repo, slices.DeleteFunc(edges(), edge.imports), 10*time.Second, 1000)
}

func refuse(l *lab, repo folder, edges []edge, longest time.Duration, mostMegabytes int64) {
	for _, e := range edges {
		at := repo
		if e.file == "-" {
			at.stdin = e.content.bytes()
		} else if e.file != "" {
			at.write(e.file, nil)
			file := must(os.OpenFile(filepath.Join(repo.path, e.file), os.O_WRONLY, 0))
			e.content.writeTo(file)
			check(file.Close())
		}
		if e.file == "big" {
			at.commit()
		}
		refused := at.expect(2, l.sluice, strings.Fields(e.command)...)
		if !bytes.Contains(refused.stderr, []byte(e.says)) {
			check(fmt.Errorf("%s: the refusal does not say %q: %.500s", e.name, e.says, refused.stderr))
		}
		verdict := "met"
		if refused.wall > longest || refused.peakBytes > mostMegabytes*1e6 {
			verdict = "MISSED"
		}
		fmt.Printf("  %s  target %s and %d MB: %s\n", figure{e.name, refused.wall, refused.peakBytes}, longest, mostMegabytes, verdict)
		if e.file != "" && e.file != "-" {
			check(os.Remove(filepath.Join(repo.path, e.file)))
		}
	}
}
