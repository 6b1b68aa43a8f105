package mcp

import (
	"context"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/extract"
)

// turnTools are for an agent in a run, where the host claims, submits and reviews on
// its behalf. The socket that it calls through tells which task is meant.
func turnTools() []tool {
	return []tool{
		newTool("lease", "Lease more files for your task, before you edit them.", call.leaseInTurn, Implement),
		newTool("review", "Give your verdict on the change, and then end your turn.", call.reportReview, Review),
		newTool("plan", "Submit the whole graph of tasks. It is applied whole, or refused with the reason.", call.reportPlan, Plan),
		newTool("ask", "Ask a person what you cannot settle, and then end your turn.", call.ask, Implement, Plan),
		newTool("brief", "Say what the issue asks for, so that an implementer can begin. Then end your turn.", call.reportBrief, Advise),
		newTool("ask", "Put a question to a person in place of a brief, and then end your turn.", call.offer, Advise),
		newTool("facts", "Report all the facts that the inputs show, or none. The answer says what is wrong with any.", call.reportFacts, Extract),
	}
}

type pathsArguments struct {
	Paths []string `json:"paths" jsonschema:"files, folders or globs, absolute or from the repository's root"`
}

func (c call) leaseInTurn(ctx context.Context, in pathsArguments) (receipt, error) {
	holding, err := api.LeaseInTurn(ctx, c.client, api.Turn{Paths: in.Paths})
	if err != nil {
		return receipt{}, err
	}
	return describeHolding(holding).saying("Leased. You may edit them."), nil
}

type opinionArguments struct {
	verdictArguments
	Points []run.Point `json:"points,omitempty" jsonschema:"required for a whole branch; one unmet is a FAIL"`
}

func (c call) reportReview(ctx context.Context, in opinionArguments) (receipt, error) {
	reported, err := api.ReportReview(ctx, c.client, api.Turn{Verdict: in.Verdict, Text: in.Evidence, Points: in.Points, Pointed: true})
	return receipt{}.saying("Your %s is recorded. End your turn.", reported.Verdict), err
}

func (c call) reportPlan(ctx context.Context, in run.Plan) (receipt, error) {
	planned, err := api.ReportPlan(ctx, c.client, api.Turn{Plan: in})
	return receipt{Created: planned.Added}.saying("The plan is applied, as revision %d. End your turn.", planned.Revision), err
}

type askArguments struct {
	Question     string   `json:"question"`
	Options      []string `json:"options,omitempty" jsonschema:"up to three answers, the one that you recommend first"`
	Irreversible bool     `json:"irreversible,omitempty" jsonschema:"it spends, deletes or acts outside the repository"`
}

func (c call) ask(ctx context.Context, in askArguments) (receipt, error) {
	_, err := api.ReportQuestion(ctx, c.client, api.Turn{Text: in.Question, Options: in.Options, Irreversible: in.Irreversible})
	return receipt{}.saying("Asked. End your turn; the answer will be in the next prompt."), err
}

func (c call) reportBrief(ctx context.Context, in run.Brief) (receipt, error) {
	_, err := api.ReportBrief(ctx, c.client, api.Turn{Brief: in})
	return receipt{}.saying("Your brief is recorded. End your turn."), err
}

type offerArguments struct {
	Question string      `json:"question"`
	Options  []run.Offer `json:"options" jsonschema:"two to four, the one that you recommend first"`
}

func (c call) offer(ctx context.Context, in offerArguments) (receipt, error) {
	_, err := api.ReportQuestion(ctx, c.client, api.Turn{Text: in.Question, Offers: in.Options})
	return receipt{}.saying("Asked. End your turn."), err
}

type factsArguments struct {
	Facts []extract.Fact `json:"facts"`
}

func (c call) reportFacts(ctx context.Context, in factsArguments) (receipt, error) {
	assessed, err := api.ReportFacts(ctx, c.client, api.Turn{Facts: in.Facts})
	return receipt{Warnings: assessed.Remarks}.saying("%s", assessed.Next()), err
}
