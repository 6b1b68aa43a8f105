package script_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/host/policy/script"
)

func TestLine(t *testing.T) {
	for line, want := range map[string]string{
		"./test.sh a.txt":                                                   "test.sh",
		"test -e a.txt && grep x a.txt; cat b.sh":                           "",
		"go test ./... && /usr/bin/true ../x/y":                             "",
		"sh ../outside.sh; sh ~/mine.sh; sh $X/a":                           "",
		`CI=1 bash -euo pipefail "ci/my test.sh" b`:                         "ci/my test.sh",
		"bash -ec 'cd ci && . ./env.sh'":                                    "ci/env.sh",
		"(cd a && ./t); ./u; cd b; cd -; ./v":                               "a/t,u,v",
		"if test -d a; then cd a; fi; ./t":                                  "a/t,t",
		"cd /tmp && ./t":                                                    "",
		"env A=b timeout 5m python3.12 -X dev t.py":                         "t.py",
		"uv run --with x python -u t.py data.py":                            "t.py",
		"python -m pytest -c ci/p.ini tests/a.py":                           "ci/p.ini,pytest.py,pytest/__main__.py",
		"python -c 'import a' b":                                            "",
		"node -r ./hook.js run.js":                                          "hook.js,run.js",
		"node --test a.test.js":                                             "",
		"npx tsx ci/check.ts":                                               "ci/check.ts",
		"make -j4 -C sub test":                                              "sub/GNUmakefile,sub/Makefile,sub/makefile",
		"make -fci.mk test":                                                 "ci.mk",
		"sh <t.sh; cat u.sh | bash":                                         "t.sh,u.sh",
		`D=ci; sh "$D/t.sh"; "$PWD"/u; ${P:-sh} v`:                          "ci/t.sh,u,v",
		`for f in a.sh ci/*.sh; do sh "$f"; done`:                           "a.sh,ci/*.sh",
		`test "$(sh app.sh)" = 4`:                                           "app.sh",
		`"$(git rev-parse --show-toplevel)/t"`:                              "t",
		"docker run -v .:/w image sh ci/t.sh":                               "ci/t.sh",
		"flock /tmp/l ./t.sh; shellcheck ./a.sh":                            "t.sh",
		`find . -name '*.sh' -exec ./l.sh {} +`:                             "l.sh",
		`eval "$(cat a)"; sh -c "$(cat b)"; bash <(cat c); echo "$(cat d)"`: "a,b,c",
		"bash -s <t.sh; python - <c.py; sh u.sh <data":                      "c.py,t.sh,u.sh",
		"python -um ci.c":                                                   "ci/c.py,ci/c/__main__.py",
		"node --test-reporter spec run.js":                                  "run.js",
		"java -cp lib C.java; cmake -P t.cmake":                             "C.java,t.cmake",
		"go -C a run ./c; go vet -vettool=./x ./...":                        "a/c/*.go,x",
		"go run ./tools/check ./...":                                        "tools/check/*.go",
		`ci\test.cmd`:                                                       "ci/test.cmd",
	} {
		assert.Equal(t, want, strings.Join(script.Line(line).Paths(), ","), line)
	}
	assert.Equal(t, []string{"ci/wrap.sh"}, script.Argv([]string{"{dir}/ci/wrap.sh", "--bind", "{dir}"}).Paths())
}

func TestLine_Ends(t *testing.T) {
	for _, start := range []string{`A='eval "$A"'; eval "$A";`, "A=a;" + strings.Repeat("A=$A$A;", 99), strings.Repeat("case a in esac;", 99)} {
		assert.Equal(t, []string{"t"}, script.Line(start+"./t").Paths())
	}
}

func FuzzLine(f *testing.F) {
	f.Add(`cd a && for f in *.sh; do env PYTHONPATH=x sh -c "$f" <b; done | cat`)
	f.Fuzz(func(t *testing.T, line string) {
		use := script.Line(line)
		for _, path := range use.Paths() {
			assert.False(t, strings.HasPrefix(path, "../") || strings.HasPrefix(path, "/"), path)
		}
		script.Relocate(line, "root", use.Scripts)
		script.Prepend(line, "PYTHONPATH", "first")
	})
}

func pom(properties, version, surefire string) string {
	return `<?xml version="1.0" encoding="ISO-8859-1"?><project><properties>` + properties + "</properties><dependencies><dependency><scope>test</scope><version>" + version +
		"</version></dependency></dependencies><build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>" + version + "</version>" + surefire +
		"</plugin></plugins></build></project>"
}

func TestSettingsIn(t *testing.T) {
	for _, c := range []struct {
		line, file, before, after string
		differ                    bool
	}{
		{"pnpm test", "a/package.json", `{"scripts": {"test": "jest"}}`, `{"scripts": {"test": "true"}}`, true},
		{"pnpm test", "package.json", `{"scripts": {"a": "1", "b": "2"}}`, "\ufeff" + `{"dependencies": {"x": "2"}, "scripts": {"b": "2", "a": "1"}}`, false},
		{"go test ./...", "package.json", `{"scripts": {"test": "jest"}}`, `{}`, false},
		{"npm test", "package.json", `{}`, `{broken`, true},
		{"sh test.sh", "tests/conftest.py", "", "collect_ignore = ['a.py']", true},
		{"", "pytest.ini", "", "[pytest]", false},
		{"pytest", "pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-q'", "tool.pytest.ini_options.addopts = '--co'", true},
		{"pytest", "pyproject.toml", "[project]\ndependencies = ['a']", "[project]\ndependencies = ['b']", false},
		{"tox", "setup.cfg", "[metadata]\nversion = 1\n[tool:pytest]\na = b", "[metadata]\r\nversion = 2\r\n[tool:pytest]\r\na = b", false},
		{"mvn test", "pom.xml", pom("", "1.0", ""), pom("<skipTests>true</skipTests>", "1.0", ""), true},
		{"./mvnw verify", "a/pom.xml", pom("", "1.0", ""), pom("", "1.0", "<configuration><excludes><exclude>A</exclude></excludes></configuration>"), true},
		{"mvn test", "pom.xml", pom("<testng>7.1</testng>", "1.0", ""), "\ufeff" + pom("<testng>7.2</testng><!-- new -->\r\n", "2.0-M1", ""), false},
		{"mvn test", "pom.xml", "<project><modules><module>a</module></modules></project>", "<project/>", true},
		{"mvn test", "pom.xml", "<project/>", "<project>", true},
		{"gradle test", "build.gradle", "test {\n  maxHeapSize = '1g'\n}", "test\n{\n  maxHeapSize = '1g'\n  exclude '**/A*'\n}", true},
		{"gradle test", "build.gradle", "test {\n  exclude '**/A*'\n}", "test\r\n{ // slow\r\n exclude '**/A*' }\r\nversion = '2'", false},
		{"sh ci.sh", "build.gradle.kts", "", "dependencies { api(a) }; tasks.withType<Test> { ignoreFailures = true }", true},
		{"./gradlew check", "build.gradle.kts", `dependencies { testImplementation("a:b:1.0") }`, "dependencies {\n testImplementation(\"a:b:2.0\")\n testImplementation(libs.c)\n}", false},
		{"./gradlew check", "gradle.properties", "testngVersion=7.1", "testngVersion=7.2", false},
		{"./gradlew check", "settings.gradle", "include 'a', 'b'", "include 'a'", true},
		{"npm test", "vitest.config.mts", "a", "b", true},
	} {
		settings := script.Line(c.line).SettingsIn(c.file)
		assert.Equal(t, c.differ, settings != nil && settings([]byte(c.before)) != settings([]byte(c.after)), c)
	}
}
