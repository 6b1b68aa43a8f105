package propose

import (
	"encoding/json"
	"strings"

	"github.com/sluice/sluice/host/policy/check/report"
	"github.com/sluice/sluice/host/sys/lazy"
)

type packageJSON struct {
	PackageManager  string            `json:"packageManager"`
	Scripts         map[string]string `json:"scripts"`
	Dependencies    map[string]string `json:"dependencies"`
	DevDependencies map[string]string `json:"devDependencies"`
	Workspaces      json.RawMessage   `json:"workspaces"`
}

// nodeReport is in a folder that every project ignores.
const nodeReport = "node_modules/.cache/sluice-tests"

var (
	// lastRunner finds a runner in the last command of a script, which is the one that gets added arguments.
	lastRunner = lazy.Regexp(`(?:^|[\s/])(vitest|jest|mocha)(?:\.js)?(?:\s[^&|;<>#]*)?$`)
	nodeRunner = lazy.Regexp(`\b(?:node|tsx)\s(?:[^&|;]*\s)?--test(?:\s|$)`)
)

func nodePackage(p Project) *Check {
	if !p.has("package.json") {
		return nil
	}
	var manifest packageJSON
	if err := json.Unmarshal(p.content("package.json"), &manifest); err != nil {
		return &Check{kind: "js", From: "package.json", Run: "npm test", Off: "package.json cannot be read as a package"}
	}
	script := strings.TrimSpace(manifest.Scripts["test"])
	if script == "" || strings.Contains(script, "no test specified") {
		return nil
	}
	c := &Check{kind: "js", From: "package.json"}
	c.tool, c.Setup = packageManager(p, manifest)
	if len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.Workspaces) == 0 {
		c.Setup = ""
	}
	c.Run = c.tool + " run test"
	var flags string
	switch runner := lastRunner().FindStringSubmatch(script); {
	case nodeRunner().MatchString(script) && !strings.Contains(script, "--test-reporter"):
		c.Run, c.Report = "NODE_OPTIONS=--test-reporter=tap "+c.Run, report.TAP
	case runner == nil:
	case runner[1] == "vitest":
		c.Report, c.ReportFile = report.JUnit, nodeReport+".xml"
		flags = "--reporter=default --reporter=junit --outputFile.junit=" + c.ReportFile
		c.Run = "CI=1 " + c.Run // else it may watch for edits, or write snapshots
	case runner[1] == "jest":
		c.Report, c.ReportFile = report.Jest, "node_modules/.sluice-tests.json" // Jest makes no folder
		flags = "--ci --json --outputFile=" + c.ReportFile
	case runner[1] == "mocha":
		c.Report, c.ReportFile = report.JUnit, nodeReport+".xml"
		flags = "--reporter xunit --reporter-option output=" + c.ReportFile
	}
	if flags != "" {
		if c.tool == "npm" {
			c.Run += " --"
		}
		c.Run += " " + flags
	}
	if c.Report != "" {
		c.Tests = []string{"**/*.{test,spec}.*", "**/{test,tests,__tests__,__snapshots__,__mocks__}", "test.{js,mjs,cjs}"}
	}
	return c
}

// packageManager returns the project's, and the command that installs its packages without changing a file of it.
func packageManager(p Project, manifest packageJSON) (name, install string) {
	declared, version, _ := strings.Cut(manifest.PackageManager, "@")
	locked := func(manager string, lockfiles ...string) bool {
		return declared == manager || declared == "" && p.first(lockfiles...) != ""
	}
	switch {
	case locked("pnpm", "pnpm-lock.yaml") && p.has("pnpm-lock.yaml"):
		return "pnpm", "pnpm install --frozen-lockfile"
	case declared == "pnpm":
		return "pnpm", "pnpm install --no-lockfile"
	case locked("yarn", "yarn.lock") && (p.has(".yarnrc.yml") || version != "" && !strings.HasPrefix(version, "1.")):
		return "yarn", "yarn install --immutable"
	case locked("yarn", "yarn.lock"):
		return "yarn", "yarn install --frozen-lockfile"
	case locked("bun", "bun.lock", "bun.lockb"):
		return "bun", "bun install --frozen-lockfile"
	case p.first("package-lock.json", "npm-shrinkwrap.json") != "":
		return "npm", "npm ci --no-audit --no-fund"
	}
	return "npm", "npm install --no-package-lock --no-audit --no-fund"
}
