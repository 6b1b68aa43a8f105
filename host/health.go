package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/telemetry"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Health is the quick part of [Env.Doctor], for a host that stays open. A failure
// means that no work can be judged; a warning, that something needs a look.
func (h *Host) Health(ctx context.Context) doctor.Report {
	fatal := func(name string, err error) doctor.Report {
		return doctor.NewReport([]doctor.Finding{doctor.Failed(name, Explain(err), "")})
	}
	if _, err := git.Open(ctx, h.Repo.Root); err != nil {
		return fatal("repository", err)
	}
	if err := h.DB.Ping(ctx); err != nil {
		return fatal("store", err)
	}
	inbox, err := h.Overview.Inbox(ctx)
	if err != nil {
		return fatal("store", err)
	}
	findings := append([]doctor.Finding{doctor.Passed("store", "it answers")}, h.checkPolicy(ctx)...)
	if h.DB.Shared() {
		team, err := store.Read(ctx, h.DB, func(tx *store.Tx) ([]doctor.Finding, error) { return checkCrew(tx, inbox.Runs) })
		if err != nil {
			return fatal("store", err)
		}
		findings = append(findings, team...)
	}
	for _, r := range inbox.Runs {
		if r.Status == run.Running && !r.Attended && !r.Pooled {
			findings = append(findings, doctor.Warned("runs", "no process is driving run "+r.ID, "Run `sluice run resume "+r.ID+"`."))
		}
	}
	for _, d := range inbox.Decisions {
		findings = append(findings, doctor.Warned("decisions", fmt.Sprintf("decision %d expires at %s", d.ID, d.ExpiresAt), "Answer it with `sluice decide`."))
	}
	return doctor.NewReport(findings)
}

// stalledAfter is longer than a workspace's setup may take by default.
const stalledAfter = 15 * time.Minute

// checkCrew fails only if a run is held up.
func checkCrew(tx *store.Tx, runs []overview.Flight) ([]doctor.Finding, error) {
	crew, crewErr := run.CrewOf(tx)
	led, err := tx.Locked(run.LeaderLock)
	runs = slices.DeleteFunc(slices.Clone(runs), func(r overview.Flight) bool { return !r.Pooled || r.Status != run.Running })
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
	return []doctor.Finding{leader, queues}, cmp.Or(crewErr, err)
}

// Gauges returns what a monitor should know of the store. If that cannot be read, only the first.
func (h *Host) Gauges(ctx context.Context) []telemetry.Gauge {
	up := telemetry.Gauge{Name: "store_up", Help: "Whether the store answers."}
	gauges, err := store.Read(ctx, h.DB, func(tx *store.Tx) ([]telemetry.Gauge, error) {
		boards, boardsErr := work.Boards(tx)
		open, openErr := tx.OpenQuestions()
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
		return gauges, cmp.Or(boardsErr, openErr, err)
	})
	if err == nil {
		up.Value = 1
	}
	return append([]telemetry.Gauge{up}, gauges...)
}
