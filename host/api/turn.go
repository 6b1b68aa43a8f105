package api

import (
	"context"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/work"
)

// Turn is what an agent in a run tells of its turn.
type Turn struct {
	Plan    run.Plan    `json:"plan,omitzero"`
	Verdict string      `json:"verdict,omitzero"`
	Text    string      `json:"text,omitzero"`
	Points  []run.Point `json:"points,omitzero"`
	// Pointed is [run.Opinion.Pointed].
	Pointed bool     `json:"pointed,omitzero"`
	Options []string `json:"options,omitzero"`
	Paths   []string `json:"paths,omitzero"`
	// Irreversible is [run.Report.Irreversible].
	Irreversible bool `json:"irreversible,omitzero"`
	// Offers are options that may have effects, and follow any Options.
	Offers []run.Offer    `json:"offers,omitzero"`
	Brief  run.Brief      `json:"brief,omitzero"`
	Facts  []extract.Fact `json:"facts,omitzero"`
}

func (t *Turn) paths() *[]string { return &t.Paths }

// ReportPlan takes a planner's Plan.
var ReportPlan = declare("report/plan", turns, func(ctx context.Context, h *host.Host, in Turn) (run.Planned, error) {
	return h.Runs.ReportPlan(ctx, h.Env.Credential, in.Plan)
})

// ReportReview takes a reviewer's Verdict and Points, with Text for its evidence.
var ReportReview = declare("report/review", turns, func(ctx context.Context, h *host.Host, in Turn) (run.Receipt, error) {
	return h.Runs.ReportReview(ctx, h.Env.Credential, run.Opinion{Verdict: in.Verdict, Evidence: in.Text, Points: in.Points, Pointed: in.Pointed})
})

// ReportQuestion puts Text to a person, with the Options that they have.
var ReportQuestion = declare("report/question", turns, func(ctx context.Context, h *host.Host, in Turn) (run.Receipt, error) {
	return h.Runs.ReportQuestion(ctx, h.Env.Credential, in.Text, append(run.Offers(in.Options), in.Offers...), in.Irreversible)
})

// ReportBrief takes an adviser's Brief.
var ReportBrief = declare("report/brief", turns, func(ctx context.Context, h *host.Host, in Turn) (run.Receipt, error) {
	return h.Runs.ReportBrief(ctx, h.Env.Credential, in.Brief)
})

// ReportFacts takes the Facts of a turn that was given raw inputs.
var ReportFacts = declare("report/facts", turns, func(ctx context.Context, h *host.Host, in Turn) (extract.Assessment, error) {
	return h.Runs.ReportFacts(ctx, h.Env.Credential, in.Facts)
})

// LeaseInTurn adds Paths to the claim of an implementer's turn.
var LeaseInTurn = declare("report/lease", turns, func(ctx context.Context, h *host.Host, in Turn) (work.Holding, error) {
	return h.Runs.Lease(ctx, h.Env.Credential, in.Paths)
})
