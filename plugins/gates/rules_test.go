package main

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/sdktest"
)

func TestSize(t *testing.T) {
	lines := func(n int) string { return strings.Repeat("x\n", n) }
	table{
		"at the limit":   {given{After: files{"a": lines(500)}}, pass, nil},
		"over":           {given{Before: files{"a": lines(2)}, After: files{"b": lines(499)}}, fail, []string{"501 lines (499 in b), and the limit is 500"}},
		"no limit":       {given{Config: `{"max_lines":0}`, After: files{"a": lines(501)}}, pass, nil},
		"additions only": {given{Config: `{"additions_only":true,"max_files":1}`, Before: files{"a": lines(501)}, After: files{"b": "y"}}, pass, nil},
		"not counted":    {given{Config: `{"ignore":["gen"]}`, Shared: []string{"go.sum"}, After: files{"gen/a": lines(501), "go.sum": lines(502)}}, pass, nil},
		"moved to an ignored name": {
			given{Config: `{"ignore":["gen"]}`, Before: files{"a": "x\n"}, After: files{"gen/a": lines(502)}, Renames: map[string]string{"a": "gen/a"}},
			fail, []string{"501 lines"},
		},
		"moved out of the ignored": {given{Config: `{"ignore":["gen"]}`, Before: files{"gen/a": lines(501)}, After: files{"a": lines(501)}}, fail, []string{"501 lines"}},
		"moved":                    {given{Before: files{"a": lines(501)}, After: files{"b": lines(501)}}, pass, nil},
		"source with a NUL":        {given{After: files{"a.js": "//\x00\x01\n" + lines(500)}}, fail, []string{"501 lines"}},
		"picture":                  {given{After: files{"a.png": "\x89PNG\r\n\x1a\n\x00" + lines(501)}}, pass, nil},
		"other limits": {
			given{Config: `{"max_files":1,"max_file_lines":2,"max_commits":1}`, After: files{"a": lines(2), "b": lines(3)}, Commits: make([]sdk.Commit, 2)},
			fail, []string{"b:0: changes 3 lines", "2 files", "2 commits"},
		},
	}.run(t, "size")
}

func TestCompanion(t *testing.T) {
	const (
		whole = `{"rules":[{"if":["src"],"ignore":["**/*.md"],"then":["NEWS","src/news"]}]}`
		each  = `{"rules":[{"if":["**/*.go"],"ignore":["**/*_test.go"],"on":["added","deleted"],"each":["{dir}/{stem}_test.go","e2e/{name}.txt"],"message":"test it"}]}`
	)
	table{
		"alone":             {given{Config: whole, After: files{"src/a": "1", "src/b": "2"}}, fail, []string{"src/a:0: added with no edit to NEWS or src/news; update that in the same change (also for 1 more)"}},
		"together":          {given{Config: whole, After: files{"src/a": "1", "NEWS": "2"}}, pass, nil},
		"not triggered":     {given{Config: whole, Before: files{"src/news/a": "0"}, After: files{"src/a.md": "1", "b": "2"}}, pass, nil},
		"moved away":        {given{Config: whole, Before: files{"src/a": "1"}, After: files{"a": "1"}}, fail, []string{"src/a:0: moved away"}},
		"companion deleted": {given{Config: whole, Before: files{"NEWS": "2"}, After: files{"src/a": "1"}}, fail, []string{"src/a"}},
		"companion moved":   {given{Config: whole, Before: files{"b": "2"}, After: files{"src/a": "1", "NEWS": "2"}}, fail, []string{"src/a"}},
		"each its own": {
			given{Config: each, After: files{"a.go": "1", "a_test.go": "2", "p/a.go": "3", "p/b.go": "4", "e2e/b.go.txt": "5"}},
			fail, []string{"p/a.go:0: added with no edit to p/a_test.go or e2e/a.go.txt; test it"},
		},
		"another status":   {given{Config: each, Before: files{"a.go": "1"}, After: files{"a.go": "2"}}, pass, nil},
		"deleted together": {given{Config: each, Before: files{"a.go": "1", "a_test.go": "2"}}, pass, nil},
	}.run(t, "companion")
}

