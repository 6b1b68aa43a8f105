package propose

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sluice/sluice/host/policy/check/report"
	"github.com/sluice/sluice/host/sys/lazy"
)

type pyproject struct {
	Project struct {
		Dependencies []string            `toml:"dependencies"`
		Dynamic      []string            `toml:"dynamic"`
		Extras       map[string][]string `toml:"optional-dependencies"`
	} `toml:"project"`
	Groups map[string][]any `toml:"dependency-groups"`
}

var (
	pythonTests = []string{"**/test_*.py", "**/*_test.py", "**/tests.py"}
	// requirementFiles are the usual ones for running a project and its tests.
	requirementFiles = lazy.Regexp(`^(requirements([-_/](dev|tests?|testing|base))?|(dev|test)[-_]requirements)\.txt$`)
	pytestStyle      = lazy.Regexp(`(?m)^(async )?def test|^(import|from) pytest\b|^class Test\w*:`)
)

// maxSniffed is how many test files are read to tell which runner they need.
const maxSniffed = 50

func pythonProject(p Project) *Check {
	tests := p.matching(pythonTests...)
	from := p.first("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt")
	if from == "" { // in a project of another kind, such files are fixtures or a tool's
		if tests = p.matching("test_*.py", "{test,tests}/test_*.py"); len(tests) > 0 {
			from = tests[0]
		}
	}
	if len(tests) == 0 {
		return nil
	}
	c := &Check{kind: "python", tool: "python3", From: from, Tests: append([]string{"**/{test,tests,__snapshots__}", "**/conftest.py"}, pythonTests...)}
	var project pyproject
	if toml.Unmarshal(p.content("pyproject.toml"), &project) != nil {
		c.Off = "pyproject.toml cannot be read"
	}
	usesPytest := p.first("pytest.ini", "conftest.py", "tests/conftest.py") != "" || p.mentions("pyproject.toml", "pytest") || p.mentions("setup.cfg", "[tool:pytest]") ||
		slices.ContainsFunc(tests[:min(len(tests), maxSniffed)], func(file string) bool { return pytestStyle().Match(p.content(file)) })

	python := c.prepare(p, project, usesPytest)
	switch {
	case usesPytest:
		c.Report, c.ReportFile = report.JUnit, ".pytest_cache/junit.xml"
		c.Run = python + " -m pytest --junitxml=" + c.ReportFile
		if c.Setup == "" {
			c.Run = strings.Replace(c.Run, "python3 -m pytest", "pytest -o pythonpath=.", 1)
		}
	case p.has("manage.py"):
		c.Run, c.Report = python+" manage.py test --verbosity 2", report.Unittest
	default:
		c.Run, c.Report = python+" -m unittest discover -v", report.Unittest
		// Discovery enters only packages.
		if dir := path.Dir(tests[0]); (dir == "test" || dir == "tests") && !p.has(dir+"/__init__.py") {
			c.Run += " -s " + dir
		}
	}
	return c
}

// prepare sets the check's tool and setup, and returns the command that then starts Python.
func (c *Check) prepare(p Project, project pyproject, usesPytest bool) (python string) {
	extra, group := forTests(project.Project.Extras), forTests(project.Groups)
	switch {
	case p.has("uv.lock"):
		c.tool, c.Setup = "uv", "uv sync --locked"+flag(" --extra ", extra)+flag(" --group ", group)
		return "uv run --no-sync python"
	case p.has("poetry.lock"):
		c.tool, c.Setup = "poetry", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
		return ".venv/bin/python"
	}
	files := slices.DeleteFunc(slices.Clone(p.Paths), func(file string) bool { return !requirementFiles().MatchString(file) })
	wanted := flag(" -r ", strings.Join(files, " -r "))
	needs := len(project.Project.Dependencies) > 0 || slices.Contains(project.Project.Dynamic, "dependencies") ||
		p.mentions("setup.py", "install_requires") || p.mentions("setup.cfg", "install_requires") || len(p.matching("src/**/*.py")) > 0
	if extra != "" {
		wanted += " -e '.[" + extra + "]'"
	} else if needs && (p.has("setup.py") || p.mentions("pyproject.toml", "[project]") || p.mentions("pyproject.toml", "[build-system]")) {
		wanted += " -e ."
	}
	if wanted += flag(" --group ", group); wanted == "" {
		if usesPytest {
			c.tool = "pytest"
		}
		return "python3"
	}
	// The environment ignores itself, so that it is no part of a change.
	const install = " && .venv/bin/python -m pip install --quiet"
	c.Setup = "python3 -m venv .venv && echo '*' >.venv/.gitignore"
	if group != "" {
		c.Setup += install + " 'pip>=25.1'"
	}
	if c.Setup += install + wanted; usesPytest {
		c.Setup += " pytest"
	}
	return ".venv/bin/python"
}

// forTests returns the name of the extra or the group that tests need, or "".
func forTests[T any](lists map[string]T) string {
	names := slices.Collect(maps.Keys(lists))
	var found string
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if slices.Contains(names, name) {
			found = cmp.Or(found, name)
		}
	}
	return found
}

func flag(name, value string) string {
	if value == "" {
		return ""
	}
	return name + value
}
