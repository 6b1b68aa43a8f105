package store

// Handover is a job's run on its way to the target.
type Handover struct {
	// Title is the pull request's, and Hold has patterns of the files that only a person may merge.
	Title string   `json:"title,omitempty"`
	Hold  []string `json:"hold,omitempty"`
	// Only, unless it is empty, has patterns of all the files that Sluice may merge.
	Only []string `json:"only,omitempty"`
	// Pull and PullURL are set once it has a pull request.
	Pull    int    `json:"pull,omitempty"`
	PullURL string `json:"pull_url,omitempty"`
	// Note says what it waits for, as in "it is a draft".
	Note     string   `json:"note,omitempty"`
	Delivery Delivery `json:"delivery,omitzero"`
}

// Delivery is what is known of the work of an issue or a job, from when its run has succeeded.
type Delivery struct {
	// Branch has the work, on the forge if there is one. It is set once the issue has been delivered.
	Branch string `json:"branch,omitempty"`
	// Ended is when the run had succeeded, as Branch last took its work.
	Ended Time `json:"ended,omitempty"`
	// Heads are those that its pull request has been seen to have, oldest first.
	Heads []Head `json:"heads,omitempty"`
	// NeedsPerson is true while only a person can move it on.
	NeedsPerson bool `json:"needs_person,omitempty"`
	// Merged is the commit that has brought it to the target.
	Merged string `json:"merged,omitempty"`

	// Rounds counts its corrections, and Heeded names all that they were for.
	Rounds int      `json:"rounds,omitempty"`
	Heeded []string `json:"heeded,omitempty"`
	// Answer is the last decision that has allowed one more.
	Answer int64 `json:"answer,omitempty"`

	// It needs no other look while what is known of it has the mark Seen, until the time Again.
	Seen  string `json:"seen,omitempty"`
	Again Time   `json:"again,omitempty"`
	// Unwanted is true while the issue is closed, or lacks its label.
	Unwanted bool `json:"unwanted,omitempty"`
}

// Head is a commit, and when a pull request was first seen to be at it.
type Head struct {
	Commit string `json:"commit"`
	At     Time   `json:"at"`
}
