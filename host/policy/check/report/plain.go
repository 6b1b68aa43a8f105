package report

import (
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
)

var (
	cargoTarget = lazy.Regexp(`^\s+(?:Running (?:unittests )?(\S+) \(.*?([^/\\]+)-[0-9a-f]+(?:\.exe)?\)|Doc-tests (\S+))$`)
	cargoTest   = lazy.Regexp(`^test (.+?)(?: \(line \d+\))?(?: - should panic| - compile fail| - compile)? \.\.\. (ok|FAILED|ignored)\b`)
	cargoStart  = lazy.Regexp(`^running \d+ tests?$`)
)

// cargoReader reads what Rust's test harness prints, which on stable Rust is its only report.
type cargoReader struct {
	*Collector
	printer
	target  string
	running bool
}

func (r *cargoReader) read(line string) {
	if test := cargoTest().FindStringSubmatch(line); test != nil && r.running {
		id := abi.TestID{Suite: r.target, Name: test[1]}
		if at := strings.LastIndex(id.Name, "::"); at >= 0 && !strings.Contains(id.Name, " ") {
			id.Suite, id.Name = id.Suite+" "+id.Name[:at], id.Name[at+2:]
		}
		r.add(id, map[string]abi.TestStatus{"ok": abi.TestPassed, "FAILED": abi.TestFailed, "ignored": abi.TestSkipped}[test[2]])
		if test[2] == "ok" {
			return
		}
	} else if target := cargoTarget().FindStringSubmatch(line); target != nil {
		r.target = strings.TrimSpace(target[2] + target[3] + " " + target[1])
	} else if cargoStart().MatchString(line) {
		r.found, r.running = true, true
	} else if strings.HasPrefix(line, "test result: ") {
		r.running = false
	}
	r.print(line + "\n")
}

func (r *cargoReader) end() {
	if r.running {
		r.fail("the report stops in the middle of a run")
	}
}

var (
	unittestStart   = lazy.Regexp(`^(\w+) \(([\w.]+)\)(?:$| \.\.\. )`)
	unittestEnd     = lazy.Regexp(`(?:^| \.\.\. )(ok|FAIL|ERROR|skipped ['"].*|expected failure|unexpected success)$`)
	unittestFailure = lazy.Regexp(`^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)`)
	unittestSummary = lazy.Regexp(`^Ran \d+ tests? in `)
)

// unittestReader reads what `python -m unittest -v` prints. A test's own output can hide the
// word that ends its line, so failures are taken from the list at the end.
type unittestReader struct {
	*Collector
	printer
	started []Test
	// failures has what was said of each test that failed, and failing is the last of those.
	failures map[abi.TestID]string
	failing  abi.TestID
	whole    bool
}

// unittestID drops the name that Python 3.11 and later repeat after the class.
func unittestID(match []string) abi.TestID {
	return abi.TestID{Suite: strings.TrimSuffix(match[2], "."+match[1]), Name: match[1]}
}

func (r *unittestReader) read(line string) {
	if start := unittestStart().FindStringSubmatch(line); start != nil && len(r.started) <= MaxTests {
		r.started, r.whole, r.failing = append(r.started, Test{unittestID(start), abi.TestPassed}), false, abi.TestID{}
	}
	if failed := unittestFailure().FindStringSubmatch(line); failed != nil && len(r.failures) <= MaxTests {
		r.failing = unittestID(failed)
		r.failures[r.failing] += "\n"
	} else if unittestSummary().MatchString(line) {
		r.found, r.whole, r.failing = true, true, abi.TestID{}
	} else if said, failing := r.failures[r.failing]; failing {
		if !strings.HasPrefix(line, " ") && len(said) < 2<<10 { // the error, and not its traceback
			r.failures[r.failing] += line[:min(len(line), 1<<10)] + "\n"
		}
	} else if end := unittestEnd().FindStringSubmatch(line); end != nil && len(r.started) > 0 && !strings.HasPrefix(line, " ") {
		if end[1] == "ok" && end[0] != line {
			return
		} else if strings.HasPrefix(end[1], "skipped") || end[1] == "expected failure" {
			r.started[len(r.started)-1].Status = abi.TestSkipped
		}
	}
	r.print(line + "\n")
}

func (r *unittestReader) end() {
	for _, test := range r.started {
		if said, failed := r.failures[test.TestID]; failed {
			test.Status = failure(said)
		}
		r.add(test.TestID, test.Status)
	}
	if r.found && !r.whole {
		r.fail("the report stops in the middle of a run")
	}
}
