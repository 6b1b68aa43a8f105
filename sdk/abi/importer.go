package abi

// KindImporter plugins read another tracker's file. They answer [MethodImport].
const KindImporter Kind = "importer"

// MethodImport asks an importer to read an [ImportInput] and answer an
// [ImportResult].
const MethodImport = "import"

// ImportInput is the file to read.
type ImportInput struct {
	// Name is the file's name without its folder, or "stdin".
	Name string `json:"name"`
	// Text is the whole file, with no byte order mark and with plain line feeds.
	Text string `json:"text"`
}

// ImportResult is the result of [MethodImport].
type ImportResult struct {
	Tasks []Draft `json:"tasks"`
	// Notes tell of all that was left behind or had to be guessed.
	Notes []ImportNote `json:"notes,omitempty"`
	// Problem, if set, refuses the whole file.
	Problem *Problem `json:"problem,omitempty"`
}

// Draft is a task that a plugin proposes. It has no verify command, which would
// run with no grant.
type Draft struct {
	ID         string `json:"task_id"`
	Title      string `json:"title"`
	Objective  string `json:"objective,omitempty"`
	Acceptance string `json:"acceptance,omitempty"`
	// Dependencies are the ids of the tasks that must be done first.
	Dependencies []string `json:"dependencies,omitempty"`
	// AllowedFiles are patterns for [Match].
	AllowedFiles []string `json:"allowed_files,omitempty"`
	Labels       []string `json:"labels,omitempty"`
	// Priority is higher for the task that should be claimed sooner.
	Priority int         `json:"priority,omitempty"`
	Status   DraftStatus `json:"status,omitempty"`
	// Reason says why the task is blocked or cancelled.
	Reason string `json:"reason,omitempty"`
	// Line is where the task starts in its file, counted from 1.
	Line int `json:"line,omitempty"`
}

// DraftStatus is the state in which a [Draft] arrives.
type DraftStatus string

// The statuses of a [Draft].
const (
	DraftOpen      DraftStatus = "" // ready, or backlog while a dependency is not done
	DraftDone      DraftStatus = "done"
	DraftBlocked   DraftStatus = "blocked"
	DraftCancelled DraftStatus = "cancelled"
)

// ImportNote tells of one kind of loss or guess, however often it occurs.
type ImportNote struct {
	// Message is the same for every occurrence, as in "comments are left out".
	Message string `json:"message"`
	// Items name the occurrences: ids of tasks, or places such as "line 7".
	Items []string `json:"items"`
}

// Problem is why a file cannot be imported.
type Problem struct {
	Message string `json:"message"`
	// Line counts from 1. Zero means the whole file.
	Line int `json:"line,omitempty"`
	// Hint is the next step, as a sentence.
	Hint string `json:"hint,omitempty"`
}

func (p *Problem) Error() string { return p.Message }
