package store

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// addStandingWork gives a row to each table of jobs, knowledge and chat.
func addStandingWork(tx *Tx) error {
	_, inputErr := tx.AddRawInput(RawInput{ID: "input", Text: "Said 连接池"})
	_, actErr := tx.AddChatAct(ChatAct{ID: "act", Detail: "{}"})
	_, reviewErr := tx.AddPullReview(PullReview{Key: "review", Text: "Log it"})
	return errors.Join(inputErr, actErr, reviewErr,
		tx.SaveJob(Job{Name: "learn"}), tx.SaveJobState("learn", []byte(`{"n":1}`)), tx.SaveJobCall("learn", JobCall{Number: 1}), tx.AddJobEvent("learn", JobEvent{Depth: 1}),
		tx.AddRun(&Run{ID: "run", Board: "b", Status: RunRunning}), tx.SaveExtraction(Extraction{Run: "run", Inputs: []string{"input"}}),
		tx.AddNote(&Note{Kind: "bug", Text: "Uploads hang"}, nil), tx.AddCitation(1, Citation{Input: "input", Quote: "Said"}),
		tx.SetTranscriptMark("session", TranscriptMark{Place: 1 << 40, Away: true}), tx.SaveDraft(&RuleDraft{State: DraftOffered}),
		tx.AddVectors(Embedded{Model: "m", Dimensions: 3}, []Vector{{0, 0xff, 0x80}}), tx.WriteChatPost(ChatPost{Key: "post", Revision: 1, Live: true}))
}

func TestSnapshotAndReplace_KeepStandingWork(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	rowsOf := func(db *DB) map[string][3]any {
		rows := map[string][3]any{}
		require.NoError(t, db.View(ctx, func(tx *Tx) error {
			for name, columns := range map[string]string{
				"jobs": "name, detail, state", "job_calls": "job, number, detail", "job_events": "job, event_id, depth",
				"raw_inputs": "id, state, text", "extractions": "run_id, inputs, proposed", "citations": "note_id, input_id, quote",
				"transcript_marks": "name, place, away", "rule_drafts": "number, state, detail", "pull_reviews": "seq, key, detail",
				"note_vectors": "note_id, vector, 0", "note_signs": "block, signs, 0", "chat_posts": "key, revision, live", "chat_acts": "seq, id, detail",
			} {
				found, err := collect(each(tx, func(row *[3]any) []any { return []any{&row[0], &row[1], &row[2]} }, `SELECT `+columns+` FROM `+name))
				require.NoError(t, err)
				require.Len(t, found, 1, name)
				rows[name] = found[0]
			}
			return nil
		}))
		return rows
	}
	db, file := newStore(t), filepath.Join(t.TempDir(), "copy.db")
	require.NoError(t, db.Update(ctx, addStandingWork))
	want := rowsOf(db)
	require.NoError(t, db.Snapshot(ctx, file))

	// A restore also takes away later inputs, which nothing else can delete.
	_, err := Write(ctx, db, func(tx *Tx) (bool, error) { return tx.AddRawInput(RawInput{ID: "later"}) })
	require.NoError(t, err)
	for _, to := range []*DB{db, newStore(t)} {
		require.NoError(t, to.Replace(ctx, file, func() error { return nil }))
		assert.Equal(t, want, rowsOf(to))
		assert.Error(t, to.Update(ctx, func(tx *Tx) error { return tx.exec(`UPDATE raw_inputs SET text = 'Other'`) }))
	}
}
