package abi

import (
	"encoding/json"
	"strings"
)

// Capability is a door to the host. After a colon it may be narrowed to a
// pattern, as in "repo.read:docs/**", or to a host, as in "http:api.example.com".
type Capability string

// The capabilities that a plugin can request.
const (
	ChangeRead   Capability = "change.read"   // the patches of the change
	RepoRead     Capability = "repo.read"     // files before and after the change
	TasksRead    Capability = "tasks.read"    // other tasks
	EvidenceRead Capability = "evidence.read" // what the change can break, and notes about it
	State        Capability = "state"         // the plugin's own keys
	HTTP         Capability = "http"          // named hosts
	// AgentConfig is an installer's or an adapter's, and always names a [Place].
	AgentConfig Capability = "agent.config"
	// AgentRun is an adapter's, and always names a program that it may start.
	AgentRun Capability = "agent.run"
	// AgentEnv is an adapter's, and always names a variable, or with a final "*" a
	// prefix, that its agent inherits and that it may set. It never sees a value.
	AgentEnv Capability = "agent.env"
	// AgentHost is an adapter's, and always names a host that its agent and its keys may reach.
	AgentHost Capability = "agent.host"
)

// Split separates a capability from its narrowing, which is empty if it has
// none.
func (c Capability) Split() (whole Capability, narrowing string) {
	name, narrowing, _ := strings.Cut(string(c), ":")
	return Capability(name), narrowing
}

// HostMethod names something that a plugin can ask of the host.
type HostMethod string

// The host's methods, each with its parameters and result.
const (
	HostChangeRead HostMethod = "change.read"     // ChangeReadParams → Batch
	HostHistory    HostMethod = "change.history"  // HistoryParams → History
	HostCommit     HostMethod = "change.commit"   // CommitParams → FileList
	HostRepoScan   HostMethod = "repo.scan"       // ScanParams → Batch
	HostRepoRead   HostMethod = "repo.read"       // RepoReadParams → Batch
	HostRepoList   HostMethod = "repo.list"       // RepoListParams → PathList
	HostRepoWalk   HostMethod = "repo.walk"       // RepoWalkParams → EntryList
	HostTasksRead  HostMethod = "tasks.read"      // TasksReadParams → TaskList
	HostImpact     HostMethod = "evidence.impact" // ImpactParams → Impact
	HostNotes      HostMethod = "evidence.notes"  // → NoteList
	HostStateGet   HostMethod = "state.get"       // StateEntry with a key → StateEntry
	HostStateSet   HostMethod = "state.set"       // StateEntry → StateEntry
	HostHTTPFetch  HostMethod = "http.fetch"      // HTTPRequest → HTTPResponse
	HostConfigRead HostMethod = "config.read"     // ConfigReadParams → Content
)

// Capability returns the capability that the method needs, or "" if there is
// no such method.
func (m HostMethod) Capability() Capability {
	switch m {
	case HostChangeRead, HostHistory, HostCommit, HostChangeFiles:
		return ChangeRead
	case HostRepoRead, HostRepoList, HostRepoWalk, HostRepoScan:
		return RepoRead
	case HostTasksRead:
		return TasksRead
	case HostImpact, HostNotes:
		return EvidenceRead
	case HostStateGet, HostStateSet:
		return State
	case HostHTTPFetch:
		return HTTP
	case HostForgeRequest:
		return Forge
	case HostChatRequest:
		return Chat
	case HostInputs:
		return InputsRead
	case HostConfigRead:
		return AgentConfig
	}
	return ""
}

// Request is the argument of the sluice_call import.
type Request struct {
	Method HostMethod      `json:"method"`
	Params json.RawMessage `json:"params,omitempty"`
	// Raw asks for the contents of a [Batch] as bytes after the reply and a
	// newline, in order and with nothing between them, instead of as JSON
	// strings. It is faster, and exact for bytes that are not UTF-8.
	Raw bool `json:"raw,omitempty"`
}

