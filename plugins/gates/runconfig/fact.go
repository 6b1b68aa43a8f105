package runconfig

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/sdk"
)

type kind uint8

const (
	command   kind = iota // a line that runs tests
	option                // on a command, it narrows the run
	breadth               // on a command, it widens the run
	setting               // it switches tests off or ignores their failure
	exclusion             // an entry in a list of what to leave out
	inclusion             // an entry in a list of what to run
	threshold             // a least coverage
)

// topic is what makes two facts the same, wherever they stand.
type topic struct {
	kind        kind
	name, entry string
}

// fact is something that a line says about how tests run. Findings quote only
// its name, which is one of this package's own words.
type fact struct {
	topic
	path, text string
	line       int
	value      float64
	excused    bool
	// needs, unless nil, is true once the step or job of a CI setting runs tests.
	needs *bool
}

func (f fact) findingf(format string, args ...any) sdk.Finding {
	return sdk.Line{Path: f.path, Number: f.line}.Findingf(format, args...)
}

// reader collects the facts of one file.
type reader struct {
	facts []fact
	here  fact
	// scopes are the keys around the line, outermost first.
	scopes []scope
}

// scope is a file, a section or a key, with the lines indented beneath it.
type scope struct {
	indent    int
	runsTests *bool // whether a line beneath it does
	// These are inherited, so that no line needs to read all the scopes.
	list                    topic
	tests, coverage, matrix bool
}

func read(file, text string) []fact {
	r := reader{here: fact{path: file}}
	name := strings.ToLower(path.Base(file))
	root := scope{indent: -1}.named(name)
	r.scopes = []scope{root}
	continued := ""
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		r.here.line++
		code := strings.TrimLeft(line, " \t")
		indent := len(line) - len(code)
		code, _, _ = strings.Cut(strings.TrimSpace(code), " #")
		switch {
		case code == "" || code[0] == '#' || code[0] == ';' || strings.HasPrefix(code, "//") || strings.HasPrefix(code, "<!--"):
		case strings.HasSuffix(code, `\`) && len(continued) < maxCommand:
			continued += strings.TrimSuffix(code, `\`) + " "
		case indent == 0 && code[0] == '[' && len(code) > 2: // a section
			r.scopes = []scope{root.named(strings.ToLower(code))}
		default:
			r.line(indent, continued+code)
			continued = ""
		}
	}
	listsTests := strings.Contains(text, "[[test]]") // so Cargo need not look for them
	return slices.DeleteFunc(r.facts, func(f fact) bool {
		return f.needs != nil && !*f.needs || f.name == "autotests" && listsTests
	})
}

// maxCommand bounds a line joined from several, which keeps joining linear.
const maxCommand = 4 << 10

// named returns the scope within s of a file, section or key.
func (s scope) named(name string) scope {
	s.coverage = s.coverage || containsAny(name, "coverage", "codecov", "nyc", "c8", "taprc", "jacoco", "limit")
	s.matrix = s.matrix || name == "matrix"
	s.tests = s.tests || containsAny(name, "test", "jest", "mocha", "playwright", "surefire")
	return s
}

func (r *reader) add(t topic) {
	r.here.topic = t
	r.facts = append(r.facts, r.here)
}

func (r *reader) line(indent int, code string) {
	r.here.text = code
	if strings.HasPrefix(code, "- ") { // YAML may put items level with their key
		indent++
	}
	for r.scopes[len(r.scopes)-1].indent >= indent {
		r.scopes = r.scopes[:len(r.scopes)-1]
	}
	key, value := split(code)
	s := r.scopes[len(r.scopes)-1]
	inList := s.list.name != ""
	if !inList {
		s = s.named(strings.ToLower(key))
		s.list = s.listOf(key)
	}
	parent := s.runsTests
	s.indent, s.runsTests = indent, new(bool)
	if strings.HasPrefix(code, "- ") { // the first key of a step
		parent = s.runsTests
	}
	r.scopes = append(r.scopes, s)

	switch {
	case inList:
		r.entries(s.list, code)
	case s.list.name != "":
		r.entries(s.list, value)
	case excusesStep(key, value):
		r.add(topic{kind: setting, name: key})
		r.facts[len(r.facts)-1].needs = parent
	case switchesOff(s, key, value):
		r.add(topic{kind: setting, name: key})
	case isThreshold(s, key):
		r.threshold(key, value)
	case key != "name" && key != "description":
		r.command(key, code)
	}
}

// split reads `key: value`, `"key": value,`, `key = value` and `<key>value</key>`.
func split(code string) (key, value string) {
	code = strings.TrimLeft(code, `-<"' `)
	end := strings.IndexAny(code, `:=>"' (`)
	if end < 0 {
		return code, ""
	}
	value, _, _ = strings.Cut(code[end:], "</")
	return code[:end], strings.Trim(value, `:=>"' (),`)
}

func (s scope) listOf(key string) topic {
	switch key {
	case "testPathIgnorePatterns", "coveragePathIgnorePatterns", "testIgnore", "norecursedirs", "collect_ignore", "collect_ignore_glob",
		"collect_ignore.append", "excludeTestsMatching", "excludedGroups":
		return topic{kind: exclusion, name: key}
	case "exclude", "excludes", "ignore", "omit":
		// In CI, "exclude" trims a matrix of platforms.
		if s.coverage || s.tests && !s.matrix {
			return topic{kind: exclusion, name: key}
		}
	case "testpaths", "testMatch", "testRegex", "python_files", "collectCoverageFrom":
		return topic{kind: inclusion, name: key}
	}
	return topic{}
}

func (r *reader) entries(list topic, text string) {
	for _, entry := range strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" \t,[]\"'`", c) }) {
		if entry == "-" || strings.HasPrefix(entry, "</") {
			continue
		}
		t := list
		if t.entry = entry; entry[0] == '!' {
			t.kind = exclusion
		}
		r.add(t)
	}
}

