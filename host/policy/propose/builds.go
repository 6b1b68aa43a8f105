package propose

import (
	"cmp"

	"github.com/sluice/sluice/host/policy/check/report"
	"github.com/sluice/sluice/host/sys/lazy"
)

func goModule(p Project) *Check {
	if !p.has("go.mod") || len(p.matching("**/*.go")) == 0 {
		return nil
	}
	return &Check{kind: "go", tool: "go", From: "go.mod", Run: "go test -json ./...", Report: report.Go, Tests: []string{"**/*_test.go", "**/testdata"}}
}

func cargoPackage(p Project) *Check {
	if !p.has("Cargo.toml") {
		return nil
	}
	return &Check{
		kind: "rust", tool: "cargo", From: "Cargo.toml", Run: "cargo test --workspace --no-fail-fast",
		Report: report.Cargo, Tests: []string{"**/tests", "**/tests.rs", "**/*.snap"},
	}
}

func mavenProject(p Project) *Check {
	if !p.has("pom.xml") {
		return nil
	}
	c := &Check{
		kind: "maven", tool: "mvn", From: "pom.xml", Run: "mvn --batch-mode test",
		Report: report.JUnit, ReportFile: "**/target/surefire-reports/TEST-*.xml", Tests: []string{"**/src/test"},
	}
	if p.has("mvnw") {
		c.tool, c.Run = "java", "sh mvnw --batch-mode test"
	}
	return c
}

func gradleProject(p Project) *Check {
	from := p.first("build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle")
	if from == "" || p.has("pom.xml") { // both would run the same tests
		return nil
	}
	c := &Check{
		kind: "gradle", tool: "gradle", From: from, Run: "gradle --no-daemon --continue test",
		Report: report.JUnit, ReportFile: "**/build/test-results/**/*.xml", Tests: []string{"**/src/test"},
	}
	if p.has("gradlew") {
		c.tool, c.Run = "java", "sh gradlew --no-daemon --continue test"
	}
	return c
}

var testTarget = lazy.Regexp(`(?m)^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *::?(?:[^=:]|$)`)

func makeTarget(p Project) *Check {
	from := cmp.Or(p.first("GNUmakefile", "makefile"), "Makefile")
	if !testTarget().Match(p.content(from)) {
		return nil
	}
	return &Check{kind: "make", tool: "make", From: from, Run: "make test"}
}
