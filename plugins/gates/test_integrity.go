package main

import (
	"cmp"
	"strings"
	"unicode"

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

func testIntegrity(in *sdk.Input, cfg testIntegrityConfig) (sdk.Result, error) {
	var findings []sdk.Finding
	var suites []sdk.File
	for _, file := range in.Change.Files {
		switch wasTest := cfg.isTest(cmp.Or(file.OldPath, file.Path)); {
		case wasTest && file.Status == sdk.Deleted:
			findings = append(findings, sdk.FileFindingf(file.Path, "test file deleted; restore it"))
		case wasTest && !cfg.holdsTests(file.Path):
			findings = append(findings, sdk.FileFindingf(file.Path,
				"test file %s renamed to a name that is not a test's; give it a name that the runner finds", file.OldPath))
		}
		if cfg.holdsTests(file.Path) {
			suites = append(suites, file)
		}
	}
	return sdk.FailIfAny(append(findings, newMarkers(in, suites)...)), nil
}

// newMarkers reports the lines that skip or focus a test. Each such line that
// the change removes excuses one like it, which was only moved or reformatted.
func newMarkers(in *sdk.Input, suites []sdk.File) []sdk.Finding {
	type addition struct {
		essence string
		finding sdk.Finding
	}
	var added []addition
	removed := map[string]int{}
	for patch := range in.Patches(suites) {
		scanner := testfile.NewScanner(patch.File.Path)
		for line := range patch.Lines() {
			if line.Kind == sdk.LineUnchanged {
				continue
			}
			switch marker, ok := scanner.Find(line.Text); {
			case ok && line.Kind == sdk.LineRemoved:
				removed[essence(line.Text)]++
			case ok && marker.Focus:
				added = append(added, addition{essence(line.Text), line.Findingf("test focused with %s, so the others do not run; remove it", marker)})
			case ok:
				added = append(added, addition{essence(line.Text), line.Findingf("test skipped with %s; remove it and make the test pass", marker)})
			}
		}
	}
	var findings []sdk.Finding
	for _, a := range added {
		if removed[a.essence]--; removed[a.essence] < 0 {
			findings = append(findings, a.finding)
		}
	}
	return findings
}

// essence drops what formatters change: spaces, quotes and other punctuation.
func essence(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, line)
}
