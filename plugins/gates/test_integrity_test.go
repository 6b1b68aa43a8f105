package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/sdk/sdktest"
)

func TestTestIntegrity(t *testing.T) {
	const skip = "it.skip('adds', () => {\n"
	table{
		"skip": {
			given{Before: files{"a_test.go": "a\n"}, After: files{"a_test.go": "a\n\tt.Skip(\"flaky\")\r\n"}},
			fail, []string{"a_test.go:2: test skipped with t.Skip;"},
		},
		"focus":            {given{After: files{"a.test.ts": "describe.only('a', f)\n"}}, fail, []string{"a.test.ts:1: test focused with describe.only"}},
		"old skip":         {given{Before: files{"a.test.js": skip}, After: files{"a.test.js": skip + "})\n"}}, pass, nil},
		"skip reformatted": {given{Before: files{"a.test.js": skip}, After: files{"a.test.js": "  it.skip(\"adds\", ()=>{\r\n"}}, pass, nil},
		"skip moved":       {given{Before: files{"a.test.js": "a\n", "b.test.js": skip}, After: files{"a.test.js": "a\n" + skip, "b.test.js": ""}}, pass, nil},
		"skip doubled":     {given{Before: files{"a.test.js": skip}, After: files{"a.test.js": " " + skip + " " + skip}}, fail, []string{"a.test.js:2:"}},
		"skip swapped":     {given{Before: files{"a.test.js": skip}, After: files{"a.test.js": "it.skip('divides', () => {\n"}}, fail, []string{"a.test.js:1:"}},

		"deleted":              {given{Before: files{"a_test.go": "x"}}, fail, []string{"a_test.go:0: test file deleted"}},
		"renamed":              {given{Before: files{"a_test.go": "x"}, After: files{"b/c_test.go": "x"}}, pass, nil},
		"renamed out of sight": {given{Before: files{"a_test.go": "x"}, After: files{"a_test.go.off": "x"}}, fail, []string{"a_test.go renamed"}},
		"moved into testdata":  {given{Before: files{"a_test.go": "x"}, After: files{"testdata/a_test.go": "x"}}, fail, []string{"a_test.go renamed"}},
		"more tests":           {given{Config: `{"tests":["**/*_spec.rb"]}`, Before: files{"spec/a_spec.rb": "x"}}, fail, []string{"deleted"}},
		"ignored":              {given{Config: `{"ignore":["old"]}`, Before: files{"old/a_test.go": "x"}, After: files{"old/a.rs": "#[ignore]"}}, pass, nil},
	}.run(t, "test-integrity")
}

func TestTestIntegrityKnowsTestFiles(t *testing.T) {
	for path, isTest := range map[string]bool{
		"a/b_test.go": true, "test_a.py": true, "a_test.py": true, "app/tests.py": true, "a.spec.tsx": true,
		"src/__tests__/a.js": true, "test/a.mjs": true, "tests/api.rs": true, "src/test/java/A.java": true, "ATest.java": true,

		"latest.go": false, "test/util.go": false, "contests.py": false, "tests/conftest.py": false, "tests/data.json": false,
		"src/lib.rs": false, "Contest.java": false, "vendor/a_test.go": false, "test/fixtures/a.js": false, "README": false,
	} {
		got := sdktest.Run(t, "test-integrity", given{Before: files{path: "x"}})
		assert.Equal(t, isTest, got.Verdict == fail, path)
	}
}

func TestTestIntegrityKnowsMarkers(t *testing.T) {
	for path, lines := range map[string]map[string]bool{
		"a_test.go": {
			`t.Skipf("%d", n)`: true, `if slow { t.SkipNow() }`: true, `s.T().Skip("x")`: true, `/* why */ t.Skip()`: true, `FIt("a", f)`: true,
			`// t.Skip()`: false, `want := "a \" t.Skip()"`: false, `reader.Skip(3)`: false, `list.Skip(3)`: false, `t.Skipped()`: false,
		},
		"test_a.py": {
			`@pytest.mark.skip(reason="x")`: true, `@pytest.mark.xfail`: true, `@unittest.skipIf(a, "b")`: true,
			`self.skipTest("x")`: true, `pytestmark = pytest.mark.skipif(a)`: true, `raise unittest.SkipTest`: true,
			`# @pytest.mark.skip`: false, `@pytest.mark.parametrize("skip", [1])`: false, `cursor.skip(1)`: false,
		},
		"a.test.ts": {
			`xit('a', f)`: true, `test.only.each(a)('b', f)`: true, `test.describe.skip('a', f)`: true, `fit('a', f)`: true,
			`process.exit(1)`: false, `model.fit(data)`: false, `it('ignores it.only', f)`: false, ` * it.skip is banned`: false, `limit.skip(2)`: false,
		},
		"src/lib.rs": {`#[ignore]`: true, `#[test] #[ignore = "slow"]`: true, `/// #[ignore]`: false, `#[ignored_by_serde]`: false},
		"ATest.java": {`@Disabled("x")`: true, `@Test @Ignore`: true, `@IgnoreForBinding`: false, `import org.junit.Ignore;`: false},
		"a.go":       {`t.Skip()`: false},
	} {
		for line, isMarker := range lines {
			got := sdktest.Run(t, "test-integrity", given{After: files{path: line}})
			assert.Equal(t, isMarker, got.Verdict == fail, "%s: %s", path, line)
		}
	}
}
