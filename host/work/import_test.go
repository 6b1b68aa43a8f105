package work_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
)

func (f *fixture) importText(text string) error {
	drafts, err := work.ReadJSONL("tasks.jsonl", strings.NewReader(text))
	if err != nil {
		return err
	}
	return errOf(f.Import(f.t.Context(), drafts, ""))
}

const sample = `{"task_id":"ui","title":"Café <b> // ok","dependencies":["api"],"allowed_files":["web/**"],"board_id":"web"}
{"task_id":"api","title":"Orders","status":"done","priority":3,"labels":["db"],"verify":"make","objective":"a\nb"}
{"task_id":"ops","title":"Deploy","status":"blocked","note":"No keys","dependencies":["ui"]}
`

func TestMessyFileReadsAsACleanOne(t *testing.T) {
	read := func(text string) []work.Draft {
		drafts, err := work.ReadJSONL("", strings.NewReader(text))
		require.NoError(t, err, text)
		for i := range drafts {
			drafts[i].Place = ""
		}
		return drafts
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	want := read(sample)
	require.Len(t, want, 3)
	for _, messy := range []string{
		"\ufeff" + sample, utf16, strings.TrimSpace(sample), "# Plan\n// Plan\n" + sample,
		strings.ReplaceAll(sample, "\n", "\r\n"), strings.ReplaceAll(sample, "\n", " \n\n\t"),
		strings.ReplaceAll(sample, "}\n", ",}, // next\n"),
		strings.NewReplacer("task_id", "Task_ID", "done", "DONE").Replace(sample),
	} {
		assert.Equal(t, want, read(messy))
	}
}

func TestBadImportNamesItsPlaceAndAddsNothing(t *testing.T) {
	f := setup(t)
	f.create(spec("old"))
	for _, test := range []struct {
		line    string
		code    fault.Code
		message string
	}{
		{`{"task_id":"b","title":"T","dependencies":["c"]}` + "\n" + `{"task_id":"c","title":"T","dependencies":["b"]}`, fault.Cycle, "b → c → b"},
		{`{"task_id":"b","title":"T","dependencies":["b"]}`, fault.Cycle, "b → b"},
		{`{"task_id":"b","title":"T","dependencies":["none"]}`, fault.NotFound, "b depends on none"},
		{`{"task_id":"a","title":"T"}`, fault.Invalid, "also at tasks.jsonl:1"},
		{`{"task_id":"old","title":"T"}`, fault.Exists, "old already exists"},
		{`{"task_id":"b"}`, fault.Invalid, "the title is empty"},
		{`{"task_id":"b","title":"T","depends":["a"]}`, fault.Invalid, `unknown field "depends"`},
		{`{"task_id":"b","title":"T","dependencies":"a"}`, fault.Invalid, "dependencies cannot be a JSON string"},
		{`{"task_id":"b","title":"T","status":"closed"}`, fault.Invalid, `"closed" is not a status`},
		{`{"task_id":"b","title":"T","allowed_files":["../x"]}`, fault.Invalid, "outside the repository"},
		{`{"task_id":"b",`, fault.Invalid, "not a whole JSON object"},
		{"{\"task_id\":\"b\",\"title\":\"Caf\xe9\"}", fault.Invalid, "not UTF-8"},
		{strings.Repeat("x", 5<<20), fault.TooLarge, "more than 4194304 bytes"},
	} {
		err := f.importText(`{"task_id":"a","title":"T","board_id":"new"}` + "\n\n" + test.line)
		require.ErrorIs(t, err, test.code)
		require.ErrorContains(t, err, "tasks.jsonl:3: ")
		require.ErrorContains(t, err, test.message)
		require.Len(t, f.list(), 1)
		require.ErrorIs(t, errOf(f.Board(t.Context(), "new")), fault.NotFound)
	}
}

func TestExportRoundTrips(t *testing.T) {
	from := setup(t)
	require.NoError(t, from.importText(sample))
	want := from.list()
	assert.Equal(t, []work.Status{work.Ready, work.Done, work.Blocked}, []work.Status{want[0].Status, want[1].Status, want[2].Status})
	from.claim("ui") // the claim stays behind

	for _, printed := range []func(work.Task) any{func(task work.Task) any { return work.DraftOf(task) }, func(task work.Task) any { return task }} {
		var text strings.Builder
		for _, task := range from.list() {
			require.NoError(t, json.NewEncoder(&text).Encode(printed(task)))
		}
		to := setup(t)
		require.NoError(t, to.importText(text.String()))
		assert.Equal(t, want, to.list())
	}
}
