package abi

// FileVersion is one content of one file: a side of a changed [File], or an entry
// of a [Revision].
type FileVersion struct {
	Path string `json:"path"`
	// ID is the git object id.
	ID string `json:"id"`
}

// Revision is what one commit of a change's history did to files. A commit that
// touches many has several revisions in a row.
type Revision struct {
	Commit Commit `json:"commit"`
	// Added are the versions that none of the commit's parents has at that path.
	Added []FileVersion `json:"added,omitempty"`
	// Replaced are the versions that it edits or removes, but only those that
	// came from before the history.
	Replaced []FileVersion `json:"replaced,omitempty"`
}

// HistoryParams selects a page of a [History].
type HistoryParams struct {
	// From is the [History.Next] of the reply before.
	From int `json:"from,omitempty"`
}

// History lists the commits that would be pushed with a change, parents first. It is
// empty if only the change's result travels. Files outside a narrowed grant are left out.
type History struct {
	Revisions []Revision `json:"revisions"`
	// Next, unless zero, is the From of the next page.
	Next int `json:"next,omitempty"`
}

// Form is a way to read a [FileVersion]. Package text defines both.
type Form string

// The forms.
const (
	// AsText is the file as a patch would show it, with UTF-16 decoded.
	AsText Form = "text"
	// AsStrings is the file's line breaks and its longer runs of ASCII. For a Git LFS
	// pointer it begins with those of the object, if the clone has that.
	AsStrings Form = "strings"
)

// ScanParams selects versions to read. The reply has a [Content] for each in turn,
// and splits a long one as for [ChangeReadParams.Split].
type ScanParams struct {
	Versions []FileVersion `json:"versions"`
	Form     Form          `json:"form"`
	// From is the [Batch.Next] of the reply before.
	From int `json:"from,omitempty"`
	// Offset is how many bytes of the first content to pass over.
	Offset int64 `json:"offset,omitempty"`
}
