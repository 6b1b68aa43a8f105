package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
)

var (
	tapPoint     = lazy.Regexp(`^((?:    )*)(not )?ok(?: +(\d+))?(?: +-)?(?: +(.*))?$`)
	tapDirective = lazy.Regexp(`(?i)(?:^|\s)#\s*(skip|todo|time=)`)
	tapPlan      = lazy.Regexp(`^1\.\.(\d+)\s*(#.*)?$`)
	tapEscapes   = strings.NewReplacer(`\#`, "#", `\\`, `\`)
)

// tapReader reads the Test Anything Protocol, and shows all but the tests that pass. It takes
// several streams in a row as one.
type tapReader struct {
	*Collector
	printer
	// ended are the tests so far. A subtest comes before its parent, which then names its suite.
	ended []tapTest
	// planned and points count the tests at the top.
	planned, points int
	hasPlan         bool
	// explaining is true after a test that failed, and quiet after one that did not.
	explaining, quiet, inYAML bool
}

type tapTest struct {
	Test
	depth int
	said  string
}

func (r *tapReader) read(line string) {
	text := strings.TrimSpace(line)
	if r.inYAML || text == "---" && (r.quiet || r.explaining) {
		r.inYAML = text != "..."
		r.explain(line)
		return
	}
	if point := tapPoint().FindStringSubmatch(line); point != nil {
		r.point(len(point[1])/4, point[2] == "", point[3], point[4])
		r.explain(line)
		return
	}
	r.quiet = false
	if plan := tapPlan().FindStringSubmatch(line); plan != nil {
		count, _ := strconv.Atoi(plan[1]) // one that is too large matches no count
		r.planned, r.hasPlan, r.explaining = r.planned+count, true, false
	} else if strings.HasPrefix(strings.ToLower(text), "bail out!") {
		r.fail("the runner bailed out")
	} else if strings.HasPrefix(text, "# Subtest") || tapPlan().MatchString(text) {
		r.explaining = false
		return
	}
	r.explain(line)
}

// explain shows a line unless it is about a test that passed.
func (r *tapReader) explain(line string) {
	if r.quiet {
		return
	}
	r.print(line + "\n")
	if last := len(r.ended) - 1; r.explaining && len(r.ended[last].said) < 2<<10 {
		r.ended[last].said += line[:min(len(line), 1<<10)] + "\n"
	}
}

func (r *tapReader) point(depth int, ok bool, number, name string) {
	status := abi.TestFailed
	if ok {
		status = abi.TestPassed
	}
	if at := tapDirective().FindStringSubmatchIndex(name); at != nil {
		if !strings.EqualFold(name[at[2]:at[3]], "time=") {
			status = abi.TestSkipped
		}
		name = name[:at[0]]
	}
	name = cmp.Or(tapEscapes.Replace(strings.TrimSpace(name[:min(len(name), maxNameBytes)])), "test "+number)
	if depth == 0 {
		r.points++
	}
	r.quiet, r.explaining = status != abi.TestFailed, false
	if depth > maxDepth || len(r.ended) > MaxTests {
		r.fail("the report has more than %d tests or %d levels", MaxTests, maxDepth)
		return
	}
	first := len(r.ended)
	for ; first > 0 && r.ended[first-1].depth > depth; first-- {
		child := &r.ended[first-1]
		child.Suite, child.depth = strings.TrimSuffix(name+" > "+child.Suite, " > "), depth
	}
	// A parent counts only if it fails by itself.
	children := r.ended[first:]
	if len(children) == 0 || status == abi.TestFailed && !slices.ContainsFunc(children, func(t tapTest) bool { return t.Status == abi.TestFailed }) {
		r.ended = append(r.ended, tapTest{Test: Test{abi.TestID{Name: name}, status}, depth: depth})
		r.explaining = status == abi.TestFailed
	}
}

func (r *tapReader) end() {
	for _, test := range r.ended {
		if test.Status == abi.TestFailed {
			test.Status = failure(test.said)
		}
		r.add(test.TestID, test.Status)
	}
	switch r.found = r.found || r.hasPlan; {
	case r.found && !r.hasPlan:
		r.fail("the report has no plan, so it may not be whole")
	case r.planned != r.points:
		r.fail("the report plans %d tests, but has %d", r.planned, r.points)
	}
}
