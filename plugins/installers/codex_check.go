package main

import (
	"path"
	"strings"

	"github.com/sluice/sluice/sdk"
)

// codexConfig is what decides whether Codex runs a hook.
type codexConfig struct {
	Features struct {
		Hooks *bool `json:"hooks"`
	} `json:"features"`
	Hooks struct {
		State map[string]struct {
			Enabled *bool  `json:"enabled"`
			Hash    string `json:"trusted_hash"`
		} `json:"state"`
	} `json:"hooks"`
	Projects map[string]struct {
		Trust string `json:"trust_level"`
	} `json:"projects"`
}

// checkCodex looks for each reason for which Codex would skip the guard in silence.
func checkCodex(s *sdk.Setup, records []trustRecord) error {
	file := path.Join(codexHome(s), "config.toml")
	var config codexConfig
	if _, err := s.ReadJSON(file, &config); err != nil {
		return err
	}

	trust := sdk.InstallCheck{Name: "hook trust"}
	enabled := !isFalse(config.Features.Hooks)
	for _, record := range records {
		state := config.Hooks.State[record.key]
		enabled = enabled && !isFalse(state.Enabled)
		if !record.inPlace {
			trust.Problem = "one of Sluice's hooks is gone or was edited, and Codex skips a hook that is not as it was trusted"
			trust.Fix = "Delete what is left of it from hooks.json, and run `sluice sync codex`."
		} else if state.Hash != record.hash {
			trust.Problem = file + " does not trust the hook " + record.key + ", so Codex skips it"
			trust.Fix = "Run `sluice sync codex`."
		}
	}
	s.Probes.Checks = append(s.Probes.Checks, trust)
	check(s, "hooks enabled", enabled, "Sluice's hooks are switched off in Codex, so nothing guards its edits",
		"Remove `hooks = false` under [features], or `enabled = false` under [hooks.state], from "+file+".")
	if s.Scope == sdk.ScopeProject {
		check(s, "project trust", config.trusts(s), "Codex ignores .codex/ until you trust this project",
			"Start codex in it and agree when it asks.")
	}
	return nil
}

func (c codexConfig) trusts(s *sdk.Setup) bool {
	project := native(s, s.Project)
	for name, entry := range c.Projects {
		if name == project || s.OS == "windows" && strings.EqualFold(name, project) {
			return entry.Trust == "trusted"
		}
	}
	return false
}

func isFalse(setting *bool) bool { return setting != nil && !*setting }
