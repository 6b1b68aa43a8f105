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

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/frozen"
	"github.com/sluice/sluice/internal/gittest"
)

const (
	repoRoot = "../.."
	contract = repoRoot + "/testdata/contract/"
)

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(content)
}

func TestContract_CommandsAndFlags(t *testing.T) {
	root := newApp().rootCommand()
	var facts []frozen.Fact
	for _, cmd := range append(leafCommands(root), root) {
		command := frozen.Fact{Name: cmd.CommandPath()}
		facts = append(facts, command)
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			facts = append(facts, frozen.Fact{Of: command.Name, Name: "--" + flag.Name, Shape: flag.Value.Type()})
			if flag.Shorthand != "" {
				facts = append(facts, frozen.Fact{Of: command.Name, Name: "-" + flag.Shorthand})
			}
		})
	}
	frozen.Require(t, repoRoot, "commands", facts)
}

func TestContract_ErrorCodes(t *testing.T) {
	statuses := map[string]fault.Kind{
		"Failed": fault.KindFailed, "Invalid": fault.KindInvalid, "Conflict": fault.KindConflict, "Denied": fault.KindDenied, "NotFound": fault.KindNotFound,
	}
	var facts []frozen.Fact
	for _, file := range []string{"fault.go", "spec.go"} {
		for _, code := range regexp.MustCompile(`Code\{"(\w+)", Kind(\w+)\}`).FindAllStringSubmatch(readFile(t, "../../host/sys/fault/"+file), -1) {
			facts = append(facts, frozen.Fact{Name: code[1], Shape: fmt.Sprintf("exits %d", statuses[code[2]])})
			assert.Regexp(t, fmt.Sprintf("(?m)^\\| %d \\|.*`%s`", statuses[code[2]], code[1]), readFile(t, "../../docs/reference/commands.md"))
		}
	}
	frozen.Require(t, repoRoot, "errors", facts)
}

// fields lists the path and the type of all that is in a JSON value.
func fields(path frozen.Fact, value json.RawMessage) (facts []frozen.Fact) {
	var object map[string]json.RawMessage
	var array []json.RawMessage
	switch {
	case strings.HasSuffix(path.Name, ".config_schema"), strings.HasSuffix(path.Name, ".with"): // a plugin's own
	case value[0] == '{' && json.Unmarshal(value, &object) == nil:
		for key, member := range object {
			facts = append(facts, fields(path.Under("."+key), member)...)
		}
		return facts
	case json.Unmarshal(value, &array) == nil && array != nil:
		for _, element := range array {
			facts = append(facts, fields(path.Under("[]"), element)...)
		}
		return append(facts, path.Under("[]"))
	case value[0] == '"':
		path.Shape = "string"
	case value[0] == 't', value[0] == 'f':
		path.Shape = "boolean"
	case value[0] != 'n':
		path.Shape = "number"
	}
	return []frozen.Fact{path}
}

// TestContract_JSON plays the tour, in which "answers N ARG..." runs sluice --json and
// requires that exit status.
func TestContract_JSON(t *testing.T) {
	t.Parallel()
	// These speak a protocol of their own, or need an agent or a database server.
	untoured := []string{"hook", "mcp serve", "tui", "completion", "policy schema", "web", "serve", "worker", "report plan", "report review", "report question"}
	var facts []frozen.Fact
	var toured []string
	params := scriptParams(t)
	params.Files = []string{contract + "tour.txtar"}
	params.Cmds["answers"] = plainCommand(2, func(ts *testscript.TestScript, args []string) {
		cmd, _, err := newApp().rootCommand().Find(args[1:])
		ts.Check(err)
		scriptExits(ts, slices.Concat(args[:1], []string{"sluice", "--json"}, args[1:]))
		name := strings.TrimPrefix(cmd.CommandPath(), "sluice ")
		facts, toured = append(facts, fields(frozen.Fact{Of: name}, stdoutJSON(ts))...), append(toured, name)
	})
	t.Cleanup(func() {
		if t.Failed() {
			return
		}
		for _, cmd := range leafCommands(newApp().rootCommand()) {
			if *frozen.Releasing {
				assert.Contains(t, slices.Concat(toured, untoured), strings.TrimPrefix(cmd.CommandPath(), "sluice "), "add it to the tour")
			}
		}
		frozen.Require(t, repoRoot, "json", facts)
	})
	testscript.Run(t, params)
}

// keys lists the path and the type of all that a schema names.
func keys(path frozen.Fact, s *jsonschema.Schema) (facts []frozen.Fact) {
	if s == nil {
		return nil
	}
	for _, kind := range append(slices.Clone(s.Types), s.Type) {
		if kind != "" && kind != "null" {
			facts = append(facts, path.Is(kind))
		}
	}
	for _, choice := range s.Enum {
		facts = append(facts, path.Under(fmt.Sprint(" = ", choice)))
	}
	if s.Ref != "" {
		facts = append(facts, path.Is(s.Ref))
	}
	for name, property := range s.Properties {
		facts = append(facts, keys(path.Under("."+name), property)...)
	}
	for name, definition := range s.Defs {
		facts = append(facts, keys(frozen.Fact{Name: name}, definition)...)
	}
	return slices.Concat(facts, keys(path.Under("[]"), s.Items), keys(path.Under(".*"), s.AdditionalProperties))
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestContract_PolicyKeys(t *testing.T) {
	frozen.Require(t, repoRoot, "policy", keys(frozen.Fact{Of: "policy"}, decode[*jsonschema.Schema](t, readFile(t, "../../docs/policy.schema.json"))))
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
	facts := keys(frozen.Fact{}, &jsonschema.Schema{Defs: api.Components.Schemas})
	for path, methods := range api.Paths {
		for method, operation := range methods {
			route := frozen.Fact{Of: strings.ToUpper(method), Name: path}
			where := route.Of + " " + path
			for _, parameter := range operation.Parameters {
				facts = append(facts, route.Under(" ?"+parameter.Name))
			}
			facts = slices.Concat(facts, []frozen.Fact{route}, keys(frozen.Fact{Of: where + " takes"}, operation.RequestBody.Content["application/json"].Schema),
				keys(frozen.Fact{Of: where + " gives"}, operation.Responses["200"].Content["application/json"].Schema))
		}
	}
	frozen.Require(t, repoRoot, "api", facts)
}

func TestContract_MCPTools(t *testing.T) {
	t.Parallel()
	p := &project{gittest.New(t), t, environment(t, t.TempDir())}
	var facts []frozen.Fact
	for _, role := range []string{"implement", "review", "plan"} {
		inRun := &project{p.Repo, t, slices.Concat(p.env, []string{"SLUICE_ROLE=" + role, "SLUICE_CREDENTIAL=any"})}
		for where, server := range map[string]mcpClient{role: p.serve("--role", role), role + " in a run": inRun.serve()} {
			listed, err := server.ListTools(t.Context(), nil)
			require.NoError(t, err)
			for _, tool := range listed.Tools {
				text, err := json.Marshal(tool.InputSchema)
				require.NoError(t, err)
				schema := decode[*jsonschema.Schema](t, string(text))
				named := frozen.Fact{Of: where, Name: tool.Name}
				// A newly required argument would break callers, and so changes this fact.
				facts = append(facts, named.Is(fmt.Sprint("requires ", schema.Required)))
				facts = append(facts, keys(named, schema)...)
			}
		}
	}
	frozen.Require(t, repoRoot, "mcp", facts)
}
