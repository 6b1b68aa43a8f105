package main

import "github.com/sluice/sluice/sdk"

// quorum is one way for a change to be approved.
type quorum struct {
	Min  int    `json:"min" default:"1" minimum:"0" description:"How many reviewers must pass the change."`
	From people `json:"from" description:"The only reviewers who count. Without it, anyone does."`
}

type approvalsConfig struct {
	quorum
	Or         []quorum `json:"or" description:"Other groups, any one of which is enough instead."`
	HumansOnly bool     `json:"humans_only" description:"Pass over the reviews of agents and bots."`
	Veto       people   `json:"veto" description:"The only reviewers whose request for changes fails the gate. Without it, all whose approval counts."`
}

func approvals(in *sdk.Input, cfg approvalsConfig) (sdk.Result, error) {
	var objectors people
	var awaited []sdk.Finding
	approved, lead := false, "has"
	for _, q := range append([]quorum{cfg.quorum}, cfg.Or...) {
		p := panel{members: q.From, anyone: q.From == nil, humansOnly: cfg.HumansOnly}
		if err := checkReachable(q.Min, "from", q.From); err != nil && !p.anyone {
			return sdk.Result{}, err
		}
		t := p.hear(in)
		objectors = append(objectors, t.objected...)
		approved = approved || len(t.approved) >= q.Min
		awaited = append(awaited, sdk.Findingf("%s %d of %d approvals; %s", lead, len(t.approved), q.Min, p.advice(t, q.Min)).Under("approvals.awaited"))
		lead = "or else: has"
	}
	if approved {
		awaited = nil
	}
	if cfg.Veto != nil {
		// Naming a bot here is asking to hear it.
		objectors = panel{members: cfg.Veto}.hear(in).objected
	}
	var vetoes []sdk.Finding
	for _, reviewer := range objectors.without() {
		vetoes = append(vetoes, sdk.Findingf("%s", objection(reviewer)).Under("approvals.vetoed"))
	}
	return decide(vetoes, awaited), nil
}
