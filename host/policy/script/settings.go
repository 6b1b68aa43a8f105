package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// Settings returns the part of a file's content that steers how tests run, in a form
// that can be compared. It is "" if there is none, or no file.
type Settings func(content []byte) string

// SettingsIn returns how to read a file, or nil if these commands would not obey it. What
// only a test runner reads counts whatever they are, since a script may start that runner.
func (u Use) SettingsIn(file string) Settings {
	file = "/" + strings.ToLower(file)
	if len(u.Programs) == 0 || strings.Contains(file, "/node_modules/") || strings.Contains(file, "/testdata/") {
		return nil
	}
	name := path.Base(file)
	stem := strings.TrimSuffix(name, path.Ext(name))
	runs := func(programs string) bool {
		return slices.ContainsFunc(u.Programs, func(program string) bool { return listed(programs, program) })
	}
	packages := runs("npm pnpm yarn bun turbo nx lerna")
	switch {
	case listed("pytest.ini .pytest.ini pytest.toml .pytest.toml conftest.py tox.ini tox.toml .coveragerc .rspec phpunit.xml phpunit.xml.dist phpunit.dist.xml nextest.toml junit-platform.properties testng.xml", name),
		listed("jest.config vitest.config vitest.workspace playwright.config cypress.config karma.conf ava.config .mocharc .nycrc .c8rc", stem),
		listed(".nycrc .c8rc .taprc", name),
		packages && listed(".npmrc .yarnrc bunfig.toml turbo.json", name),
		runs("make gmake") && path.Ext(name) == ".mk",
		runs("cargo") && strings.HasSuffix(path.Dir(file), "/.cargo"),
		strings.HasSuffix(file, "/.mvn/maven.config"), strings.HasSuffix(file, "/.mvn/jvm.config"),
		runs("golangci-lint") && stem == ".golangci",
		runs("eslint") && (listed("eslint.config .eslintrc", stem) || listed(".eslintrc .eslintignore", name)),
		runs("ruff") && listed("ruff.toml .ruff.toml", name),
		runs("mypy") && listed("mypy.ini .mypy.ini", name):
		return whole
	case name == "package.json" && packages:
		return keys(decodeJSON, "scripts config workspaces jest mocha ava nyc c8")
	case name == "package.json":
		return keys(decodeJSON, "jest mocha ava nyc c8")
	case name == "composer.json" && runs("composer"):
		return keys(decodeJSON, "scripts")
	case listed("deno.json deno.jsonc", name) && runs("deno"):
		return keys(decodeJSON, "tasks test exclude")
	case name == "pyproject.toml":
		parts := []string{"tool.pytest tool.tox tool.coverage tool.poe tool.pdm.scripts"}
		for _, program := range []string{"ruff", "mypy", "hatch"} {
			if runs(program) {
				parts = append(parts, "tool."+program)
			}
		}
		return keys(toml.Unmarshal, strings.Join(parts, " "))
	case name == "cargo.toml" && runs("cargo"):
		return keys(toml.Unmarshal, "test package.autotests lib.test lib.doctest lib.harness workspace.default-members workspace.exclude")
	case name == "pom.xml":
		return mavenSettings
	case strings.HasSuffix(strings.TrimSuffix(name, ".kts"), ".gradle"), name == "gradle.properties":
		return gradleSettings
	case name == "setup.cfg":
		return testSections
	case stem == "vite.config":
		return func(content []byte) string {
			if bytes.Contains(content, []byte("vitest")) || bytes.Contains(content, []byte("test:")) {
				return whole(content)
			}
			return ""
		}
	}
	return nil
}

func whole(content []byte) string {
	if content == nil {
		return ""
	}
	return "file: " + string(content) // even an empty one can hide another's settings
}

func decodeJSON(content []byte, into any) error {
	content, err := hujson.Standardize(bytes.Clone(content))
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

// keys reads the values at some dotted keys, or all of a file that cannot be parsed.
func keys(decode func([]byte, any) error, dotted string) Settings {
	return func(content []byte) (found string) {
		var document any
		if content != nil && decode(bytes.TrimPrefix(content, []byte("\ufeff")), &document) != nil {
			return whole(content)
		}
		for key := range strings.FieldsSeq(dotted) {
			value := document
			for name := range strings.SplitSeq(key, ".") {
				table, _ := value.(map[string]any)
				value = table[name]
			}
			if value != nil {
				found += fmt.Sprintf("%s=%#v\n", key, value) // fmt sorts a map's keys
			}
		}
		return found
	}
}

// testSections reads the sections of a setup.cfg that are for pytest, tox or coverage.
func testSections(content []byte) string {
	var found strings.Builder
	inside := false
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		if strings.HasPrefix(line, "[") {
			inside = slices.ContainsFunc([]string{"[tool:pytest", "[tox:", "[testenv", "[coverage:"}, func(start string) bool { return strings.HasPrefix(line, start) })
		}
		if line = strings.TrimSpace(line); inside && line != "" {
			found.WriteString(line + "\n")
		}
	}
	return found.String()
}
