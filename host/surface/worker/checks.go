package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/factory/queue"
	"github.com/sluice/sluice/host/policy/check"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/telemetry"
	"github.com/sluice/sluice/store"
)

// errand is the checks of one change, on their way to a worker.
type errand struct {
	Job   check.Job
	Trace string
}

// report has either receipts, or why there are none.
type report struct {
	Receipts      []check.Receipt
	Failure, Hint string
}

// check fails only if another worker should be asked.
func (w *worker) check(e errand) (report, error) {
	ctx, span := telemetry.Start(telemetry.Under(w.working, e.Trace), telemetry.Checks, "", "task", e.Job.Task)
	defer span.End()
	var receipts []check.Receipt
	depot, err := w.policies.Depot(ctx)
	if err == nil {
		err = depot.Need(ctx, e.Job.Head)
	}
	if err == nil {
		receipts, err = check.NewRunner(w.repo, check.Options{Foreign: true, Log: w.Log}).Run(ctx, e.Job)
	}
	if err != nil {
		failure := host.Explain(err)
		return report{Failure: failure.Message, Hint: failure.Hint}, context.Cause(ctx)
	}
	span.Outcome = "ran"
	return report{Receipts: receipts}, nil
}

// Dispatcher has workers run the checks that a server must not. It is safe for concurrent use.
type Dispatcher struct {
	DB  *store.DB
	Log hclog.Logger

	mu     sync.Mutex
	client dbos.Client
}

var errWorkerGone = errors.New("the worker is gone")

// Run is [check.Runner.Run]. It runs nothing without a sandbox, since the commands and the code
// are a client's, and a worker has the database's credential.
func (d *Dispatcher) Run(ctx context.Context, job check.Job) ([]check.Receipt, error) {
	if len(job.Workspace.Sandbox) == 0 {
		return nil, fault.InvalidPolicy.New("a server runs checks only in a sandbox, and the policy has none").
			WithHint("Have an operator set sandbox.checks; docs/sandbox.md shows how.")
	}
	for range maxFailures {
		workers, err := store.Read(ctx, d.DB, (*store.Tx).Workers)
		if workers = slices.DeleteFunc(workers, func(w store.Worker) bool { return w.Slots == 0 }); err != nil || len(workers) == 0 {
			return nil, cmp.Or[error](err, fault.Unavailable.New("no worker is there to run the checks").WithHint("Have an operator start `sluice worker`, and try again."))
		}
		name := workers[mathrand.N(len(workers))].Name
		switch done, err := d.ask(ctx, name, errand{job, telemetry.Parent(ctx)}); {
		case errors.Is(err, errWorkerGone):
		case err != nil:
			return nil, err
		case done.Failure != "":
			return nil, fault.Failed.New("worker %s cannot run the checks: %s", name, done.Failure).WithHint("%s", done.Hint)
		default:
			return done.Receipts, nil
		}
	}
	return nil, fault.Unavailable.New("%d workers have died while running the checks", maxFailures).WithHint("See their logs.")
}

func (d *Dispatcher) ask(ctx context.Context, name string, e errand) (report, error) {
	client, err := d.connect(ctx)
	if err != nil {
		return report{}, err
	}
	handle, err := enqueue[report](client, name, checksWorkflow, rand.Text(), e)
	if err != nil {
		return report{}, err
	}
	defer dbos.DeleteWorkflows(client, []string{handle.GetWorkflowID()}) //nolint:errcheck // The leader sweeps what stays.
	for {
		workers, workersErr := store.Read(ctx, d.DB, (*store.Tx).Workers)
		switch status, err := handle.GetStatus(); {
		case err != nil || workersErr != nil:
			return report{}, cmp.Or(workersErr, err)
		case status.Status == dbos.WorkflowStatusSuccess:
			return handle.GetResult()
		case status.Status != dbos.WorkflowStatusEnqueued && status.Status != dbos.WorkflowStatusPending,
			!slices.ContainsFunc(workers, func(w store.Worker) bool { return w.Name == name }):
			return report{}, errWorkerGone
		}
		time.Sleep(2 * queueInterval)
	}
}

// connect waits for the first need, since only a worker makes DBOS's tables.
func (d *Dispatcher) connect(ctx context.Context) (dbos.Client, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.client != nil {
		return d.client, nil
	}
	ctx = context.WithoutCancel(ctx)
	pool, err := connect(ctx, d.DB)
	if err != nil {
		return nil, err
	}
	client, err := dbos.NewClient(ctx, dbos.ClientConfig{AppName: queue.AppName, SystemDBPool: pool, DatabaseSchema: d.DB.Schema(), Logger: queue.Logger(d.Log)})
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the workers' queues: %w", err)
	}
	d.client = client
	return client, nil
}

// Close releases its connections.
func (d *Dispatcher) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.client != nil {
		_ = dbos.Shutdown(d.client, queue.ShutdownTime) // nothing is under way
	}
}