// excusesStep is true of what lets a step or job of CI fail, or never run.
func excusesStep(key, value string) bool {
	switch key {
	case "continue-on-error", "allow_failure", "continueOnError", "soft_fail":
		return value == "true"
	case "if":
		return value == "false" || value == "${{ false }}"
	}
	return false
}

func switchesOff(s scope, key, value string) bool {
	switch key {
	case "passWithNoTests", "skipTests", "maven.test.skip", "testFailureIgnore", "ignoreFailures", "test.ignoreFailures":
		return value == "true"
	case "skip", "informational":
		return value == "true" && (s.tests || s.coverage)
	case "test", "doctest", "autotests", "test.enabled", "check-coverage":
		return value == "false"
	case "enabled":
		return value == "false" && s.tests
	case "testNamePattern", "default-filter":
		return true
	case "def":
		return containsAny(value, "pytest_ignore_collect", "pytest_collection_modifyitems")
	}
	return false
}

func isThreshold(s scope, key string) bool {
	switch key {
	case "fail_under", "fail-under":
		return true
	case "lines", "branches", "functions", "statements", "target", "minimum":
		return s.coverage
	}
	return false
}

func (r *reader) threshold(name, text string) {
	digits := text[:len(text)-len(strings.TrimLeft(text, "0123456789."))]
	if value, err := strconv.ParseFloat(digits, 64); err == nil {
		r.here.value = value
		r.add(topic{kind: threshold, name: name})
	}
}

// command notes a line that runs tests or holds their options, and its options.
func (r *reader) command(key, code string) {
	if !strings.Contains(code, "est") && !containsAny(code, "addopts", "mocha", "tap", "tox", "mvn", "gradle", "make", "cover", "unit", "lines") {
		return
	}
	words := strings.FieldsFunc(code, func(c rune) bool { return strings.ContainsRune(" \t\"',=@[]", c) })
	runs := runsTests(key, words, code)
	if runs {
		r.add(topic{kind: command})
		for i := len(r.scopes) - 1; i > 0 && !*r.scopes[i].runsTests; i-- {
			*r.scopes[i].runsTests = true
		}
	}
	for i, word := range words {
		next := ""
		if i+1 < len(words) {
			next = words[i+1]
		}
		switch word {
		case "--cov-fail-under", "--fail-under", "--fail-under-lines", "--lines", "--branches", "--functions", "--statements":
			r.threshold(word, next)
		}
		if !runs && key != "addopts" {
			continue
		}
		switch word {
		case "-run", "-skip", "-short", "-k", "--ignore", "--ignore-glob", "--deselect", "--skip", "--exclude", "--grep", "--no-run",
			"--testPathIgnorePatterns", "--testNamePattern", "--passWithNoTests", "--collect-only", "--no-cov",
			"-DskipTests", "-Dmaven.test.skip", "-Dmaven.test.failure.ignore", "-Dtest", "--tests":
			r.add(topic{kind: option, name: word})
		case "||", "-x", "-m":
			if word == "||" && slices.Contains([]string{"true", ":", "echo"}, next) || word == "-x" && next == "test" || word == "-m" && next == "not" {
				r.add(topic{kind: option, name: word + " " + next})
			}
		case "./...", "-race", "--workspace", "--all-features":
			r.add(topic{kind: breadth, name: word})
		}
	}
}

func runsTests(key string, words []string, code string) bool {
	if slices.Contains(words, "install") && !strings.Contains(code, "&&") || slices.Contains(words, "import") {
		return false
	}
	for i, word := range words {
		switch word = path.Base(word); word {
		case "go", "$(GO)", "cargo", "npm", "pnpm", "yarn", "bun", "deno", "node", "make", "mvn", "mvnw", "gradle", "gradlew", "playwright":
			return slices.ContainsFunc(words[i+1:], func(w string) bool {
				return w == "verify" || strings.HasPrefix(w, "test") || strings.HasSuffix(w, "test") && !strings.HasSuffix(w, "latest")
			})
		case "pytest", "jest", "vitest", "mocha", "tap", "tape", "tox", "unittest", "gotestsum":
			// As a key or alone in a list, it names a dependency or a section.
			dependency := word == key && (len(words) == 1 && code != word || len(words) > 1 && strings.ContainsAny(words[1][:1], ":^~<>0123456789{"))
			if !dependency && !strings.Contains(code, "[") && key != "deps" {
				return true
			}
		}
	}
	return false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
