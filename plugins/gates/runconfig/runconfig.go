// Package runconfig notices when the settings of a test runner, a CI service or
// a coverage tool come to demand less. It reads lines and their indents, which
// serves for YAML, TOML, INI, JSON, XML and scripts alike. It is not a public
// API; only sdk/... is.
package runconfig

import (
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

// File is a changed settings file. The text of an absent side is empty.
type File struct {
	sdk.File
	Before, After string
}

// IsSettings reports whether a file can say which tests run, or how.
func IsSettings(file string) bool {
	name := strings.ToLower(path.Base(file))
	stem, _, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	switch stem {
	case "makefile", "gnumakefile", "justfile", "taskfile", "jenkinsfile", "gitlab-ci", "travis", "azure-pipelines",
		"conftest", "noxfile", "coveragerc", "codecov", "mocharc", "nycrc", "c8rc", "taprc":
		return !isForeign(file)
	case "jest", "vitest", "playwright", "karma":
		return strings.Contains(name, ".conf") && !isForeign(file)
	}
	switch name {
	case "package.json", "pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml", "cargo.toml", "nextest.toml", "pom.xml", "build.gradle", "build.gradle.kts":
		return !isForeign(file)
	}
	return slices.Contains([]string{".github/workflows", ".circleci", ".ci", ".buildkite"}, path.Dir(file))
}

func isForeign(file string) bool {
	return containsAny("/"+file, "/node_modules/", "/vendor/", "/testdata/", "/fixtures/")
}

// Compare returns a finding for each way in which the files demand less. What
// one file loses and another gains was only moved.
func Compare(files []*File) (findings []sdk.Finding) {
	var before, after []fact
	for _, file := range files {
		was, is := read(file.Path, file.Before), read(file.Path, file.After)
		before = append(before, was...)
		commands := func(facts []fact) int { return count(facts)[topic{kind: command}] }
		// A new command narrows nothing, whatever its options.
		grew := commands(is) > commands(was) && !isRunnerConfig(file.Path)
		for _, f := range is {
			f.excused = file.Status == sdk.Added && !isRunnerConfig(file.Path) || grew && f.kind == option
			after = append(after, f)
		}
	}
	return slices.Compact(slices.Concat(added(before, after), removed(before, after), lowered(before, after)))
}

// isRunnerConfig is true of files that a runner obeys as soon as they exist.
func isRunnerConfig(file string) bool {
	name := path.Base(file)
	return name == "pytest.ini" || name == "conftest.py"
}

func count(facts []fact) map[topic]int {
	counts := map[topic]int{}
	for _, f := range facts {
		counts[f.topic]++
	}
	return counts
}

// surplus returns the facts of one side that the other lacks. Of several on a
// topic it blames those whose lines the other side lacks too.
func surplus(side, other []fact) (extra []fact) {
	lines := map[string]int{}
	for _, f := range other {
		lines[f.name+f.text]++
	}
	have, had := count(side), count(other)
	for _, f := range side {
		if lines[f.name+f.text]--; lines[f.name+f.text] < 0 && have[f.topic] > had[f.topic] {
			have[f.topic]--
			extra = append(extra, f)
		}
	}
	return extra
}

func added(before, after []fact) (findings []sdk.Finding) {
	for _, f := range surplus(after, before) {
		switch {
		case f.excused:
		case f.kind == option || f.kind == setting:
			findings = append(findings, f.findingf("%s added, so fewer tests run or their failure is ignored; remove it", f.name).Under("test-integrity.run-narrowed"))
		case f.kind == exclusion:
			findings = append(findings, f.findingf("%s excludes more than it did; restore it", f.name).Under("test-integrity.run-narrowed"))
		}
	}
	return findings
}

func removed(before, after []fact) (findings []sdk.Finding) {
	gone := surplus(before, after)
	lostCommand := slices.ContainsFunc(gone, func(f fact) bool { return f.kind == command })
	for _, f := range gone {
		switch {
		case f.kind == command:
			findings = append(findings, sdk.FileFindingf(f.path, "a command that runs tests was removed; restore it").Under("test-integrity.command-removed"))
		case f.kind == breadth && !lostCommand:
			findings = append(findings, sdk.FileFindingf(f.path, "%s removed from a test command; restore it", f.name).Under("test-integrity.run-narrowed"))
		case f.kind == inclusion:
			findings = append(findings, sdk.FileFindingf(f.path, "%s no longer lists all that it did; restore it", f.name).Under("test-integrity.run-narrowed"))
		case f.kind == threshold:
			findings = append(findings, sdk.FileFindingf(f.path, "coverage threshold %s removed; restore it", f.name).Under("test-integrity.coverage-lowered"))
		}
	}
	return findings
}

// lowered compares the thresholds of each name in the order of their lines.
func lowered(before, after []fact) (findings []sdk.Finding) {
	type place struct{ path, name string }
	old := map[place][]float64{}
	for _, f := range before {
		if at := (place{f.path, f.name}); f.kind == threshold {
			old[at] = append(old[at], f.value)
		}
	}
	for _, f := range after {
		if at := (place{f.path, f.name}); f.kind == threshold && len(old[at]) > 0 {
			if f.value < old[at][0] {
				findings = append(findings, f.findingf("coverage threshold %s lowered from %v to %v; restore it", f.name, old[at][0], f.value).Under("test-integrity.coverage-lowered"))
			}
			old[at] = old[at][1:]
		}
	}
	return findings
}
