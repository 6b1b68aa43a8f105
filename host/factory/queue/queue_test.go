package queue

import (
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/store"
)

// performAll opens a run's queue, submits some attempts, and returns the first n that are performed.
func performAll(t *testing.T, dir string, n int, outcome error, live ...store.Attempt) (ids []string) {
	t.Helper()
	performed := make(chan string, 16)
	q, err := OpenLocal(t.Context(), dir, hclog.NewNullLogger(), func(id string) error { performed <- id; return outcome })
	require.NoError(t, err)
	defer q.Close()
	require.NoError(t, q.Submit(live))
	for range n {
		ids = append(ids, <-performed)
	}
	return ids
}

func openFile(t *testing.T, dir string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(dir, "queue.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

// The literals in these tests are what releases have stored. A run that one left unfinished
// resumes only while they hold.
func TestLocal_StoredNames(t *testing.T) {
	dir := t.TempDir()
	assert.Equal(t, []string{"r.1"}, performAll(t, dir, 1, nil, store.Attempt{ID: "r.1"}, store.Attempt{ID: "r.1"}))
	var id, name, queue, version string
	require.NoError(t, openFile(t, dir).QueryRowContext(t.Context(),
		`SELECT workflow_uuid, name, queue_name, application_version FROM workflow_status`).Scan(&id, &name, &queue, &version))
	assert.Equal(t, []string{"r.1", "attempt", "attempts", "attempt-2"}, []string{id, name, queue, version})
}

func TestLocal_RecoversWhatAReleaseHadBegun(t *testing.T) {
	dir := t.TempDir()
	performAll(t, dir, 0, nil)
	_, err := openFile(t, dir).ExecContext(t.Context(), `
		INSERT INTO workflow_status (workflow_uuid, status, name, queue_name, application_version, executor_id, inputs, serialization, created_at, updated_at)
		VALUES ('r.1', 'PENDING', 'attempt', 'attempts', 'attempt-2', 'local', $1, 'DBOS_JSON', 1, 1)`, base64.StdEncoding.EncodeToString([]byte(`"r.1"`)))
	require.NoError(t, err)
	assert.Equal(t, []string{"r.1"}, performAll(t, dir, 1, nil))
}

func TestLocal_RepeatsAWorkflowThatEndedBeforeItsAttempt(t *testing.T) {
	dir := t.TempDir()
	performAll(t, dir, 1, errors.New("the disk is full"), store.Attempt{ID: "r.1"})
	assert.Equal(t, []string{"r.1"}, performAll(t, dir, 1, nil, store.Attempt{ID: "r.1"}))
}

func TestInbox_StoredNames(t *testing.T) {
	assert.Equal(t, []string{"sluice", "worker-1", "worker:", "attempt", "checks"}, []string{appName, inboxVersion, inboxPrefix, attemptWorkflow, checksWorkflow})
	keys := func(value any) []string {
		var fields map[string]json.RawMessage
		text, err := json.Marshal(value)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &fields))
		return slices.Sorted(maps.Keys(fields))
	}
	assert.Equal(t, []string{"Job", "Trace"}, keys(CheckRequest{}))
	assert.Equal(t, []string{"Failure", "Hint", "Receipts"}, keys(CheckReport{}))
}
