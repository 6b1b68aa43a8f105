package mcp

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sluice/sluice/host/sys/fault"
)

// Role selects tools. The zero value has all of them.
type Role string

// The roles.
const (
	Implement Role = "implement"
	Review    Role = "review"
	Plan      Role = "plan"
	// Operator has tools that no other role has, and that need an operator's token.
	Operator Role = "operator"
	// Advise is only a turn's. Its one effect is its report.
	Advise Role = "advise"
	// Extract is that of an adviser who draws facts from raw inputs.
	Extract Role = "extract"
)

// ParseRole reads a role in any letter case.
func ParseRole(text string) (Role, error) {
	role := Role(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains([]Role{"", Implement, Review, Plan, Advise, Extract, Operator}, role) {
		return "", fault.Invalid.New("%q is not a role", text).WithHint("Use implement, review or plan, or leave --role out for all three. The role operator needs a token.")
	}
	return role, nil
}

// tools returns a role's tools. In a run, [turnTools] replace those that move tasks.
// None applies policy, adds a plugin or overrides a gate, and none takes a name for its caller.
func (r Role) tools(inRun bool) []tool {
	if r == Operator {
		return operatorTools()
	}
	all := []tool{
		newTool("tasks", "List tasks.", call.tasks, Implement, Review, Plan).readOnly(),
		newTool("status", "Show a task and what it waits for. After a submit or review that is running, wait for its outcome.",
			call.status, Implement, Review, Plan).readOnly(),
		newTool("claim", "Take a ready task and lease its files, before you edit. It stays yours while this session lasts.", call.claim, Implement),
		newTool("lease", "Lease more files for a task that you hold, before you edit them.", call.lease, Implement),
		newTool("release", "Give up a task without submitting it. Your edits stay on disk.", call.release, Implement),
		newTool("submit", "Put all that you changed, committed or not, before the checks and gates. If they refuse it you keep the task.",
			call.submit, Implement),
		newTool("diff", "Read a task and its change, a page at a time.", call.diff, Implement, Review).readOnly(),
		newTool("review", "Judge a task that is in_review, after you read its diff. You cannot review your own work.", call.review, Review),
		newTool("create", "Create tasks, all or none. Tasks whose allowed_files do not overlap can run side by side.", call.create, Plan),
		newTool("update", "Replace the given fields of a task.", call.update, Plan),
		newTool("cancel", "Drop a task that nobody holds. What depends on it keeps waiting.", call.cancel, Plan),
		newTool("retry", "Open a task again that is blocked, cancelled or in_review.", call.retry, Plan),
	}
	if inRun {
		all = append(slices.DeleteFunc(all, tool.writes), turnTools()...)
	}
	all = append(all,
		newTool("impact", "Show what depends on some code, and the tests that reach it.", call.impact, Implement, Review, Plan, Advise).readOnly(),
		newTool("search_notes", "Search what others have learnt here.", call.notes, Implement, Review, Plan, Advise, Extract).readOnly(),
		newTool("add_note", "Record what a later agent should know and cannot see in the code.", call.note, Implement, Review, Plan),
		newTool("dispute", "Flag a note that is wrong.", call.dispute, Implement, Review, Plan))
	return slices.DeleteFunc(all, func(t tool) bool { return r != "" && !slices.Contains(t.roles, r) })
}

type tool struct {
	sdk.Tool
	roles []Role
	run   func(call, context.Context, json.RawMessage) (receipt, error)
}

// newTool derives a tool's schema from the type of its arguments. It declares no
// output schema, which would cost a model more than all the rest.
func newTool[In any](name, description string, run func(call, context.Context, In) (receipt, error), roles ...Role) tool {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[uint32](): {Type: "integer"},
	}})
	if err != nil {
		panic(err) // In is not a type that JSON can hold
	}
	simplify(schema)
	return tool{sdk.Tool{Name: name, Description: description, InputSchema: schema}, roles,
		func(c call, ctx context.Context, arguments json.RawMessage) (receipt, error) {
			var in In
			if err := decode(arguments, schema.Required, &in); err != nil {
				return receipt{}, fault.Usage.New("the arguments do not fit: %w", err).WithHint("Call `%s` again, as its schema says.", name)
			}
			return run(c, ctx, in)
		}}
}

func (t tool) readOnly() tool {
	t.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true}
	return t
}

func (t tool) writes() bool { return t.Annotations == nil || !t.Annotations.ReadOnlyHint }

// simplify leaves what every model's API accepts: one type for each value. It also
// leaves objects open, since an agent may add its session to the arguments.
func simplify(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) > 0 { // null, and the real one
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
	}
	schema.AdditionalProperties = nil
	simplify(schema.Items)
	for _, property := range schema.Properties {
		simplify(property)
	}
}
