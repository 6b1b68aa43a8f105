package importer_test

import (
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/host/work/importer"
)

// terminal is a device that pretends to seek.
type terminal struct{ fs.File }

func (terminal) Seek(int64, int) (int64, error) { return 0, nil }

// read gives a text as a file, and as a pipe and a terminal, which cannot be read twice.
func read(t *testing.T, text string, then func([]work.Draft, error)) {
	t.Helper()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	device, err := fstest.MapFS{"tty": {Data: []byte(text), Mode: fs.ModeDevice | fs.ModeCharDevice}}.Open("tty")
	require.NoError(t, err)
	for _, file := range []io.Reader{strings.NewReader(text), io.MultiReader(strings.NewReader(text)), terminal{device}} {
		var none policy.InForce
		drafts, _, err := importer.Read(t.Context(), none, importer.Request{File: file, Name: "in", From: importer.OwnFormat})
		then(drafts, err)
	}
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestRead_RefusesTooManyTasksWithoutHoldingThem(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read(t, strings.Repeat(`{"title":"T"}`+"\n", 1_000_001), func(_ []work.Draft, err error) { assert.ErrorIs(t, err, fault.TooLarge) })
	runtime.ReadMemStats(&after)
	assert.Less(t, after.Mallocs-before.Mallocs, uint64(10_000))
}

func TestRead_LosesNothingToTheFirstPass(t *testing.T) {
	for _, comments := range []int{0, 5000} {
		text := "\ufeff" + `{"task_id":"a"}` + "\n" + strings.Repeat("#"+strings.Repeat(" ", 1000)+"\n", comments) + `{"task_id":"b"}`
		read(t, text, func(drafts []work.Draft, err error) {
			require.NoError(t, err)
			require.Len(t, drafts, 2)
			assert.Equal(t, "ab", drafts[0].ID+drafts[1].ID)
		})
	}
}
