package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const mib = 1 << 20

// edge is a command whose input is just past a limit in docs/limits.md.
type edge struct {
	name string
	// file is written with content first, unless it is empty. "-" is standard input.
	file    string
	content func() string
	command string
	// says is part of the refusal.
	says string
}

func repeat(text string, n int) func() string {
	return func() string { return strings.Repeat(text, n) }
}

// numbered writes a format once for each number below n, between two texts.
func numbered(before, format string, n int, after string) func() string {
	return func() string {
		text := []byte(before)
		for i := range n {
			text = fmt.Appendf(text, format, i)
		}
		return string(text) + after
	}
}

// padded is an object of one byte more than size.
func padded(size int) func() string {
	return func() string { return "{" + strings.Repeat(" ", size-1) + "}" }
}

func edges() []edge {
	const task, policy, tasks = `{"task_id":"x","title":"X",`, ".sluice/policy.jsonc", "work import in"
	long := func(n int) string { return strings.Repeat("a", n) }
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	return []edge{
		{"an id", "", nil, "work create " + long(201) + " X", "200"},
		{"a title", "", nil, "work create x " + long(2001), "2000"},
		{"a pattern", "", nil, "work create x X --file " + long(4097), "4096"},
		{"a pattern's alternatives", "", nil, "work create x X --file {" + strings.Repeat("a,", 256) + "a}", "256"},
		{"a claim's time", "", nil, "work claim --next --owner a --ttl 720h1s", "30 days"},
		{"an objective", "in", repeat(task+`"objective":"`+long(256<<10+1)+`"}`, 1), tasks, "262144"},
		{"a task's files", "in", numbered(task+`"allowed_files":[`, `"f%d",`, 10_000, `"g"]}`), tasks, "10000"},
		{"a task's dependencies", "in", numbered(task+`"dependencies":[`, `"t%d",`, 10_000, `"u"]}`), tasks, "10000"},
		{"a line of an import", "in", padded(4 * mib), tasks, "4 MiB"},
		{"an import's tasks", "in", numbered("", `{"task_id":"t%d","title":"T"}`+"\n", 1_000_001, ""), tasks, "1000000"},
		{"an import's size", "in", repeat(strings.Repeat(" ", mib-1)+"\n", 1025), tasks, "1 GiB"},
		{"another tracker's file", "in", padded(128 * mib), tasks + " --from beads", "128 MiB"},
		{"its nesting", "in", repeat(`{"id":"x","title":"X","metadata":`+nested(100)+"}", 1), tasks + " --from beads", "100"},
		{"a spec change's tasks", "openspec/changes/c/tasks.md", numbered("", "- [ ] 1.%d Do\n", 2001, ""), "openspec import c", "2000"},
		{"a hook's payload", "-", padded(16 * mib), "hook claude", "16 MiB"},
		{"a context", "in", padded(mib), "gate check --base HEAD --context in", "1 MiB"},
		{"a note", "-", repeat("a", 16<<10+1), "note add -", "16 KiB"},
		{"a note's anchors", "", nil, "note add A" + numbered("", " --anchor pkg%[1]d", 21, "")(), "20"},
		{"a module", "in.wasm", repeat("a", 32*mib+1), "plugin add in.wasm --yes", "32 MiB"},
		{"a plugin's case", "p/cases/a.txtar", padded(16 * mib), "plugin test p --module " + gatesModule(), "16 MiB"},
		{"a policy's size", policy, padded(mib), "policy diff", "1 MiB"},
		{"its nesting", policy, repeat(`{"gates":`+nested(32)+"}", 1), "policy diff", "32"},
		{"its gates", policy, numbered(`{"gates":[`, `{"use":"scope","name":"g%d"},`, 257, "]}"), "policy diff", "256"},
		{"a change's diff", "big", repeat(long(1023)+"\n", 128<<10), "gate check --base HEAD~", "128 MiB"},
		{"a change's files", "", nil, "gate check --base HEAD --head many", "100000"},
	}
}

// benchLimits holds each refusal to a cap on time and memory.
func benchLimits(l *lab) {
	const longest, mostMegabytes = 10 * time.Second, 1000
	repo := l.repository()
	repo.cli("init")
	repo.cli("work", "create", "held", "Held", "--file", "held")
	repo.cli("work", "claim", "held", "--owner", "alice")
	repo.cli("plugin", "list") // which compiles the built-ins
	importing := repo
	importing.stdin = []byte(numbered("commit refs/heads/many\ncommitter B <b@example.com> 0 +0000\ndata 0\nfrom refs/heads/main\n",
		"M 644 inline many/%d\ndata 0\n", 100_001, "")())
	importing.run("git", "fast-import", "--quiet")

	for _, e := range edges() {
		at := repo
		if e.file == "-" {
			at.stdin = []byte(e.content())
		} else if e.file != "" {
			at.write(e.file, []byte(e.content()))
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