func TestMessage(t *testing.T) {
	commit := func(config, text string) given {
		return given{Config: config, Commits: []sdk.Commit{{ID: "0123456789", Author: "Ana <ana@example.com>", Message: text}}}
	}
	task := func(config, title, body string) given {
		return given{Config: config, Task: sdk.Task{Title: title, Objective: body}}
	}
	const refs, signed = `{"trailers":{"Refs":"^#\\d+$"}}`, `{"signed_off":true}`
	merge := []sdk.Commit{{Message: "Merge main", Merge: true}}
	table{
		"characters, not bytes": {task(`{"max_title":72}`, strings.Repeat("é", 72), ""), pass, nil},
		"no limit by default":   {commit("", strings.Repeat("a", 200)), pass, nil},
		"long":                  {commit(`{"max_title":72}`, strings.Repeat("a", 73)+"\n\nb"), fail, []string{"73 characters"}},
		"title":                 {task(`{"title":"^[A-Z]+-\\d+ ","message":"name the ticket"}`, "Fix", ""), fail, []string{"\"Fix\" needs a title that matches `^[A-Z]+-\\d+ `; name the ticket"}},
		"forbidden":             {commit(`{"forbid":["^fixup!"]}`, "fixup! a"), fail, []string{`commit 0123456 "fixup! a" has a title that matches the forbidden`}},
		"a key is not quoted":   {commit(`{"types":["fix"]}`, "ghp_"+newNoise().of(base62, 36)), fail, []string{"commit 0123456 (a title with a key in it) needs"}},
		"task only":             {commit(`{"in":["task"],"types":["fix"]}`, "a"), pass, nil},
		"commits only":          {task(`{"in":["commits"],"types":["fix"]}`, "a", ""), pass, nil},
		"types":                 {task(`{"types":["feat","fix"]}`, "a", ""), fail, []string{"feat or fix"}},
		"body with CRLF":        {task(`{"body":"(?m)^Closes #\\d+$"}`, "a", "Closes #1\r\nb"), pass, nil},
		"an unfilled template":  {task(`{"body":"\\S"}`, "a", "<!-- Why?\n-->\n<!-- How? -->"), fail, []string{"needs a body"}},
		"trailer":               {commit(refs, "a\r\n\r\nb\r\n\r\nrefs: #12\r\nOther: x\r\n\r\n"), pass, nil},
		"trailer's value":       {commit(refs, "a\n\nRefs: none"), fail, []string{"trailer that matches"}},
		"trailer too early":     {commit(refs, "a\n\nRefs: #12\n\nb"), fail, []string{"last paragraph"}},
		"trailer in the title":  {commit(refs, "a\nRefs: #12"), fail, []string{"last paragraph"}},
		"signed off":            {commit(signed, "a\n\nSigned-off-by: A. <ANA@example.com>"), pass, nil},
		"signed by another":     {commit(signed, "a\n\nSigned-off-by: Ana <ben@example.com>"), fail, []string{"Signed-off-by: Ana <ana@example.com>"}},
		"merges passed over":    {given{Config: signed, Commits: merge}, pass, nil},
		"merges refused":        {given{Config: `{"no_merges":true}`, Commits: merge}, fail, []string{"is a merge; rebase"}},
	}.run(t, "message")
}

func TestIsConventional(t *testing.T) {
	for title, want := range map[string]bool{
		"fix: a": true, "Fix(api): a: b": true, "fix!: a": true, "fix(a/b)!: a": true,
		"fix": false, "fix:a": false, "fixes: a": false, "fix(): a": false, "fix(a: b": false, "fix(a)b: c": false, "fix (a): b": false,
	} {
		assert.Equal(t, want, isConventional(title, []string{"fix"}), title)
	}
}

