// Package testfile knows how Go, Python, JavaScript, TypeScript, Rust and Java
// name their tests and switch them off. It is not a public API; only sdk/... is.
package testfile

import (
	"path"
	"slices"
	"strings"
)

// language is the conventions of one language's test runners.
type language struct {
	extensions []string
	// A test's name, less its extension, has one of the prefixes or suffixes,
	// or it lies beneath one of the folders.
	prefixes, suffixes, folders []string
	embedsTests                 bool
	comment                     string
	quotes                      string
	// skips and focuses are sequences of whole names. One that starts with a
	// dot follows any name; the others must not follow a dot.
	skips, focuses []string
}

var languages = [...]language{
	{
		extensions: []string{".go"},
		suffixes:   []string{"_test"},
		comment:    "//",
		quotes:     "\"'`",
		skips: []string{
			"t.Skip", "t.Skipf", "tb.Skip", "tb.Skipf", "b.Skip", "b.Skipf", "f.Skip", "f.Skipf", ".SkipNow",
			".T().Skip", ".T().Skipf", "XDescribe(", "XContext(", "XIt(", "PDescribe(", "PContext(", "PIt(",
		},
		focuses: []string{"FDescribe(", "FContext(", "FIt("},
	},
	{
		extensions: []string{".py"},
		prefixes:   []string{"test_"},
		suffixes:   []string{"_test", "tests"},
		comment:    "#",
		quotes:     `"'`,
		skips: []string{
			".mark.skip", ".mark.skipif", ".mark.xfail", "@mark.skip", "@mark.skipif", "@mark.xfail",
			"pytest.skip", "pytest.xfail", "pytest.importorskip", ".skipTest", ".SkipTest", "SkipTest(",
			"unittest.skip", "unittest.skipIf", "unittest.skipUnless", "unittest.expectedFailure",
			"@skip", "@skipIf", "@skipUnless", "@expectedFailure",
		},
	},
	{
		extensions: []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"},
		suffixes:   []string{".test", ".spec", ".cy", "_test", "-spec"},
		folders:    []string{"__tests__", "test", "tests"},
		comment:    "//",
		quotes:     "\"'`",
		skips: []string{
			"it.skip", "test.skip", "describe.skip", "suite.skip", "context.skip", "this.skip(", "t.skip(",
			".describe.skip", ".concurrent.skip", ".serial.skip", "it.skipIf", "test.skipIf", "describe.skipIf",
			"test.fixme", ".describe.fixme", "xit(", "xtest(", "xdescribe(", "xit.each", "xtest.each", "xdescribe.each",
		},
		focuses: []string{
			"it.only", "test.only", "describe.only", "suite.only", "context.only",
			".describe.only", ".concurrent.only", ".serial.only", "fit(", "fdescribe(", "fit.each", "fdescribe.each",
		},
	},
	{
		extensions:  []string{".rs"},
		suffixes:    []string{"_test", "tests"},
		folders:     []string{"tests"},
		embedsTests: true,
		comment:     "//",
		quotes:      `"`,
		skips:       []string{"#[ignore"},
	},
	{
		extensions: []string{".java"},
		suffixes:   []string{"Test", "Tests", "TestCase"},
		folders:    []string{"test"},
		comment:    "//",
		quotes:     `"'`,
		skips:      []string{"@Disabled", "@Ignore", "@org.junit.Ignore", "@org.junit.jupiter.api.Disabled"},
	},
}

// foreignFolders hold other people's tests, or data that only looks like tests.
var foreignFolders = [...]string{"testdata", "fixtures", "__fixtures__", "vendor", "node_modules"}

// languageOf returns a file's language. An unknown one has no conventions.
func languageOf(file string) language {
	extension := path.Ext(file)
	for i := range languages {
		if slices.Contains(languages[i].extensions, extension) {
			return languages[i]
		}
	}
	return language{}
}

// IsTest reports whether a file is named as its language names tests.
func IsTest(file string) bool {
	l := languageOf(file)
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	named := slices.ContainsFunc(l.prefixes, func(prefix string) bool { return strings.HasPrefix(stem, prefix) }) ||
		slices.ContainsFunc(l.suffixes, func(suffix string) bool { return hasWordSuffix(stem, suffix) })
	return (named || beneath(file, l.folders)) && !beneath(file, foreignFolders[:])
}

// hasWordSuffix finds "tests" at the end of "api_tests" but not of "contests".
func hasWordSuffix(stem, suffix string) bool {
	rest, ok := strings.CutSuffix(stem, suffix)
	startsWord := suffix[0] < 'a' || suffix[0] > 'z'
	return ok && (startsWord || rest == "" || strings.HasSuffix(rest, "_"))
}

// MayEmbedTests reports whether a file can hold tests whatever its name.
func MayEmbedTests(file string) bool {
	return languageOf(file).embedsTests && !beneath(file, foreignFolders[:])
}

func beneath(file string, folders []string) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if slices.Contains(folders, folder) {
			return true
		}
	}
	return false
}
