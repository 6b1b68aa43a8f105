package abi

import "encoding/json"

// The methods of an adapter whose agent can work in runs.
const (
	// MethodLaunch takes a [Turn] and returns a [Launch].
	MethodLaunch = "launch"
	// MethodParse takes an [Output] and returns a [Parsed].
	MethodParse = "parse"
)

// Role is the job that an agent does in a turn.
type Role string

// The roles.
const (
	RolePlan      Role = "plan"
	RoleImplement Role = "implement"
	RoleReview    Role = "review"
)

// Turn is one unattended piece of work for an agent. Its prompt and its
// credential are not here: the host sends them past the plugin.
type Turn struct {
	Role  Role   `json:"role"`
	Task  string `json:"task_id,omitempty"`
	Model string `json:"model,omitempty"`
	// Dir is the worktree, and Scratch a private folder outside it.
	Dir     string `json:"dir"`
	Scratch string `json:"scratch"`
	// Sluice is the absolute path of the program that serves MCP and the guard, and
	// OS a value of GOOS.
	Sluice string `json:"sluice"`
	OS     string `json:"os"`
	// Variables name all that have a value in the agent's environment. Those that start
	// with SLUICE_ must reach the server and the guard.
	Variables []string `json:"variables"`
	// CeilingUSD is what is reserved for the turn.
	CeilingUSD float64 `json:"ceiling_usd,omitempty"`
	// Probe is what [Launch.Probe] printed, once it has run.
	Probe string `json:"probe,omitempty"`
	// Outlines are the documents of [Access.Settings] that exist, by name, once they have
	// been asked for. Each is JSON in which every string value is empty.
	Outlines map[string]json.RawMessage `json:"outlines,omitempty"`
	// Sandboxed is true if Sluice's sandbox holds the agent, which then cannot start its own.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Session, if set, is an [EventSession] of an earlier turn, with which this one should go on.
	// The prompt is whole all the same. SessionUSD is what that session's turns have reported.
	Session    string  `json:"session,omitempty"`
	SessionUSD float64 `json:"session_usd,omitempty"`
}

// Launch is how to start a turn. The prompt goes to standard input.
type Launch struct {
	// Probe, if set, is a command whose output the plugin needs first, such as
	// the agent's version. The host runs it and asks again.
	Probe []string `json:"probe,omitempty"`
	// Argv starts with a program granted by [AgentRun], or is exactly the "argv" of
	// the agent's settings in the policy. So are the other commands.
	Argv []string `json:"argv"`
	// Flags go after the program when a person starts the agent with a command line of their
	// own, in place of Argv. They give it Sluice's tools and guard, and its providers' addresses.
	Flags []string `json:"flags,omitempty"`
	// Reopen is the command line with which a person goes on with [Turn.Session] in a terminal.
	Reopen []string `json:"reopen,omitempty"`
	// Env are variables granted by [AgentEnv], with their values.
	Env map[string]string `json:"env,omitempty"`
	// Files are written under [Turn.Scratch], by relative path.
	Files map[string]string `json:"files,omitempty"`
	// Capped is true if the agent is told to stop at [Turn.CeilingUSD], which then cannot
	// grow. The host may ask again with a higher one.
	Capped bool `json:"capped,omitempty"`
	// Login, if set, is a command that fails unless the agent can reach its model.
	// It runs before a run starts, and must cost nothing.
	Login []string `json:"login,omitempty"`
	// LoginShows, if set, must also be in that command's output.
	LoginShows string `json:"login_shows,omitempty"`
	// Access, if a document of its settings exists, makes the host ask again, with [Turn.Outlines].
	Access Access `json:"access,omitzero"`
}

// Output is the next part of what an agent has written to standard output.
type Output struct {
	// State is the last [Parsed.State], since no instance outlives its call.
	State json.RawMessage `json:"state,omitempty"`
	Lines []string        `json:"lines"`
	// Exit is set in the last call, whose answer must have an [EventOutcome].
	Exit *Exit `json:"exit,omitempty"`
}

// Exit is how an agent's process ended.
type Exit struct {
	Code int `json:"code"`
	// Stderr is the end of its standard error.
	Stderr string `json:"stderr,omitempty"`
}

// Parsed is what some output means.
type Parsed struct {
	Events []Event         `json:"events"`
	State  json.RawMessage `json:"state,omitempty"`
}

// EventKind is the type of an [Event].
type EventKind string

// The kinds of event, and the fields that each uses.
const (
	EventText      EventKind = "text"       // Text
	EventTool      EventKind = "tool"       // Text: the tool and what it was used on
	EventUsage     EventKind = "usage"      // Usage: the turn's so far
	EventCost      EventKind = "cost"       // CostUSD: the turn's so far
	EventSession   EventKind = "session"    // Text: the agent's id for it
	EventRateLimit EventKind = "rate_limit" // Text, RetrySeconds: the turn ends for lack of quota
	EventOutage    EventKind = "outage"     // Text, RetrySeconds: it ends since the provider is down, overloaded or out of reach
	EventLoggedOut EventKind = "logged_out" // Text, which says how to log in: it ends since the provider refuses the login
	EventCeiling   EventKind = "ceiling"    // Text: the agent has ended it at [Turn.CeilingUSD]
	EventQuota     EventKind = "quota"      // Window, Used, ResetsAt, Account: how much of a quota is gone
	EventOutcome   EventKind = "outcome"    // Success, Text: the last words or the error
	EventPrompt    EventKind = "prompt"     // Text: what a person said. Only a transcript has it
	EventFolder    EventKind = "folder"     // Text: the working folder from here on. Only a transcript has it
)

// Setback returns the kind of event for a turn that ends on an HTTP status from its provider.
// It returns "" if the status is no failure, or one that the request is to blame for.
func Setback(status int) EventKind {
	switch {
	case status == 429:
		return EventRateLimit
	case status == 401 || status == 403:
		return EventLoggedOut
	case status == 408 || status/100 == 5:
		return EventOutage
	}
	return ""
}

// Event is something that an agent did.
type Event struct {
	Kind    EventKind `json:"kind"`
	Text    string    `json:"text,omitempty"`
	Usage   Usage     `json:"usage,omitzero"`
	CostUSD float64   `json:"cost_usd,omitempty"`
	// WholeSession says that Usage or CostUSD also counts the earlier turns of a resumed session.
	WholeSession bool `json:"whole_session,omitempty"`
	// RetrySeconds is how long the provider said to wait, or 0 if that is not known.
	RetrySeconds int  `json:"retry_seconds,omitempty"`
	Success      bool `json:"success,omitempty"`
	// Window names a quota, such as "5h". Used is the part of it that is gone, where 1 is all.
	// ResetsAt is when it is whole again, in seconds since 1970, or 0 if that is not known.
	Window   string   `json:"window,omitempty"`
	Used     *float64 `json:"used,omitempty"`
	ResetsAt int64    `json:"resets_at,omitempty"`
	// Account is any name that the agents which share the quota have in common.
	Account string `json:"account,omitempty"`
}

// Usage counts tokens. Input leaves out those that were read from or written to
// a cache.
type Usage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}