func TestBanned(t *testing.T) {
	const config = `{"excuse":"allow-banned","ignore":["vendor"],"rules":[
		{"text":"NOCOMMIT"},
		{"regexp":"(?i)\\bprint\\(.*\\)$","paths":["**/*.py"],"ignore":["tools"],"message":"use the logger"}]}`
	table{
		"text":   {given{Config: config, After: files{"a": "nocommit\nx NOCOMMIT\n"}}, fail, []string{`a:2: adds the banned "NOCOMMIT"; remove it`}},
		"regexp": {given{Config: config, After: files{"a.py": "sprint(1)\r\nPrint(2)\r\n"}}, fail, []string{"a.py:2: adds a match of the banned `(?i)\\bprint\\(.*\\)$`; use the logger"}},
		"other files": {
			given{Config: config, After: files{"a.js": "print(1)", "tools/a.py": "print(2)", "vendor/a": "NOCOMMIT", ".sluice/policy.jsonc": config}}, pass, nil,
		},
		"one choice of a regexp": {given{Config: `{"rules":[{"regexp":"foo|quux"}]}`, After: files{"a": "quux", "b": "fo"}}, fail, []string{"a:1:"}},
		"a regexp with no text":  {given{Config: `{"rules":[{"regexp":"\\d"}]}`, After: files{"a": "1", "b": "x"}}, fail, []string{"a:1:"}},
		"old lines":              {given{Config: config, Before: files{"a": "NOCOMMIT 1\nNOCOMMIT 2\n"}, After: files{"a": "NOCOMMIT 1\nb\n"}}, pass, nil},
		"excused":                {given{Config: config, After: files{"a": "NOCOMMIT # allow-banned"}}, pass, nil},

		"moved under a rule":       {given{Config: config, Before: files{"tools/a.py": "NOCOMMIT\nprint(1)"}, After: files{"a.py": "NOCOMMIT\nprint(1)"}}, fail, []string{"a.py:2: adds a match"}},
		"moved out of the ignored": {given{Config: config, Before: files{"vendor/a": "NOCOMMIT"}, After: files{"a": "NOCOMMIT"}}, fail, []string{"a:1:"}},
		"moved within a rule":      {given{Config: config, Before: files{"a": "NOCOMMIT"}, After: files{"b": "NOCOMMIT"}}, pass, nil},
		"NUL in the text":          {given{Config: config, After: files{"a.sh": "\nNO\x00COMMIT"}}, fail, []string{"a.sh:2:"}},
		"UTF-16":                   {given{Config: `{"rules":[{"text":"é"}]}`, After: files{"a": "\xfe\xff\x00\n\x00\xe9"}}, fail, []string{"a:2:"}},
		"picture":                  {given{Config: config, After: files{"a.png": "\x89PNG\r\n\x1a\n\x00NOCOMMIT"}}, pass, nil},
	}.run(t, "banned")
}

func TestClues_NeverHideAMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(n int, parts ...string) (text string) {
		for range 1 + random.IntN(n) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	dismissed := 0
	for range 3000 {
		source := join(6, "k", "s", "Ks", "é", "|", "(k|sk)", "(?i)", "*", "+", "?", "{0,2}", "{2}", ".", `\b`, "[kK]", "(s|)")
		tree, err := syntax.Parse(source, syntax.Perl)
		if err != nil {
			continue
		}
		re, found := regexp.MustCompile(source), cluesOf(tree)
		for range 20 {
			if line := join(5, "k", "K", "\u212a", "s", "S", "ſ", "é", " ", "\xff", ""); !found.admit(line) {
				dismissed++
				require.False(t, re.MatchString(line), "%q in %q", source, line)
			}
		}
	}
	assert.Greater(t, dismissed, 5000)
}

func TestUnusableRulesAreNoPass(t *testing.T) {
	for _, c := range [][3]string{
		{"approvals", `{"min":2,"from":["ana","@Ana"]}`, "min is 2, but from names only 1"},
		{"approvals", `{"min":0,"or":[{"from":[]}]}`, "names only 0"},
		{"protected-paths", `{"min":2,"from":["ana"]}`, "from names only 1"},
		{"protected-paths", `{"paths":["db","!db/seeds"]}`, "with.paths[1]: pattern \"!db/seeds\" starts with"},
		{"protected-paths", `{"paths":["../db"]}`, `has a ".." segment`},
		{"companion", `{"rules":[{"if":["a"]}]}`, `with.rules[0]: give "if", and either`},
		{"companion", `{"rules":[{"if":["a"],"each":["{base}.txt"]}]}`, "no placeholder but"},
		{"message", `{"title":"("}`, "with.title: error parsing regexp"},
		{"banned", `{"rules":[{"regexp":"a(?=b)"}]}`, "with.rules[0].regexp: error parsing regexp"},
		{"banned", `{"rules":[{"regexp":""}]}`, "give either"},
		{"banned", `{"rules":[{"text":"a","regexp":"b"}]}`, "give either"},
	} {
		_, err := sdktest.Evaluate(c[0], given{Config: c[1]})
		require.ErrorContains(t, err, c[2])
	}
}