// Reply is the answer to a [Request], on one line. Exactly one field is set.
type Reply struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`
}

// ErrorCode classifies an [Error].
type ErrorCode string

// The codes of an [Error].
const (
	CodeDenied      ErrorCode = "denied"      // not granted
	CodeInvalid     ErrorCode = "invalid"     // unknown method or bad parameters
	CodeNotFound    ErrorCode = "not_found"   // no such file or task
	CodeTooLarge    ErrorCode = "too_large"   // past a limit
	CodeUnavailable ErrorCode = "unavailable" // the host cannot serve it here
)

// Error is the host's refusal of a [Request].
type Error struct {
	Code    ErrorCode `json:"code"`
	Message string    `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// ChangeReadParams selects patches. A patch is the hunks of a unified diff,
// from its first "@@" line, with three lines of context. Files with no hunks,
// and files outside a narrowed grant, are passed over.
type ChangeReadParams struct {
	// Commit, if set, selects the patches of one of [Change.Commits], as for [CommitParams].
	Commit string `json:"commit,omitempty"`
	// Paths are exact values of [File.Path]. None means every file.
	Paths []string `json:"paths,omitempty"`
	// From is the [Batch.Next] of the reply before.
	From int `json:"from,omitempty"`
	// Split lets a patch of any size be read: a long one comes in pieces, each
	// marked [Content.More] but the last. Ask for the next with only that path,
	// and the bytes that you have as the Offset.
	Split bool `json:"split,omitempty"`
	// Offset is how many bytes of the first patch to pass over.
	Offset int64 `json:"offset,omitempty"`
}

// CommitParams asks what one of [Change.Commits] did to its first parent. A merge has only
// the files that differ from every parent. Files outside a narrowed grant are left out.
type CommitParams struct {
	Commit string `json:"commit"`
}

// FileList is changed files, sorted by path.
type FileList struct {
	Files []File `json:"files"`
}

// Side is one of the two commits of a change.
type Side string

// The sides of a change. The default is Head.
const (
	Base Side = "base"
	Head Side = "head"
)

// RepoReadParams selects files by exact path. A missing Path is an error, and
// a missing entry of Paths is marked so. In a commit a symlink reads as its
// target's name. A worktree has no sides, and its symlinks are followed as far as
// the grant reaches.
type RepoReadParams struct {
	Path  string   `json:"path,omitempty"`
	Paths []string `json:"paths,omitempty"`
	Side  Side     `json:"side,omitempty"`
	// From is the [Batch.Next] of the reply before.
	From int `json:"from,omitempty"`
}

// Batch holds files or patches, as many as fit in one reply.
type Batch struct {
	Files []Content `json:"files"`
	// Next, unless zero, is the From with which to repeat the request for
	// the rest.
	Next int `json:"next,omitempty"`
}

// Content is one file or patch of a [Batch].
type Content struct {
	Path string `json:"path"`
	Size int    `json:"size"` // in bytes
	// Text is absent from a raw reply.
	Text    string `json:"text,omitempty"`
	Missing bool   `json:"missing,omitempty"`
	// More marks a piece that the content goes on after.
	More bool `json:"more,omitempty"`
	// Decoded marks the patch of a file in UTF-16, which shows it as UTF-8.
	Decoded bool `json:"decoded,omitempty"`
	// Error says why a file of a worktree cannot be read.
	Error string `json:"error,omitempty"`
}

// RepoListParams selects the files that match any of the patterns, or all.
type RepoListParams struct {
	Patterns []string `json:"patterns,omitempty"`
	Side     Side     `json:"side,omitempty"`
}

// PathList is a sorted list of files.
type PathList struct {
	Paths []string `json:"paths"`
}

// TasksReadParams selects tasks. Empty fields select all.
type TasksReadParams struct {
	IDs    []string   `json:"task_ids,omitempty"`
	Board  string     `json:"board_id,omitempty"`
	Status TaskStatus `json:"status,omitempty"`
}

// TaskList is a list of tasks, oldest first.
type TaskList struct {
	Tasks []Task `json:"tasks"`
}

// StateEntry is one of a plugin's keys. An absent or null value means that the
// key is not set, so setting one deletes the key. A plugin reads its own
// writes at once, but they are stored only if the task completes.
type StateEntry struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value,omitempty"`
}
