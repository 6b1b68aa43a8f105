package overview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/telemetry"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Health says what holds work up. A failure is a run that cannot go on; a warning needs a look.
func (s *Service) Health(ctx context.Context) (findings []doctor.Finding, _ error) {
	if err := s.DB.Ping(ctx); err != nil {
		return nil, err
	}
	inbox, err := s.Inbox(ctx)
	if err == nil && s.DB.Shared() {
		findings, err = store.Read(ctx, s.DB, func(tx *store.Tx) ([]doctor.Finding, error) { return checkCrew(tx, inbox.Runs) })
	}
	if err != nil {
		return nil, err
	}
	for _, r := range inbox.Runs {
		if r.Status == run.Running && !r.Attended && !r.Pooled {
			findings = append(findings, doctor.Warned("runs", "no process is driving run "+r.ID, "Run `sluice run resume "+r.ID+"`."))
		}
	}
	for _, d := range inbox.Decisions {
		findings = append(findings, doctor.Warned("decisions", fmt.Sprintf("decision %d expires at %s", d.ID, d.ExpiresAt), "Answer it with `sluice decide`."))
	}
	jobs, err := s.JobHealth(ctx)
	return append(findings, jobs...), err
}

// checkCrew fails only if a run is held up.
func checkCrew(tx *store.Tx, runs []Flight) ([]doctor.Finding, error) {
	crew, err := run.CrewOf(tx)
	if err != nil {
		return nil, err
	}
	led, err := tx.Locked(run.LeaderLock)
	runs = slices.DeleteFunc(slices.Clone(runs), func(r Flight) bool { return !r.Pooled || r.Status != run.Running })
	const start = "Start one with `sluice worker`."
	leader := doctor.Passed("leader", "one of %s leads", english.Plural(len(crew.Workers), "worker", ""))
	if !led && len(runs) > 0 {
		leader = doctor.Failed("leader", fault.Unavailable.New("no worker leads, and run %s waits", runs[0].ID), start)
	} else if !led {
		leader = doctor.Warned("leader", "no worker leads", start)
	}
	queues := doctor.Passed("queues", "none is stalled")
	for _, a := range crew.Live {
		if a.State == store.AttemptQueued && tx.Now() > a.CreatedAt.Add(stalledAfter) {
			queues = doctor.Failed("queues", fault.Unavailable.New("attempt %s has waited for worker %s since %s", a.ID, a.Worker, a.CreatedAt), "See that worker's log, or restart it.")
		}
	}
	for _, r := range runs {
		if strings.HasPrefix(r.Note, run.Unstaffed) {
			queues = doctor.Failed("queues", fault.Unavailable.New("run %s waits, since %s", r.ID, r.Note), "Install that agent on a worker, and restart it.")
		}
	}
	return []doctor.Finding{leader, queues}, err
}

// Gauges returns what a monitor should know of the store. If that cannot be read, only the first.
func (s *Service) Gauges(ctx context.Context) []telemetry.Gauge {
	up := telemetry.Gauge{Name: "store_up", Help: "Whether the store answers."}
	gauges, err := store.Read(ctx, s.DB, func(tx *store.Tx) ([]telemetry.Gauge, error) {
		boards, err := work.Boards(tx)
		if err != nil {
			return nil, err
		}
		open, err := tx.OpenQuestions()
		if err != nil {
			return nil, err
		}
		crew, err := run.CrewOf(tx)
		gauges := []telemetry.Gauge{
			{Name: "open_decisions", Help: "Questions that wait for a person.", Value: len(open)},
			{Name: "workers", Help: "Workers that are alive.", Value: len(crew.Workers)},
			{Name: "free_slots", Help: "Turns that the workers could take.", Value: crew.Room()},
			{Name: "live_attempts", Help: "Attempts that the workers have been given.", Value: len(crew.Live)},
		}
		for _, status := range work.Statuses() {
			g := telemetry.Gauge{Name: "tasks", Help: "Tasks of all boards.", Status: string(status)}
			for _, board := range boards {
				g.Value += board.Counts[status]
			}
			gauges = append(gauges, g)
		}
		return gauges, err
	})
	if err == nil {
		up.Value = 1
	}
	return append([]telemetry.Gauge{up}, gauges...)
}
