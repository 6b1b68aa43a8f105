package queue

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // DBOS's embedded database
	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/store"
)

const localInterval = 20 * time.Millisecond

// Local runs each attempt of one run as a workflow, whose only input is the attempt's id.
type Local struct {
	*engine
	attempts dbos.Queue
	workflow dbos.Workflow[string, string]
	// begun holds the attempts that this process has begun to perform.
	begun sync.Map
}

// OpenLocal keeps a queue in a run's folder, and starts to perform what is in it.
func OpenLocal(ctx context.Context, dir string, log hclog.Logger, perform func(attempt string) error) (*Local, error) {
	// The ledger can refill the queue, so the queue need not wait for the disk.
	const options = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(ON)"
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(filepath.Join(dir, "queue.db")), RawQuery: options}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // writers that met in SQLite would sleep, and not queue
	q := &Local{}
	if q.engine, err = open(ctx, dbos.Config{ApplicationVersion: localVersion, SQLiteSystemDB: db}, log); err != nil {
		return nil, errors.Join(fmt.Errorf("open the queue of attempts: %w", err), db.Close())
	}
	q.workflow = register(q.engine, attemptWorkflow, func(id string) (string, error) {
		q.begun.Store(id, true)
		return id, perform(id)
	})
	if q.attempts, err = q.launch(localQueue, localInterval); err != nil {
		return nil, fmt.Errorf("start the queue of attempts: %w", err)
	}
	return q, nil
}

// Submit makes sure that each of the ledger's live attempts has a workflow, and must be called
// until they have ended.
func (q *Local) Submit(live []store.Attempt) error {
	for _, a := range live {
		if err := q.submit(a.ID); err != nil {
			return fmt.Errorf("queue attempt %s: %w", a.ID, err)
		}
	}
	return nil
}

// submit replaces a workflow that ends without beginning its attempt here, as one does whose step
// an earlier process has recorded. DBOS would never begin that id again.
func (q *Local) submit(id string) error {
	begun := func() bool { _, ok := q.begun.Load(id); return ok }
	if begun() {
		return nil
	}
	handle, err := dbos.RunWorkflow(q.dbos, q.workflow, id, dbos.WithWorkflowID(id), dbos.WithQueue(q.attempts))
	if err != nil {
		return err
	}
	if status, err := handle.GetStatus(); err != nil || underWay(status) || begun() {
		return err
	}
	if err := dbos.DeleteWorkflows(q.dbos, []string{id}); err != nil {
		return err
	}
	return q.submit(id)
}
