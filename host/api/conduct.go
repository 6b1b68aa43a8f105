package api

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sluice/sluice/host/automation/conductor"
	"github.com/sluice/sluice/host/automation/delivery"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/review/backtest"
)

// Watcher returns a server's part of the standing loop, which has not started. It only keeps the pull requests judged.
func (l Local) Watcher() *conductor.Conductor { return conductor.New(l.watching()) }

func (l Local) watching() conductor.Options {
	return conductor.Options{
		DB: l.host.DB, Log: l.env.Log, Chat: l.Chat(os.Getenv),
		Open: func(ctx context.Context) (*pull.Service, error) {
			p := &Pulls{Service: &pull.Service{}, client: l.Client, standing: true}
			return p.Service, p.connect(ctx, l.env)
		},
		Settle: func(ctx context.Context, pulls *pull.Service, open []int) error {
			landed, err := delivery.New(l.host.Queue(), pulls).Settle(ctx, open)
			for _, landing := range landed {
				l.env.Log.Info("recorded a merge", "pull", fmt.Sprint("#", landing.Number), "commit", landing.Commit)
			}
			return err
		},
	}
}

// OpenConductor opens the store for a process that only conducts, and fails if that could not open what
// the policy names. An interval of zero is the default.
func (e Env) OpenConductor(ctx context.Context, interval time.Duration) (Local, *conductor.Conductor, error) {
	if err := e.Caller.RequireOperator("conduct"); err != nil {
		return Local{}, nil, err
	}
	l, err := e.OpenLocal(ctx)
	if err != nil {
		return Local{}, nil, err
	}
	options := l.watching()
	options.Interval, options.Intake, options.Jobs = interval, l.Intake, l.jobs
	if options.Factory, err = l.host.Factory(func(task, phrase string) { l.env.Log.Info(phrase, "task", task) }); err != nil {
		return Local{}, nil, errors.Join(err, l.Close())
	}
	c := conductor.New(options)
	if err := c.Ready(ctx); err != nil {
		return Local{}, nil, errors.Join(err, l.Close())
	}
	return l, c, nil
}

// ConductOnce does all that the standing loop has to do now, and waits for the runs that this starts.
func (e Env) ConductOnce(ctx context.Context) (*conductor.Report, error) {
	l, c, err := e.OpenConductor(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	return c.Once(ctx)
}

func (e Env) backtestPulls(ctx context.Context, request backtest.Request) (*backtest.Result, error) {
	pulls, err := e.OpenPulls(ctx)
	if err != nil {
		return nil, err
	}
	defer pulls.Close()
	return request.OnPulls(ctx, pulls.Repo, pulls.Loader, pulls.Service)
}
