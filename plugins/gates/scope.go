package main

import (
	"slices"

	"github.com/sluice/sluice/sdk"
)

func scope(in *sdk.Input, _ struct{}) (sdk.Result, error) {
	allowed, err := sdk.ParsePatterns(slices.Concat(in.Task.AllowedFiles, in.Task.Leases)...)
	if err != nil {
		return sdk.Result{}, err
	}
	if len(allowed) == 0 {
		return sdk.Pass(), nil
	}
	set := allowed.Set()
	var findings []sdk.Finding
	for _, file := range in.Change.Files {
		for _, path := range file.Paths() {
			if !file.Shared && !set.Match(path) {
				findings = append(findings, sdk.FileFindingf(path,
					"%s, but outside the task's files and leases; undo that, or lease the path", action(file, path)).Under("scope.outside"))
			}
		}
	}
	return sdk.FailIfAny(findings), nil
}
