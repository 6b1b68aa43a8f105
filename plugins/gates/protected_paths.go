package main

import (
	"slices"

	"github.com/sluice/sluice/sdk"
)

type protectedPathsConfig struct {
	Paths sdk.Patterns `json:"paths" default:"[\".sluice/**\"]" description:"Patterns for the paths that no change may touch."`
}

func protectedPaths(in *sdk.Input, cfg protectedPathsConfig) (sdk.Result, error) {
	var findings []sdk.Finding
	for _, file := range in.Change.Files {
		for _, path := range file.Paths() {
			if i := slices.IndexFunc(cfg.Paths, func(p sdk.Pattern) bool { return p.Match(path) }); i >= 0 {
				findings = append(findings, sdk.FileFindingf(path,
					"%s, but protected by %q; undo that, or ask an operator to make the change", action(file, path), cfg.Paths[i]))
			}
		}
	}
	return sdk.FailIfAny(findings), nil
}
