package abi

import "encoding/json"

// KindAdapter plugins speak a coding agent's protocols. They answer
// [MethodProfile], [MethodHook] and [MethodDeny], and for runs [MethodLaunch] and
// [MethodParse].
const KindAdapter Kind = "adapter"

// The methods of an adapter.
const (
	// MethodProfile takes nothing and returns a [Profile].
	MethodProfile = "profile"
	// MethodHook takes a [HookInput] and returns a [ToolUse].
	MethodHook = "hook"
	// MethodDeny takes a [Denial] and returns a [HookAnswer].
	MethodDeny = "deny"
	// MethodTranscript takes an [Output] that has only Lines, from a file of [Profile.Transcripts], and
	// returns a [Parsed] that has only Events: [EventSession], [EventFolder], [EventPrompt], [EventText]
	// and [EventTool]. The lines may start anywhere in the file.
	MethodTranscript = "transcript"
)

// CallArgument is the argument of an MCP tool in which an agent's plugin may
// put [ToolUse.Call], if the agent itself sends no id. It is in no schema.
const CallArgument = "sluice_call"

// Profile says how to tell who is behind an agent's MCP calls and shell
// commands. It is data, so that no call has to wait for a plugin: the host
// keeps it for as long as the module is the same.
type Profile struct {
	// Clients are the names that the agent gives itself in MCP's client info.
	Clients []string `json:"clients,omitempty"`
	// Call is where an MCP call may carry [ToolUse.Call], besides
	// [CallArgument]. The first source that has a value counts.
	Call []Source `json:"call,omitempty"`
	// Session is where to find [ToolUse.Session] if no hook announced the call.
	Session []Source `json:"session,omitempty"`
	// Shell lists what shows that a command runs in the agent's shell, and so is no
	// operator's. The variables of Session show that too.
	Shell []Mark `json:"shell,omitempty"`
	// Transcripts are the folders beneath which the agent keeps its sessions, each in a file named
	// *.jsonl that only grows. Each is a [Place] within an [AgentConfig] grant. Those in the home
	// count only if none of the others' variables is set.
	Transcripts []string `json:"transcripts,omitempty"`
	// Edits let the host read the hooks of the agent's usual edits without loading the plugin.
	Edits []EditForm `json:"edits,omitempty"`
}

// EditForm says where a hook's payload has the parts of an edit's [ToolUse], and must agree with
// [MethodHook]. It names a field by its keys, joined by dots. A null field is absent.
//
// The host calls [MethodHook] for a payload that has no form, names no session or no file, or
// has a field of another type. So it does under `hook --announce`.
type EditForm struct {
	// A payload has this form if the field Tool holds one of Tools, and it has none of the fields Unless.
	Tool   string   `json:"tool"`
	Tools  []string `json:"tools"`
	Unless []string `json:"unless,omitempty"`
	// Who acts is told by the ids in the list Ancestors, in Session and in Subagent, in that
	// order. The first is [ToolUse.Session], and the rest are [ToolUse.Subagents].
	Ancestors string `json:"ancestors,omitempty"`
	Session   string `json:"session"`
	Subagent  string `json:"subagent,omitempty"`
	// Dir holds [ToolUse.Dir], and each of Paths a file.
	Dir   string   `json:"dir,omitempty"`
	Paths []string `json:"paths,omitempty"`
	// Patch holds a text. If a line of it starts with one of Headers, the rest of that line, less
	// the space around it, is a file. A payload with an indented header has no form.
	Patch   string   `json:"patch,omitempty"`
	Headers []string `json:"headers,omitempty"`
}

// Mark is a variable that the agent sets in its shell, and that nothing sets in a
// person's terminal.
type Mark struct {
	Variable string `json:"variable"`
	// Unless is a variable of a terminal that the agent opens for a person, who inherits
	// the mark. Where it is set, the mark does not count.
	Unless string `json:"unless,omitempty"`
}

// ShellVariable is the mark that an installer has its agent set, with the agent's name
// as the value. It counts even where the agent's adapter is not in force.
const ShellVariable = "SLUICE_SHELL"

// Source is a place that holds a string, and that the model does not write. Set
// one field.
type Source struct {
	// Meta is a key of an MCP call's _meta.
	Meta string `json:"meta,omitempty"`
	// Variable is one that the agent sets for its MCP servers or its shell.
	// The plugin never sees the value.
	Variable string `json:"variable,omitempty"`
}

// HookInput is the input of [MethodHook].
type HookInput struct {
	// Payload is what the agent wrote to the hook's standard input.
	Payload json.RawMessage `json:"payload"`
}

// ToolUse is what an agent is about to do, and who in it.
type ToolUse struct {
	// Session is the id of the session that a person or a program started, also
	// when a sub-agent acts. It is empty if the payload does not tell.
	Session string `json:"session,omitempty"`
	// Subagents lead from the session to the one who acts, outermost first.
	Subagents []string `json:"subagents,omitempty"`
	// Nests is true if a sub-agent is starting another whose Subagents will not
	// show that. From then on the whole session counts as one owner.
	Nests bool `json:"nests,omitempty"`
	// Call is an id that the MCP server will find in this call.
	Call string `json:"call,omitempty"`
	// Dir is the folder that relative paths start from. By default, the hook's.
	Dir string `json:"dir,omitempty"`
	// Paths are the files to be written, created or removed, and both ends of
	// each move.
	Paths []string `json:"paths,omitempty"`
}

// Denial is the input of [MethodDeny].
type Denial struct {
	// Reason is for the model: who holds what, and what to do next.
	Reason string `json:"reason"`
}

// HookAnswer is how the hook's process ends. The zero value allows.
type HookAnswer struct {
	Stdout   string `json:"stdout,omitempty"`
	Stderr   string `json:"stderr,omitempty"`
	ExitCode int    `json:"exit_code,omitempty"`
}
