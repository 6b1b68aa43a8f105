package main

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/plugins/gates/codeowners"
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// ciPaths are the files and folders from which CI services take their jobs, in lower case.
var ciPaths = []string{
	".github/workflows", ".github/actions", ".gitea/workflows", ".forgejo/workflows", ".gitlab-ci.yml", ".gitlab/ci",
	".circleci", ".buildkite", ".woodpecker", ".woodpecker.yml", ".woodpecker.yaml", ".drone.yml", ".travis.yml", ".cirrus.yml",
	"azure-pipelines.yml", "azure-pipelines.yaml", ".azure-pipelines", "bitbucket-pipelines.yml", "appveyor.yml", ".appveyor.yml", "jenkinsfile",
}

// ownersPaths are where any forge looks for its code owners, in lower case.
var ownersPaths = sync.OnceValue(func() (paths []string) {
	for _, place := range append(codeowners.Syntax("").Locations(), ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS") {
		paths = append(paths, strings.ToLower(place))
	}
	return paths
})

// role says how the file at a path judges changes in any repository, or "" if it does not.
func role(name string) string {
	name = strings.ToLower(name)
	// A link in place of a folder above would bring other files there.
	reaches := func(place string) bool {
		rest, beneath := strings.CutPrefix(name, place)
		return beneath && (rest == "" || rest[0] == '/') || strings.HasPrefix(name, ".") && path.Dir(place) == name
	}
	switch {
	case reaches(".sluice"):
		return "part of the policy"
	case slices.ContainsFunc(ciPaths, reaches), strings.HasSuffix(name, ".gitlab-ci.yml"):
		return "part of CI"
	case slices.ContainsFunc(ownersPaths(), reaches):
		return "the list of code owners"
	}
	return ""
}

// unacceptedJudges reports each changed file that judges changes, and that no
// approval names, unless it is exempt.
func unacceptedJudges(in *sdk.Input, exempt sdk.Patterns) (findings []sdk.Finding) {
	var paths []string
	accepted := abi.Accepted(in.Reviews)
	for _, file := range in.Change.Files {
		if slices.ContainsFunc(file.Paths(), func(name string) bool { return accepted[name] }) {
			continue
		}
		for _, name := range file.Paths() {
			if what := cmp.Or(file.Judges, role(name)); what != "" && !exempt.Match(name) {
				paths = append(paths, name)
				findings = append(findings, sdk.FileFindingf(name, "%s, and it is %s", action(file, name), what).Under("protected-paths.judge"))
				break
			}
		}
	}
	for i := range findings {
		named := paths[i : i+1]
		if i == 0 { // one command that does for all
			named = paths
		}
		findings[i].Message += "; " + abi.HowToAccept(in.Task.ID, named)
	}
	return findings
}
