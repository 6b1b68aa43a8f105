package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/internal/frozen"
	"github.com/sluice/sluice/internal/gittest"
)

const contract = "../../testdata/contract/"

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(content)
}

func TestContract_CommandsAndFlags(t *testing.T) {
	root := newApp().rootCommand()
	var lines []string
	for _, cmd := range append(leafCommands(root), root) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s", cmd.CommandPath(), flag.Name, flag.Value.Type()))
			if flag.Shorthand != "" {
				lines = append(lines, cmd.CommandPath()+" -"+flag.Shorthand)
			}
		})
	}
	frozen.Require(t, contract+"commands.txt", lines)
}

func TestContract_ErrorCodes(t *testing.T) {
	statuses := map[string]fault.Kind{
		"Failed": fault.KindFailed, "Invalid": fault.KindInvalid, "Conflict": fault.KindConflict, "Denied": fault.KindDenied, "NotFound": fault.KindNotFound,
	}
	var lines []string
	for _, file := range []string{"fault.go", "spec.go"} {
		for _, code := range regexp.MustCompile(`Code\{"(\w+)", Kind(\w+)\}`).FindAllStringSubmatch(readFile(t, "../../host/fault/"+file), -1) {
			lines = append(lines, fmt.Sprintf("%s exits %d", code[1], statuses[code[2]]))
			assert.Regexp(t, fmt.Sprintf("(?m)^\\| %d \\|.*`%s`", statuses[code[2]], code[1]), readFile(t, "../../docs/commands.md"))
		}
	}
	frozen.Require(t, contract+"errors.txt", lines)
}

// fields lists the path and the type of all that is in a JSON value.
func fields(path string, value json.RawMessage) (lines []string) {
	var object map[string]json.RawMessage
	var array []json.RawMessage
	switch {
	case strings.HasSuffix(path, ".config_schema"), strings.HasSuffix(path, ".with"): // a plugin's own
	case value[0] == '{' && json.Unmarshal(value, &object) == nil:
		for key, member := range object {
			lines = append(lines, fields(path+"."+key, member)...)
		}
		return lines
	case json.Unmarshal(value, &array) == nil && array != nil:
		for _, element := range array {
			lines = append(lines, fields(path+"[]", element)...)
		}
		return append(lines, path+"[]")
	case value[0] == '"':
		path += " string"
	case value[0] == 't', value[0] == 'f':
		path += " boolean"
	case value[0] != 'n':
		path += " number"
	}
	return []string{path}
}

// TestContract_JSON plays the tour, in which "answers N ARG..." runs sluice --json and
// requires that exit status.
func TestContract_JSON(t *testing.T) {
	t.Parallel()
	// These speak a protocol of their own, or need an agent or a database server.
	untoured := []string{"hook", "mcp serve", "tui", "completion", "policy schema", "web", "serve", "worker", "report plan", "report review", "report question"}
	var lines, toured []string
	params := scriptParams(t)
	params.Files = []string{contract + "tour.txtar"}
	params.Cmds["answers"] = plainCommand(2, func(ts *testscript.TestScript, args []string) {
		cmd, _, err := newApp().rootCommand().Find(args[1:])
		ts.Check(err)
		scriptExits(ts, slices.Concat(args[:1], []string{"sluice", "--json"}, args[1:]))
		name := strings.TrimPrefix(cmd.CommandPath(), "sluice ")
		lines, toured = append(lines, fields(name+" ", stdoutJSON(ts))...), append(toured, name)
	})
	t.Cleanup(func() {
		if t.Failed() {
			return
		}
		for _, cmd := range leafCommands(newApp().rootCommand()) {
			assert.Contains(t, slices.Concat(toured, untoured), strings.TrimPrefix(cmd.CommandPath(), "sluice "))
		}
		frozen.Require(t, contract+"json.txt", lines)
	})
	testscript.Run(t, params)
}

// keys lists the path and the type of all that a schema names.
func keys(path string, s *jsonschema.Schema) (lines []string) {
	if s == nil {
		return nil
	}
	for _, kind := range append(slices.Clone(s.Types), s.Type) {
		if kind != "" && kind != "null" {
			lines = append(lines, path+" "+kind)
		}
	}
	for _, choice := range s.Enum {
		lines = append(lines, fmt.Sprintf("%s = %v", path, choice))
	}
	if s.Ref != "" {
		lines = append(lines, path+" "+s.Ref)
	}
	for name, property := range s.Properties {
		lines = append(lines, keys(path+"."+name, property)...)
	}
	for name, definition := range s.Defs {
		lines = append(lines, keys(name, definition)...)
	}
	return slices.Concat(lines, keys(path+"[]", s.Items), keys(path+".*", s.AdditionalProperties))
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestContract_PolicyKeys(t *testing.T) {
	frozen.Require(t, contract+"policy.txt", keys("policy", decode[*jsonschema.Schema](t, readFile(t, "../../docs/policy.schema.json"))))
}

func TestContract_API(t *testing.T) {
	type content struct {
		Content map[string]struct{ Schema *jsonschema.Schema }
	}
	api := decode[struct {
		Paths map[string]map[string]struct {
			Parameters  []struct{ Name string }
			RequestBody content
			Responses   map[string]content
		}
		Components struct{ Schemas map[string]*jsonschema.Schema }
	}](t, readFile(t, "../../docs/openapi.json"))
	lines := keys("", &jsonschema.Schema{Defs: api.Components.Schemas})
	for path, methods := range api.Paths {
		for method, operation := range methods {
			route := strings.ToUpper(method) + " " + path
			for _, parameter := range operation.Parameters {
				lines = append(lines, route+" ?"+parameter.Name)
			}
			lines = slices.Concat(lines, []string{route}, keys(route+" takes", operation.RequestBody.Content["application/json"].Schema),
				keys(route+" gives", operation.Responses["200"].Content["application/json"].Schema))
		}
	}
	frozen.Require(t, contract+"api.txt", lines)
}

func TestContract_MCPTools(t *testing.T) {
	t.Parallel()
	p := &project{gittest.New(t), t, environment(t, t.TempDir())}
	var lines []string
	for _, role := range []string{"implement", "review", "plan"} {
		inRun := &project{p.Repo, t, slices.Concat(p.env, []string{"SLUICE_ROLE=" + role, "SLUICE_CREDENTIAL=any"})}
		for where, server := range map[string]mcpClient{role: p.serve("--role", role), role + " in a run": inRun.serve()} {
			listed, err := server.ListTools(t.Context(), nil)
			require.NoError(t, err)
			for _, tool := range listed.Tools {
				text, err := json.Marshal(tool.InputSchema)
				require.NoError(t, err)
				schema := decode[*jsonschema.Schema](t, string(text))
				// A newly required argument would break callers, and so changes this line.
				lines = append(lines, fmt.Sprintf("%s: %s requires %v", where, tool.Name, schema.Required))
				lines = append(lines, keys(where+": "+tool.Name, schema)...)
			}
		}
	}
	frozen.Require(t, contract+"mcp.txt", lines)
}
