package api

import (
	"context"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/work"
)

// reported is what an agent in a run tells of its turn.
type reported struct {
	Credential work.Token `json:"credential"`
	Plan       run.Plan   `json:"plan,omitzero"`
	Verdict    string     `json:"verdict,omitzero"`
	Text       string     `json:"text,omitzero"`
	Options    []string   `json:"options,omitzero"`
	Paths      []string   `json:"paths,omitzero"`
}

var reportPlan = declare("report/plan", turns, func(ctx context.Context, h *host.Host, in reported) (run.Planned, error) {
	return h.Runs.ReportPlan(ctx, in.Credential, in.Plan)
})

// ReportPlan is [run.Service.ReportPlan].
func (d *Desk) ReportPlan(ctx context.Context, credential work.Token, plan run.Plan) (run.Planned, error) {
	return reportPlan(ctx, d, reported{Credential: credential, Plan: plan})
}

var reportReview = declare("report/review", turns, func(ctx context.Context, h *host.Host, in reported) (run.Receipt, error) {
	return h.Runs.ReportReview(ctx, in.Credential, in.Verdict, in.Text)
})

// ReportReview is [run.Service.ReportReview].
func (d *Desk) ReportReview(ctx context.Context, credential work.Token, verdict, evidence string) (run.Receipt, error) {
	return reportReview(ctx, d, reported{Credential: credential, Verdict: verdict, Text: evidence})
}

var reportQuestion = declare("report/question", turns, func(ctx context.Context, h *host.Host, in reported) (run.Receipt, error) {
	return h.Runs.ReportQuestion(ctx, in.Credential, in.Text, in.Options)
})

// ReportQuestion is [run.Service.ReportQuestion].
func (d *Desk) ReportQuestion(ctx context.Context, credential work.Token, question string, options []string) (run.Receipt, error) {
	return reportQuestion(ctx, d, reported{Credential: credential, Text: question, Options: options})
}

var leaseInTurn = declare("report/lease", turns, func(ctx context.Context, h *host.Host, in reported) (work.Holding, error) {
	return h.Runs.Lease(ctx, in.Credential, in.Paths)
})

// LeaseInTurn is [run.Service.Lease].
func (d *Desk) LeaseInTurn(ctx context.Context, credential work.Token, paths []string) (work.Holding, error) {
	paths, err := d.spell(paths)
	if err != nil {
		return work.Holding{}, err
	}
	return leaseInTurn(ctx, d, reported{Credential: credential, Paths: paths})
}
