package host

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/host/doctor"
	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/run"
)

// Health is the quick part of [Env.Doctor], for a host that stays open. A failure
// means that no work can be judged; a warning, that something needs a look.
func (h *Host) Health(ctx context.Context) doctor.Report {
	fatal := func(name string, err error) doctor.Report {
		return doctor.NewReport([]doctor.Finding{doctor.Failed(name, Explain(err), "")})
	}
	if _, err := git.Open(ctx, h.repo.Root); err != nil {
		return fatal("repository", err)
	}
	if err := h.db.Ping(ctx); err != nil {
		return fatal("store", err)
	}
	inbox, err := h.Overview.Inbox(ctx)
	if err != nil {
		return fatal("store", err)
	}
	findings := append([]doctor.Finding{doctor.Passed("store", "it answers")}, h.checkPolicy(ctx)...)
	for _, r := range inbox.Runs {
		if r.Status == run.Running && !r.Attended {
			findings = append(findings, doctor.Warned("runs", "no process is driving run "+r.ID, "Run `sluice run resume "+r.ID+"`."))
		}
	}
	for _, d := range inbox.Decisions {
		findings = append(findings, doctor.Warned("decisions", fmt.Sprintf("decision %d expires at %s", d.ID, d.ExpiresAt), "Answer it with `sluice decide`."))
	}
	return doctor.NewReport(findings)
}
