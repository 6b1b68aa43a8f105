package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice/sluice/internal/wasmtest"
)

// TestScript plays testdata/script, one topic a file. Besides sluice and the
// commands of package testscript, a script has these:
//
//	setup                       commit the archive's repo/ folder, enter it, and run sluice init --yes
//	git ARG...                  run git
//	write FILE LINE...          write lines, with Go's escapes, making the folders
//	claim ID OWNER [FLAG]...    claim a task; its token is $SLUICE_CLAIM_TOKEN and $token_ID
//	exits N PROGRAM ARG...      require exactly that exit status
//	fails N CODE sluice ARG...  add --json, and require that status and a whole error with that code
//	json PATH[=VALUE]...        require stdout to be one JSON value with these fields; ! json, with none
//	capture VARIABLE PATH       put a field of stdout in a variable
//	example NAME                build examples/NAME as $WORK/NAME.wasm
//
// A PATH is keys joined by "/", as in gates/scope/findings/0/line. In an array a
// key is an index, "#" for the length, or the name of an element: its gate, name
// or task_id. A VALUE is a string's text, or else JSON.
func TestScript(t *testing.T) {
	t.Parallel()
	params := scriptParams(t)
	params.Dir = filepath.Join("testdata", "script")
	testscript.Run(t, params)
}

func scriptParams(t *testing.T) testscript.Params {
	t.Helper()
	return testscript.Params{
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(env.Vars, environment(t, home)...)
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			return os.Mkdir(home, 0o700)
		},
		Cmds: map[string]scriptCommand{
			"setup":   plainCommand(0, scriptSetup),
			"git":     plainCommand(1, func(ts *testscript.TestScript, args []string) { ts.Check(ts.Exec("git", args...)) }),
			"write":   plainCommand(2, scriptWrite),
			"claim":   plainCommand(2, scriptClaim),
			"exits":   plainCommand(2, scriptExits),
			"fails":   plainCommand(3, scriptFails),
			"json":    scriptJSON,
			"capture": plainCommand(2, func(ts *testscript.TestScript, args []string) { ts.Setenv(args[0], mustField(ts, args[1])) }),
			"example": plainCommand(1, func(ts *testscript.TestScript, args []string) {
				wasm := wasmtest.Build(t, filepath.Join("..", "..", "examples", args[0]))
				ts.Check(os.WriteFile(filepath.Join(ts.Getenv("WORK"), args[0]+".wasm"), wasm, 0o600))
			}),
		},
	}
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// plainCommand is one that takes at least so many arguments, and no "!".
func plainCommand(least int, run func(*testscript.TestScript, []string)) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes at least %d arguments, and cannot be negated", least)
		}
		run(ts, args)
	}
}

func scriptSetup(ts *testscript.TestScript, _ []string) {
	ts.Check(os.MkdirAll(ts.MkAbs("repo"), 0o700))
	ts.Check(ts.Chdir("repo"))
	ts.Check(ts.Exec("git", "init", "--quiet", "--initial-branch=main"))
	ts.Check(ts.Exec("git", "add", "--all"))
	ts.Check(ts.Exec("git", "commit", "--quiet", "--allow-empty", "--message=Start"))
	ts.Check(ts.Exec("sluice", "init", "--yes"))
}

func scriptWrite(ts *testscript.TestScript, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(strings.Join(args[1:], `\n`), `"`, `\"`) + `\n"`)
	ts.Check(err)
	file := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(file), 0o700))
	ts.Check(os.WriteFile(file, []byte(text), 0o600))
}

func scriptClaim(ts *testscript.TestScript, args []string) {
	ts.Check(ts.Exec("sluice", append([]string{"--json", "work", "claim", args[0], "--owner"}, args[1:]...)...))
	token := mustField(ts, "claim_token")
	ts.Setenv("SLUICE_CLAIM_TOKEN", token)
	ts.Setenv("token_"+args[0], token)
}

func scriptExits(ts *testscript.TestScript, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func scriptFails(ts *testscript.TestScript, args []string) {
	scriptExits(ts, slices.Concat(args[:1], args[2:], []string{"--json"}))
	scriptJSON(ts, false, []string{"error/code=" + args[1]})
	if mustField(ts, "error/message") == "" || mustField(ts, "error/hint") == "" {
		ts.Fatalf("the error lacks its cause or the next step")
	}
}

func scriptJSON(ts *testscript.TestScript, negated bool, args []string) {
	value := stdoutJSON(ts)
	for _, arg := range args {
		path, want, compare := strings.Cut(arg, "=")
		got, found := field(value, path)
		if holds := found && (!compare || got == want); holds == negated {
			ts.Fatalf("%s is %s", path, map[bool]string{true: strconv.Quote(got), false: "missing"}[found])
		}
	}
}

func stdoutJSON(ts *testscript.TestScript) (value json.RawMessage) {
	if err := json.Unmarshal([]byte(ts.ReadFile("stdout")), &value); err != nil {
		ts.Fatalf("stdout is not one JSON value: %v", err)
	}
	return value
}

func mustField(ts *testscript.TestScript, path string) string {
	text, found := field(stdoutJSON(ts), path)
	if !found {
		ts.Fatalf("%s is missing", path)
	}
	return text
}

func field(value json.RawMessage, path string) (text string, found bool) {
	for key := range strings.SplitSeq(path, "/") {
		if value, found = members(value)[key]; !found {
			return "", false
		}
	}
	if value[0] == '"' {
		return text, json.Unmarshal(value, &text) == nil
	}
	return string(value), true
}

// members returns what each key selects in an object or an array.
func members(value json.RawMessage) map[string]json.RawMessage {
	byKey := map[string]json.RawMessage{}
	var elements []json.RawMessage
	if json.Unmarshal(value, &byKey) == nil || json.Unmarshal(value, &elements) != nil {
		return byKey
	}
	byKey["#"] = fmt.Append(nil, len(elements))
	for i, element := range elements {
		byKey[strconv.Itoa(i)] = element
		for _, key := range []string{"gate", "name", "task_id"} {
			if name, found := field(element, key); found {
				byKey[name] = element
			}
		}
	}
	return byKey
}
