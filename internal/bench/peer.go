package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// rival is some rules, as gates and as their equivalent for conftest.
type rival struct {
	name, gates, rego string
	// findings is what both must find in a change.
	findings int
}

const (
	markerRule = `
deny contains sprintf("%s:%d: TODO left in", [file.path, n]) if {
	some file in input.files
	some n, line in file.added
	contains(line, "TODO")
}`
	otherRules = `
deny contains sprintf("%s:%d: prints", [file.path, n]) if {
	some file in input.files
	some n, line in file.added
	regex.match("\\bfmt\\.Print(ln|f)?\\(", line)
}
deny contains sprintf("%s is protected", [file.path]) if {
	some file in input.files
	some pattern in [".github/**", "**.pem"]
	glob.match(pattern, ["/"], file.path)
}
deny contains "too large" if sum([count(file.added) | some file in input.files]) > 1000000`
)

var rivals = []rival{
	{"your own gate", `{"use": "no-todo"}`, markerRule, 1},
	{"three built-ins", `
		{"use": "banned", "with": {"rules": [{"text": "TODO"}, {"regexp": "\\bfmt\\.Print(ln|f)?\\("}]}},
		{"use": "protected-paths", "with": {"paths": [".github/**", "**/*.pem"]}},
		{"use": "size", "with": {"max_lines": 1000000}}`, markerRule + otherRules, 2},
}

// benchPeer times gate check beside git diff and conftest. Conftest is given the
// change as JSON, and is not charged for making that from the diff.
func benchPeer(l *lab) {
	if _, err := exec.LookPath("conftest"); err != nil {
		fmt.Println("  Not run. It needs conftest on PATH.")
		return
	}
	module := filepath.Join(l.dir, "no-todo.wasm")
	check(sluice.BuildPlugin(context.Background(), "examples/no-todo", module))
	for _, rules := range rivals {
		for _, size := range []struct {
			lines int
			goal  target
		}{{100, target{ratio: 1}}, {12_000, target{ratio: 0.6}}} {
			checking, diffing, testing := l.contest(rules, module, size.lines)
			figures := measure(21, diffing, testing, checking)
			both := figure{"git diff and " + testing.name, figures[0].wall + figures[1].wall, figures[1].peakBytes}
			compare(size.goal, both, figures[2])
		}
	}
	_, _, testing := l.contest(rivals[0], module, 100)
	subjects := []subject{testing, l.deciding("Go", module)}
	if _, err := os.Stat("e2e/node_modules/assemblyscript"); err == nil {
		subjects = append(subjects, l.deciding("AssemblyScript", l.scriptedGate()))
	} else {
		fmt.Println("  No AssemblyScript gate. It needs the compiler, which `make e2e` installs.")
	}
	figures := measure(21, subjects...)
	compare(target{ratio: 0.1}, figures[0], figures[1:]...)
}

const noTodoScript = `import { Capability, failIfAny, Finding, Gate, Input, Result } from "./sluice-sdk";
export const gate = new Gate("no-todo").needs(Capability.ChangeRead);
export function evaluate(input: Input): Result {
  return failIfAny(input.addedLines().filter((line) => line.text.includes("TODO")).map<Finding>((line) => line.finding("TODO left in")));
}`

// scriptedGate builds no-todo from AssemblyScript, and returns its module.
func (l *lab) scriptedGate() string {
	f := l.folder()
	check(os.Symlink(must(filepath.Abs("e2e/node_modules")), filepath.Join(f.path, "node_modules")))
	f.cli("plugin", "new", "no-todo", "--lang", "assemblyscript")
	f.write("no-todo/gate.ts", []byte(noTodoScript))
	f.cli("plugin", "build", "no-todo")
	return filepath.Join(f.path, "no-todo", "no-todo.wasm")
}

// contest makes a change of some size, which breaks the rules.
func (l *lab) contest(rules rival, module string, lines int) (checking, diffing, testing subject) {
	repo, peer := l.repository(), l.folder()
	if strings.Contains(rules.gates, "no-todo") {
		repo.cli("plugin", "add", module, "--yes")
	}
	repo.write(".sluice/policy.jsonc", fmt.Appendf(nil, `{"gates": [%s]}`, rules.gates))
	repo.commit()
	repo.write("new0/debt.go", []byte("// TODO: log\nfmt.Println(err)\n"))
	repo.addLines(lines, 0)
	input := repo.addedAsJSON("new0")
	peer.write("input.json", input)
	peer.write("policy/rules.rego", []byte("package main\n"+rules.rego))

	mustFind := func(s sample, marker string) sample {
		if found := bytes.Count(s.stdout, []byte(marker)); found != rules.findings {
			check(fmt.Errorf("%d findings; want %d:\n%s", found, rules.findings, s.stdout))
		}
		return s
	}
	checking = subject{"gate check, " + rules.name, func(int) sample {
		return mustFind(repo.expect(1, l.sluice, "gate", "check", "--base", "HEAD~"), "debt.go:")
	}}
	diffing = subject{"git diff", func(int) sample { return repo.run("git", "diff", "HEAD~...HEAD") }}
	testing = subject{fmt.Sprintf("conftest, %d KB", len(input)/1000), func(int) sample {
		return mustFind(peer.expect(1, "conftest", "test", "input.json"), "debt.go:")
	}}
	return checking, diffing, testing
}

// addedAsJSON lists the lines of the files in a folder.
func (f folder) addedAsJSON(dir string) []byte {
	type file struct {
		Path  string   `json:"path"`
		Added []string `json:"added"`
	}
	var input struct {
		Files []file `json:"files"`
	}
	tree := os.DirFS(f.path)
	check(fs.WalkDir(tree, dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			input.Files = append(input.Files, file{name, strings.Split(strings.TrimSpace(string(must(fs.ReadFile(tree, name)))), "\n")})
		}
		return err
	}))
	return must(json.Marshal(input))
}

// deciding has a loaded no-todo judge 100 lines, each time in a fresh instance.
func (l *lab) deciding(language, wasm string) subject {
	ctx := context.Background()
	module := must(runtime.New(filepath.Join(l.dir, "cache")).Load(ctx, must(os.ReadFile(wasm))))
	patch := "@@ -0,0 +1,101 @@\n+" + strings.ReplaceAll(string(sourceLines(100, 0)), "\n", "\n+") + "// TODO: log\n"
	call := runtime.Call{
		Plugin: "no-todo", Method: abi.MethodEvaluate, Grants: []abi.Capability{abi.ChangeRead},
		Input: must(json.Marshal(abi.GateInput{Change: abi.Change{Files: []abi.File{{Path: "debt.go", Status: abi.Added, Additions: 101}}}})),
		Host: func(context.Context, abi.Request, runtime.Scope) (any, error) {
			return abi.Batch{Files: []abi.Content{{Path: "debt.go", Text: patch, Size: len(patch)}}}, nil
		},
	}
	return inProcess("a running host decides, in "+language, func(int) {
		if answer := must(module.Call(ctx, call)).Output; !bytes.Contains(answer, []byte(`"line":101`)) {
			check(fmt.Errorf("the gate answered %s", answer))
		}
	})
}
