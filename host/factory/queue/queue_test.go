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
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/store"
)

// perform opens a run's queue, and submits the live attempts again and again, as a driver does,
// until one is performed. It returns that one's id.
func perform(t *testing.T, dir string, outcome error, live ...store.Attempt) string {
	t.Helper()
	performed := make(chan string, 16)
	q, err := OpenLocal(t.Context(), dir, hclog.NewNullLogger(), func(id string) error { performed <- id; return outcome })
	require.NoError(t, err)
	defer q.Close()
	for ticks := time.Tick(localInterval); len(performed) == 0; <-ticks {
		require.NoError(t, q.Submit(live))
	}
	require.NoError(t, q.Submit(live))
	handle, err := dbos.RetrieveWorkflow[string](q.dbos, <-performed)
	require.NoError(t, err)
	_, _ = handle.GetResult(dbos.WithHandlePollingInterval(localInterval)) // only to wait until it is stored
	assert.Empty(t, performed, "it was performed twice")
	return handle.GetWorkflowID()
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
	assert.Equal(t, "r.1", perform(t, dir, nil, store.Attempt{ID: "r.1"}))
	var id, name, queue, version string
	require.NoError(t, openFile(t, dir).QueryRowContext(t.Context(),
		`SELECT workflow_uuid, name, queue_name, application_version FROM workflow_status`).Scan(&id, &name, &queue, &version))
	assert.Equal(t, []string{"r.1", "attempt", "attempts", "attempt-2"}, []string{id, name, queue, version})
}

func TestLocal_RecoversWhatAReleaseHadBegun(t *testing.T) {
	dir := t.TempDir()
	perform(t, dir, nil, store.Attempt{ID: "earlier"})
	_, err := openFile(t, dir).ExecContext(t.Context(), `
		INSERT INTO workflow_status (workflow_uuid, status, name, queue_name, application_version, executor_id, serialization, created_at, updated_at)
		VALUES ('r.1', 'PENDING', 'attempt', 'attempts', 'attempt-2', 'local', 'DBOS_JSON', 1, 1);
		INSERT INTO workflow_input VALUES ('r.1', $1, 1)`, base64.StdEncoding.EncodeToString([]byte(`"r.1"`)))
	require.NoError(t, err)
	assert.Equal(t, "r.1", perform(t, dir, nil))
}

// A driver that ends between a step and its workflow's status leaves the workflow pending, and
// DBOS then recovers it from the step's stored error without performing it.
func TestLocal_RepeatsAWorkflowThatEndedBeforeItsAttempt(t *testing.T) {
	for _, status := range []string{"ERROR", "PENDING"} {
		dir := t.TempDir()
		perform(t, dir, errors.New("the disk is full"), store.Attempt{ID: "r.1"})
		_, err := openFile(t, dir).ExecContext(t.Context(), `UPDATE workflow_status SET status = $1`, status)
		require.NoError(t, err)
		assert.Equal(t, "r.1", perform(t, dir, nil, store.Attempt{ID: "r.1"}))
	}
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
