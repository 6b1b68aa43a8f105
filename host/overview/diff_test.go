package overview

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/sdk/abi"
)

func TestFile_PutsEachRemarkOnItsLine(t *testing.T) {
	at := func(line int) Remark { return Remark{Finding: abi.Finding{Line: line}} }
	f := File{Remarks: []Remark{at(0), at(5), at(21), at(22), at(99)}}

	f.read("@@ -3,2 +4,2 @@ func a(x -1, y +2)\n kept\r\n--- gone\n+++ new\n\\ No newline at end of file\n@@ -20,0 +21,2 @@\n+a\n+b\n", 7)

	assert.Equal(t, []Line{
		{Kind: Hunk, Text: "@@ -3,2 +4,2 @@ func a(x -1, y +2)"},
		{Kind: Kept, Old: 3, New: 4, Text: "kept"},
		{Kind: Deleted, Old: 4, Text: "-- gone"},
		{Kind: Added, New: 5, Text: "++ new", Remarks: []Remark{at(5)}},
		{Kind: Hunk, Text: `\ No newline at end of file`},
		{Kind: Hunk, Text: "@@ -20,0 +21,2 @@"},
		{Kind: Added, New: 21, Text: "a", Remarks: []Remark{at(21)}},
	}, f.Lines)
	assert.Equal(t, 1, f.Omitted)
	assert.Equal(t, []Remark{at(0), at(22), at(99)}, f.Remarks)
}

func TestFile_CutsALongLineBetweenRunes(t *testing.T) {
	var f File
	f.read("+a"+strings.Repeat("é", maxLineRunes)+"\n", 1)
	assert.Equal(t, "a"+strings.Repeat("é", maxLineRunes-1)+"… (2 more bytes)", f.Lines[0].Text)
}

func TestFile_TellsWhatItsLinesDoNot(t *testing.T) {
	for want, file := range map[string]abi.File{
		"added":                 {Status: "added", Mode: "100644"},
		"added, binary":         {Status: "added", Mode: "100644", Binary: true},
		"modified, mode 100755": {Status: "modified", OldMode: "100644", Mode: "100755"},
		"modified":              {Status: "modified", OldMode: "100755", Mode: "100755"},
	} {
		assert.Equal(t, want, File{File: file}.Fate())
	}
}
