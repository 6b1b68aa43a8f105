package abi

// KindValidator plugins know a format of specs. They answer [MethodValidate], and
// may answer the other methods below. They read the worktree with [HostRepoRead],
// [HostRepoList] and [HostRepoWalk]. Every path is relative to the project's
// folder, with forward slashes.
const KindValidator Kind = "validator"

// The methods of a validator, each with its input and result. One that it lacks
// is answered with an [Outcome] whose refusal has the code [RefusalUnsupported].
const (
	MethodValidate = "validate" // ValidateInput → ValidateResult
	MethodList     = "list"     // ListInput → ListResult
	MethodArchive  = "archive"  // ArchiveInput → ArchivePlan
	MethodTasks    = "tasks"    // TasksInput → TasksResult
	MethodTick     = "tick"     // TickInput → TickResult
)

// The codes of a [Refusal] that mean the same in every validator.
const (
	RefusalUnsupported = "unsupported"  // it lacks the method
	RefusalNoRoot      = "no_root"      // the project has none of its files
	RefusalUnknownItem = "unknown_item" // it has nothing of that name
)

// ItemType says what an [Item] is. A validator may use others than these.
type ItemType string

// The types of an [Item].
const (
	ItemChange ItemType = "change"
	ItemSpec   ItemType = "spec"
)

// ValidateInput selects what to validate. Empty fields select all.
type ValidateInput struct {
	ID   string   `json:"id,omitempty"`
	Type ItemType `json:"type,omitempty"`
	// Archived selects archived changes instead of open ones and specs.
	Archived bool `json:"archived,omitempty"`
}

// ValidateResult is the result of [MethodValidate].
type ValidateResult struct {
	Outcome
	// Items are all that were selected, with or without issues.
	Items []Item `json:"items"`
}

// Item is a spec or a change. It is valid if no issue is an error.
type Item struct {
	ID     string   `json:"id"`
	Type   ItemType `json:"type"`
	Issues []Issue  `json:"issues"`
}

// Level is the weight of an [Issue].
type Level string

// The levels of an [Issue].
const (
	LevelError   Level = "ERROR"
	LevelWarning Level = "WARNING" // fails only a strict validation
	LevelInfo    Level = "INFO"    // never fails
)

// Issue says what is wrong and how to mend it. Line counts from 1; zero means the
// whole file.
type Issue struct {
	Level   Level  `json:"level"`
	Path    string `json:"path"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// ListInput asks for the items of one type.
type ListInput struct {
	Type ItemType `json:"type"`
}

// ListResult is the result of [MethodList].
type ListResult struct {
	Outcome
	Items []Summary `json:"items"`
	// Warnings are about what could not be listed or counted.
	Warnings []Refusal `json:"warnings,omitempty"`
}

// Summary is an item in a list.
type Summary struct {
	ID string `json:"id"`
	// Requirements is for a spec, and the rest for a change.
	Requirements int `json:"requirements,omitempty"`
	Tasks        int `json:"tasks,omitempty"`
	Done         int `json:"done,omitempty"`
	// Modified is the time of its newest file, in Unix milliseconds.
	Modified int64 `json:"modified,omitempty"`
	// Nested names the changes in a folder that merely wraps them.
	Nested []string `json:"nested,omitempty"`
}

// ArchiveInput asks how to archive a change.
type ArchiveInput struct {
	Change string `json:"change"`
	// Date is the user's today, as YYYY-MM-DD.
	Date       string `json:"date"`
	SkipSpecs  bool   `json:"skip_specs,omitempty"`
	NoValidate bool   `json:"no_validate,omitempty"`
}

// ArchivePlan is the result of [MethodArchive]. The host settles the
// confirmations in order, then reports the refusal if there is one, and else makes
// the writes, the removals and the move, all or none. So a plan that is refused
// holds only the confirmations that come before its refusal.
type ArchivePlan struct {
	Outcome
	Confirmations []Confirmation `json:"confirmations,omitempty"`
	// Issues are the grounds of a refusal, or advice. They decide nothing.
	Issues []Issue `json:"issues,omitempty"`
	// Warnings are about what the merge tolerated.
	Warnings []string `json:"warnings,omitempty"`

	Writes []FileWrite `json:"writes,omitempty"`
	// Removals are files, and then the folders that they leave empty, innermost first.
	Removals []string `json:"removals,omitempty"`
	Move     *Move    `json:"move,omitempty"`
	// Totals is absent if no merge was tried.
	Totals *Totals `json:"totals,omitempty"`
}

// Confirmation is a question that the user must answer with yes.
type Confirmation struct {
	Question string `json:"question"`
	// Refusal is reported when there is nobody to ask.
	Refusal Refusal `json:"refusal"`
	// ElseSkipSpecs makes a no mean "plan again with SkipSpecs", not "cancel".
	ElseSkipSpecs bool `json:"else_skip_specs,omitempty"`
}

// FileWrite gives a file its whole content, and creates its folders.
type FileWrite struct {
	Path string `json:"path"`
	// Content is base64 in JSON, so that every byte survives.
	Content []byte `json:"content"`
}

// Move renames a folder. Its destination must not exist.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Totals counts the requirements that a merge changed.
type Totals struct {
	Added    int `json:"added"`
	Modified int `json:"modified"`
	Removed  int `json:"removed"`
	Renamed  int `json:"renamed"`
}

// TasksInput asks for the tasks of a change.
type TasksInput struct {
	Change string `json:"change"`
}

// TasksResult is the result of [MethodTasks].
type TasksResult struct {
	Outcome
	Tasks []Draft `json:"tasks"`
	// Issues are about what could not be carried over.
	Issues []Issue `json:"issues,omitempty"`
}

// TickInput asks to mark tasks as done in a change's files.
type TickInput struct {
	Change string `json:"change"`
	// Done holds ids that [MethodTasks] gave.
	Done []string `json:"done"`
}

// TickResult is the result of [MethodTick].
type TickResult struct {
	Outcome
	Writes []FileWrite `json:"writes,omitempty"`
	// Ticked holds the ids of the tasks that were open.
	Ticked []string `json:"ticked,omitempty"`
}

// RepoWalkParams selects a file or folder and all beneath it. A missing one gives
// no entries.
type RepoWalkParams struct {
	Path string `json:"path"`
	// Skip names folders that are listed but not entered.
	Skip []string `json:"skip,omitempty"`
}

// EntryList is a sorted walk, each folder before its contents.
type EntryList struct {
	Entries []Entry `json:"entries"`
}

// Entry is a name in a worktree.
type Entry struct {
	Path string `json:"path"`
	// Folder and Modified describe a symlink's target, if that can be reached.
	Folder bool `json:"folder,omitempty"`
	// Symlink marks one. A walk enters it only if it starts there.
	Symlink bool `json:"symlink,omitempty"`
	// Modified is in Unix milliseconds.
	Modified int64 `json:"modified,omitempty"`
	// Error says why a folder cannot be listed, or a symlink followed.
	Error string `json:"error,omitempty"`
}
