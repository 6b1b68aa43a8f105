package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/policy/check"
	"github.com/sluice/sluice/store"
)

// CheckRequest is the checks of one change, on their way to a worker. It is stored as JSON.
type CheckRequest struct {
	Job   check.Job
	Trace string
}

// CheckReport has either receipts, or why there are none. It is stored as JSON.
type CheckReport struct {
	Receipts      []check.Receipt
	Failure, Hint string
}

// ErrWorkerGone means that a worker will not report, and another should be asked.
var ErrWorkerGone = errors.New("the worker is gone")

// Client reaches the inboxes from a process that is no worker. It is safe for concurrent use.
type Client struct {
	DB  *store.DB
	Log hclog.Logger

	mu     sync.Mutex
	client dbos.Client
}

// Check has a worker run checks, and waits for its report or for [ErrWorkerGone].
func (c *Client) Check(ctx context.Context, worker string, request CheckRequest) (CheckReport, error) {
	client, err := c.connect(ctx)
	if err != nil {
		return CheckReport{}, err
	}
	handle, err := enqueue[CheckReport](client, worker, checksWorkflow, rand.Text(), request)
	if err != nil {
		return CheckReport{}, err
	}
	defer dbos.DeleteWorkflows(client, []string{handle.GetWorkflowID()}) //nolint:errcheck // The leader sweeps what stays.
	for {
		workers, workersErr := store.Read(ctx, c.DB, (*store.Tx).Workers)
		switch status, err := handle.GetStatus(); {
		case err != nil || workersErr != nil:
			return CheckReport{}, cmp.Or(workersErr, err)
		case status.Status == dbos.WorkflowStatusSuccess:
			return handle.GetResult()
		case !underWay(status), !slices.ContainsFunc(workers, func(w store.Worker) bool { return w.Name == worker }):
			return CheckReport{}, ErrWorkerGone
		}
		time.Sleep(2 * inboxInterval)
	}
}

// connect waits for the first need, since only a worker makes DBOS's tables.
func (c *Client) connect(ctx context.Context) (dbos.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		return c.client, nil
	}
	ctx = context.WithoutCancel(ctx)
	pool, err := connect(ctx, c.DB)
	if err != nil {
		return nil, err
	}
	client, err := dbos.NewClient(ctx, dbos.ClientConfig{AppName: appName, SystemDBPool: pool, DatabaseSchema: c.DB.Schema(), Logger: logger(c.Log)})
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the workers' queues: %w", err)
	}
	c.client = client
	return client, nil
}

// Close releases its connections.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		_ = dbos.Shutdown(c.client, shutdownTime) // nothing is under way
	}
}
