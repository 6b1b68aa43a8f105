package main

import (
	"slices"

	"github.com/sluice/sluice/plugins/gates/secret"
	"github.com/sluice/sluice/sdk"
)

type secretsConfig struct {
	Ignore sdk.Patterns `json:"ignore" description:"Patterns for files that are not scanned, such as test fixtures."`
}

func secrets(in *sdk.Input, cfg secretsConfig) (sdk.Result, error) {
	files := in.Change.Files
	if ignored := func(file sdk.File) bool { return cfg.Ignore.Match(file.Path) }; slices.ContainsFunc(files, ignored) {
		files = slices.DeleteFunc(slices.Clone(files), ignored)
	}
	var findings []sdk.Finding
	for patch := range in.Patches(files) {
		for line, kind := range secret.Scan(patch.Lines()) {
			findings = append(findings, line.Findingf("%s added; remove it, revoke it, and load its successor at run time", kind))
		}
	}
	for _, commit := range in.Change.Commits {
		if kind := secret.Find(commit.Message); kind != "" {
			findings = append(findings, sdk.Findingf("%s in the message of commit %.12s; reword the commit, and revoke the key", kind, commit.ID))
		}
	}
	return sdk.FailIfAny(findings), nil
}
