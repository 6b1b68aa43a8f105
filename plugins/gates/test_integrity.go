package main

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/plugins/gates/runconfig"
	"github.com/sluice/sluice/plugins/gates/suitediff"
	"github.com/sluice/sluice/plugins/gates/testfile"
	"github.com/sluice/sluice/sdk"
)

type testIntegrityConfig struct {
	Tests  sdk.Patterns `json:"tests" description:"Patterns for test files, beside those with their language's usual names."`
	Ignore sdk.Patterns `json:"ignore" description:"Patterns for files that are not judged."`
}

func (c testIntegrityConfig) isTest(path string) bool {
	return (testfile.IsTest(path) || c.Tests.Match(path)) && !c.Ignore.Match(path)
}

// holdsTests is true of more files than isTest: Rust keeps tests beside code.
func (c testIntegrityConfig) holdsTests(path string) bool {
	return c.isTest(path) || testfile.MayEmbedTests(path) && !c.Ignore.Match(path)
}

func (c testIntegrityConfig) isSettings(path string) bool {
	return runconfig.IsSettings(path) && !c.Ignore.Match(path)
}

func testIntegrity(in *sdk.Input, cfg testIntegrityConfig) (sdk.Result, error) {
	return sdk.FailIfAny(slices.Concat(weakenedTests(in, cfg), narrowedSettings(in, cfg))), nil
}

func weakenedTests(in *sdk.Input, cfg testIntegrityConfig) (findings []sdk.Finding) {
	parsed := func(path string) bool { return cfg.holdsTests(path) && testfile.CanParse(path) }
	var suites []*suitediff.File
	for _, file := range in.Change.Files {
		switch old := cmp.Or(file.OldPath, file.Path); {
		case parsed(old) || parsed(file.Path):
			suites = append(suites, &suitediff.File{File: file})
		case cfg.isTest(old) && (file.Status == sdk.Deleted || !cfg.isTest(file.Path)):
			findings = append(findings, suitediff.Gone(file))
		}
	}
	fileOf := func(suite *suitediff.File) sdk.File { return suite.File }
	readSide(in, sdk.Base, suites, fileOf, parsed, func(suite *suitediff.File, path, text string) {
		suite.Before = testfile.Parse(path, text, cfg.isTest(path))
	})
	readSide(in, sdk.Head, suites, fileOf, parsed, func(suite *suitediff.File, path, text string) {
		suite.After = testfile.Parse(path, text, cfg.isTest(path))
	})
	return append(findings, suitediff.Compare(suites)...)
}

func narrowedSettings(in *sdk.Input, cfg testIntegrityConfig) []sdk.Finding {
	var files []*runconfig.File
	for _, file := range in.Change.Files {
		if slices.ContainsFunc(file.Paths(), cfg.isSettings) {
			files = append(files, &runconfig.File{File: file})
		}
	}
	fileOf := func(file *runconfig.File) sdk.File { return file.File }
	readSide(in, sdk.Base, files, fileOf, cfg.isSettings, func(file *runconfig.File, _, text string) { file.Before = text })
	readSide(in, sdk.Head, files, fileOf, cfg.isSettings, func(file *runconfig.File, _, text string) { file.After = text })
	return runconfig.Compare(files)
}

// readSide hands over the text of each item's file, if it is on that side of the
// change under a wanted name.
func readSide[T any](in *sdk.Input, side sdk.Side, items []T, fileOf func(T) sdk.File, wanted func(string) bool, use func(item T, path, text string)) {
	var paths []string
	byPath := map[string]T{}
	for _, item := range items {
		file := fileOf(item)
		path, mode := file.Path, file.Mode
		if side == sdk.Base {
			path, mode = cmp.Or(file.OldPath, file.Path), file.OldMode
		}
		if mode != "" && mode != sdk.ModeSubmodule && wanted(path) {
			paths, byPath[path] = append(paths, path), item
		}
	}
	for path, text := range in.ReadFiles(side, paths) {
		use(byPath[path], path, text)
	}
}
