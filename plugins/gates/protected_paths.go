package main

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/sdk"
)

type protectedPathsConfig struct {
	Paths      sdk.Patterns `json:"paths" default:"[\".sluice/**\"]" description:"Patterns for the paths that no change may touch."`
	Ignore     sdk.Patterns `json:"ignore" description:"Patterns for exceptions among them."`
	From       people       `json:"from" description:"Reviewers whose approval of a change lets it touch them."`
	Min        int          `json:"min" default:"1" minimum:"1" description:"How many of them must pass the change."`
	HumansOnly bool         `json:"humans_only" default:"true" description:"Pass over the reviews of agents and bots, whatever name they give."`
	Judges     bool         `json:"judges" default:"true" description:"Hold a change to any other file that judges changes, until a person's approval names it."`
}

func protectedPaths(in *sdk.Input, cfg protectedPathsConfig) (sdk.Result, error) {
	var wrong, awaited []sdk.Finding
	if err := checkReachable(cfg.Min, "from", cfg.From); err != nil && len(cfg.From) > 0 {
		return sdk.Result{}, err
	}
	p := panel{members: cfg.From, humansOnly: cfg.HumansOnly}
	switch t := p.hear(in); {
	case len(cfg.From) == 0:
		wrong = cfg.touched(in, "protected-paths.touched", "undo that, or ask an operator to make the change")
	case len(t.objected) > 0:
		wrong = cfg.touched(in, "protected-paths.vetoed", objection(t.objected[0]))
	case len(t.approved) < cfg.Min:
		// Not a failure, which would refuse the submission that they are to review.
		awaited = cfg.touched(in, "protected-paths.awaited", fmt.Sprintf("has %d of %d approvals; %s", len(t.approved), cfg.Min, p.advice(t, cfg.Min)))
	}
	if cfg.Judges {
		awaited = append(awaited, unacceptedJudges(in, slices.Concat(cfg.Paths, cfg.Ignore))...)
	}
	return decide(wrong, awaited), nil
}

// touched reports each protected path in the change, with the advice.
func (cfg protectedPathsConfig) touched(in *sdk.Input, rule, advice string) (findings []sdk.Finding) {
	for _, file := range in.Change.Files {
		for _, path := range file.Paths() {
			if i := slices.IndexFunc(cfg.Paths, func(p sdk.Pattern) bool { return p.Match(path) }); i >= 0 && !cfg.Ignore.Match(path) {
				findings = append(findings, sdk.FileFindingf(path, "%s, but protected by %q; %s", action(file, path), cfg.Paths[i], advice).Under(rule))
			}
		}
	}
	return findings
}
