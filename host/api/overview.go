package api

import (
	"context"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/sys/telemetry"
	"github.com/sluice/sluice/host/work"
)

// Overview is what the console and the terminal UI show. It only reads.
type Overview interface {
	Inbox(ctx context.Context) (overview.Inbox, error)
	Home(ctx context.Context) (overview.Home, error)
	Runs(ctx context.Context, before string, limit int) ([]overview.Flight, error)
	Waiting(ctx context.Context) (int, error)
	Board(ctx context.Context, filter work.Filter) (overview.Board, error)
	Graph(ctx context.Context, query overview.GraphQuery) (overview.Graph, error)
	Task(ctx context.Context, id string) (overview.Task, error)
	Diff(ctx context.Context, task overview.Task, scope overview.Scope) (overview.Diff, error)
	Run(ctx context.Context, id, attempt string, lines int) (overview.Run, error)
	Leases(ctx context.Context, filter overview.LeaseFilter) ([]overview.Lease, error)
	Knowledge(ctx context.Context) (*extract.Progress, error)
	Policy(ctx context.Context) (overview.Policy, error)
	Events(ctx context.Context, after int64, limit int) ([]work.Event, error)
	LastEventID(ctx context.Context) (int64, error)
	Gauges(ctx context.Context) []telemetry.Gauge
}

// Overview returns the views of the store.
func (l Local) Overview() Overview { return l.host.Overview }
