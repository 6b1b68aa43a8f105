package main

import (
	"slices"

	"github.com/sluice/sluice/sdk"
)

type sizeConfig struct {
	MaxLines      int          `json:"max_lines" default:"500" minimum:"0" description:"The most lines added and removed in all. 0 is no limit."`
	MaxFiles      int          `json:"max_files" minimum:"0" description:"The most files changed. 0 is no limit."`
	MaxFileLines  int          `json:"max_file_lines" minimum:"0" description:"The most lines added and removed in one file. 0 is no limit."`
	MaxCommits    int          `json:"max_commits" minimum:"0" description:"The most commits. 0 is no limit."`
	AdditionsOnly bool         `json:"additions_only" description:"Count neither removed lines nor deleted files."`
	Ignore        sdk.Patterns `json:"ignore" description:"Patterns for files that do not count, such as generated ones."`
}

func size(in *sdk.Input, cfg sizeConfig) (sdk.Result, error) {
	over := func(n, limit int) bool { return limit > 0 && n > limit }
	var findings []sdk.Finding
	var lines, files, most int
	var largest string
	ignored := cfg.Ignore.Set().Match
	exposed := exposedLines(in, ignored)
	for _, file := range in.Change.Files {
		if !cfg.counts(file, ignored) {
			continue
		}
		n := file.Additions
		if !cfg.AdditionsOnly {
			n += file.Deletions
		}
		if all, ok := exposed[file.Path]; ok {
			n = all
		}
		lines, files = lines+n, files+1
		if n > most {
			largest, most = file.Path, n
		}
		if over(n, cfg.MaxFileLines) {
			findings = append(findings, sdk.FileFindingf(file.Path,
				"changes %d lines, and the limit for a file is %d; change it in smaller steps", n, cfg.MaxFileLines).Under("size.file-lines"))
		}
	}
	if over(lines, cfg.MaxLines) {
		findings = append(findings, sdk.Findingf(
			"changes %d lines (%d in %s), and the limit is %d; split it into smaller changes", lines, most, largest, cfg.MaxLines).Under("size.lines"))
	}
	if over(files, cfg.MaxFiles) {
		findings = append(findings, sdk.Findingf("changes %d files, and the limit is %d; split it into smaller changes", files, cfg.MaxFiles).Under("size.files"))
	}
	if commits := len(in.Change.Commits); over(commits, cfg.MaxCommits) {
		findings = append(findings, sdk.Findingf("has %d commits, and the limit is %d; squash some", commits, cfg.MaxCommits).Under("size.commits"))
	}
	return sdk.FailIfAny(findings), nil
}

// counts is true of a renamed file unless both its names are ignored.
func (cfg sizeConfig) counts(file sdk.File, ignored func(string) bool) bool {
	if file.Shared || cfg.AdditionsOnly && file.Status == sdk.Deleted {
		return false
	}
	return slices.ContainsFunc(file.Paths(), func(path string) bool { return !ignored(path) })
}

// exposedLines counts all the lines of each text that is moved out of the ignored
// files, since no review has had to read them.
func exposedLines(in *sdk.Input, ignored func(string) bool) map[string]int {
	var versions []sdk.FileVersion
	for _, file := range in.Change.Files {
		if version, exists := sdk.VersionOf(file, sdk.Head); exists && !file.Binary && file.OldPath != "" && ignored(file.OldPath) && !ignored(file.Path) {
			versions = append(versions, version)
		}
	}
	counts := map[string]int{}
	for version, lines := range in.Scan(versions, sdk.AsText) {
		for line := range lines {
			counts[version.Path] = line.Number
		}
	}
	return counts
}
