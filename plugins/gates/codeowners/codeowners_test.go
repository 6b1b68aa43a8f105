package codeowners

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPatterns(t *testing.T) {
	for pattern, want := range map[string]struct{ matches, misses string }{
		"*":           {"a,a/b/.c", ""},
		"**":          {"a,a/b", ""},
		"/*":          {"a", "a/b"},
		"/":           {"", "a,a/b"},
		"*.js":        {"a.js,b/a.js,a.js/b", "a.JS,a.jsx"},
		"/build/out/": {"build/out/a,build/out/a/b", "build/out,a/build/out/b,Build/out/a"},
		"docs/*":      {"docs/a.md", "docs/a/b.md,a/docs/b.md,docs"},
		"docs/*/":     {"docs/a/b,docs/a/b/c", "docs/a"},
		"docs/**":     {"docs/a,docs/a/b", "docs,a/docs/b"},
		"docs/**/":    {"docs/a/b", "docs/a"},
		"apps/":       {"apps/a,a/apps/b/c", "apps,a/apps,myapps/a"},
		"apps":        {"apps,a/apps,a/apps/b", "apps.go"},
		"**/logs":     {"logs,logs/a,a/b/logs/c", "a/blogs/c"},
		"a/**/b":      {"a/b,a/x/y/b,a/b/c", "x/a/b,a/xb"},
		"a?c":         {"abc,aéc", "ac,a/c"},
		`my\ notes/`:  {"my notes/a", "my/a"},
		`/\[id\]/`:    {"[id]/a", "i/a"},
		"/c#/{a}":     {"c#/{a}", "c,c#/a"},
	} {
		file := Parse(pattern+" @a", GitHub)
		require.Empty(t, file.Faults, pattern)
		isComma := func(r rune) bool { return r == ',' }
		for path := range strings.FieldsFuncSeq(want.matches, isComma) {
			assert.NotNil(t, file.Match(path), "%s should match %s", pattern, path)
		}
		for path := range strings.FieldsFuncSeq(want.misses, isComma) {
			assert.Nil(t, file.Match(path), "%s should miss %s", pattern, path)
		}
	}
}

func TestLastMatchWins(t *testing.T) {
	file := Parse("\ufeff* @all\r\n\r\n  # a comment\r\n/a/b/ @b\t@org/b # why\r\n/a/ @a\r\n*.md d@example.com#why\r\n/a/free\r\nb/ @b @org/b", GitHub)
	require.Empty(t, file.Faults)
	for path, want := range map[string]string{
		"x": "@all", "a/x": "@a", "a/x.md": "d@example.com", "a/free/x.md": "", "a/b/x.md": "@b @org/b",
	} {
		assert.Equal(t, want, ownersOf(file, path), path)
	}
	assert.Equal(t, 8, file.Match("a/b/x")[0].Line)
}

func TestInvalidLinesAreSkipped(t *testing.T) {
	for _, line := range []string{"!a @b", `\#a @b`, "[ab] @b", "[Section]", `a\`, "a b", "a @", "a @b, @c", "a @o/t/u", "a b@c", "a @b c"} {
		file := Parse("* @all\n"+line, GitHub)
		require.Len(t, file.Faults, 1, line)
		assert.Equal(t, 2, file.Faults[0].Line)
		assert.Equal(t, "@all", ownersOf(file, "a"), line)
	}
}

// ownersOf puts a bar between the owners of different sections.
func ownersOf(file *File, path string) string {
	var sections []string
	for _, rule := range file.Match(path) {
		sections = append(sections, strings.Join(rule.Owners, " "))
	}
	return strings.Join(sections, " | ")
}

func TestGitLab(t *testing.T) {
	file := Parse(strings.ReplaceAll(`* @all
!*.lock
[User Guide][2] @writers @org/a/b
guide/
/guide/api/ @api, junk # and @noted
!/guide/**/*.png
/guide/logo.png @late
^[Go]
*.go @@Developers
[user guide] @editors
\#notes
/v[0-9]/** @old
[Broken
/bare`, "\n", "\r\n"), GitLab)
	for path, want := range map[string]string{
		"a": "@all", "a.lock": "", "guide/a.lock": "@writers @org/a/b", "x/guide/a/b": "@all | @writers @org/a/b",
		"guide/api/a.go": "@all | @api @noted | @@Developers", "guide/logo.png": "@all", "#notes": "@all | @editors",
		"v1/a": "@all | @old", "v1/a/b": "@all", "bare": "@all | @editors", "bare/a": "@all",
	} {
		assert.Equal(t, want, ownersOf(file, path), path)
	}
	require.Len(t, file.Faults, 1)
	assert.Equal(t, 13, file.Faults[0].Line)
}

func TestDetect(t *testing.T) {
	for text, want := range map[string]Syntax{
		"* @a\n!b": GitHub, "[Dd]ocs/ @a": GitHub, "[Dd][Oo]cs @a": GitHub, "# [Docs]\n* @a": GitHub,
		"\ufeff[Docs]": GitLab, "^[Docs][2] @a": GitLab, "* @@maintainer": GitLab,
	} {
		assert.Equal(t, want, Detect("CODEOWNERS", text), text)
	}
	assert.Equal(t, GitLab, Detect(".gitlab/CODEOWNERS", "* @a"))
}
