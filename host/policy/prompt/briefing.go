package prompt

// Briefing is all that a template can say. Teams' templates name its fields, which the comment at
// the top of [Default] describes, so none may be renamed or removed.
type Briefing struct {
	Run  Run
	Task Task

	Notes            []Note
	HandOvers        []HandOver
	Earlier, Answers []Data
	Messages         []Data

	// For an implementer.
	Conflicts, Findings Data
	Regenerate          []Data

	// For a reviewer, and for the judge.
	Base, Head    string
	Impact, Gates Data

	// For a reviewer.
	Acceptable, ForPeople Data

	// For the judge.
	Tasks, Dropped, Checks Data

	// For a planner.
	Deviation, JudgmentLabel string
	Reason, Board            Data

	// For an adviser, who also has Head.
	Labels, RefineLabels, OtherLabels []string

	// For a turn that draws facts, which also has Head and Notes.
	Inputs   []Input
	Entities Data
}

// Run is the run that a turn belongs to.
type Run struct {
	// Job names the job that it works for, if any.
	Job                    string
	Goal, Change           Data
	Cost, Budget, Deadline string
	Turns, MaxTurns        int
	Revision               int64
}

// Task is zero for a run's first plan, and for its judge.
type Task struct {
	ID                                          string
	Title, Objective, Acceptance, Files, Verify Data
}

// Note is one that may bear on the task. Its text ends with its anchors.
type Note struct {
	ID                             int64
	Kind, Confidence, Verification string
	PossiblyStale                  bool
	Text                           Data
}

// HandOver is the last words of an earlier session on the task.
type HandOver struct {
	Abandoned bool
	Summary   Data
}

// Input is a record of finished work.
type Input struct {
	ID, Source, Task string
	Text             Data
}
