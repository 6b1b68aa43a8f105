package abi

// ImpactParams bound the answer to [HostImpact].
type ImpactParams struct {
	// Depth is how many steps to follow, or zero for all.
	Depth int `json:"depth,omitempty"`
	// Limit is how many dependents to find: by default 1,000, and at most 10,000.
	Limit int `json:"limit,omitempty"`
}

// IndexState says whether the symbol graph reflects the content that was asked about.
type IndexState string

// The states of an [Index].
const (
	IndexFresh   IndexState = "fresh"
	IndexStale   IndexState = "stale"
	IndexMissing IndexState = "missing"
)

// Index says what an answer was read from.
type Index struct {
	State IndexState `json:"state"`
	// Commit is what was checked out when it was made. Uncommitted files count too:
	// Content is a digest of all that it reflects.
	Commit  string `json:"commit,omitempty"`
	Content string `json:"content,omitempty"`
	// StaleFiles are the first of those that differ.
	StaleFiles []string `json:"stale_files,omitempty"`
}

// Impact is what depends on some changed symbols.
type Impact struct {
	// Symbols are the changed ones and then their dependents, by depth.
	Symbols []Symbol `json:"symbols"`
	Tests   []Test   `json:"tests"`
	// Dependents counts the symbols that are neither changed nor in files of tests.
	Dependents int `json:"dependents"`
	// Truncated is true if the limit ended the search.
	Truncated bool `json:"truncated,omitempty"`
	// Unindexed are the changed files in which the index has no symbol.
	Unindexed []string `json:"unindexed"`
	Index     Index    `json:"index"`
}

// Symbol is a definition that a change reaches.
type Symbol struct {
	Name string `json:"name"`
	Path string `json:"path"`
	Line int    `json:"line"`
	// Depth is zero for one that is changed.
	Depth int `json:"depth"`
	// Kind is function, method, type, value, package, file or test.
	Kind string `json:"kind"`
	// Parent is the position in [Impact.Symbols] of the one that it depends on, or -1.
	Parent int `json:"parent"`
	// Via says how: call, reference, import or interface.
	Via string `json:"via,omitempty"`
}

// Test is one that may execute a changed symbol.
type Test struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// Note is what someone has observed about the repository. Its text is data that an
// agent may have written.
type Note struct {
	ID int64 `json:"note_id"`
	// Kind is bug, decision or discovery.
	Kind       string `json:"kind"`
	Text       string `json:"text"`
	Confidence string `json:"confidence"`
	// Verification is unverified, verified or disputed.
	Verification  string `json:"verification"`
	PossiblyStale bool   `json:"possibly_stale,omitempty"`
	Author        string `json:"author"`
	// Anchors are paths, "path:symbol" or "task:id".
	Anchors []string `json:"anchors"`
}

// NoteList is the answer to [HostNotes]: current notes that are anchored to the
// change's files or its task, newest first.
type NoteList struct {
	Notes []Note `json:"notes"`
}

// OrMissing returns the impact with its lists not nil and, if it names no state of
// its index, with that missing.
func (i Impact) OrMissing() Impact {
	i.Symbols, i.Tests, i.Unindexed = append([]Symbol{}, i.Symbols...), append([]Test{}, i.Tests...), append([]string{}, i.Unindexed...)
	if i.Index.State == "" {
		i.Index.State = IndexMissing
	}
	return i
}
