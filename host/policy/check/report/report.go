// Package report reads which tests a runner ran, and how each ended.
//
// It is not a public API; only sdk/... is.
package report

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
)

// Format is a kind of report.
type Format string

// The formats. A runner writes JUnit and Jest to files, and prints the others.
const (
	JUnit    Format = "junit"
	Jest     Format = "jest"     // jest --json --outputFile
	Go       Format = "go"       // go test -json
	TAP      Format = "tap"      // versions 12 to 14
	Cargo    Format = "cargo"    // cargo test
	Unittest Format = "unittest" // python -m unittest -v
)

// Formats lists them all.
var Formats = []Format{JUnit, Jest, Go, TAP, Cargo, Unittest}

// InFiles reports whether a runner writes the format to files.
func (f Format) InFiles() bool { return f == JUnit || f == Jest }

// The limits of one report.
const (
	MaxTests     = 200_000
	MaxFileBytes = 64 << 20 // of all its files
	maxNameBytes = 512
	maxLineBytes = 1 << 20
	maxDepth     = 64
)

// Test is how one test ended.
type Test struct {
	abi.TestID
	Status abi.TestStatus `json:"status"`
}

// Collector gathers the tests of one run, from its output or from its files.
type Collector struct {
	// Clean is applied to each name, to take out what is secret or differs from run to run.
	Clean func(string) string

	tests   []Test
	repeats map[abi.TestID]int
	found   bool
	fault   error
}

// Tests returns all that were reported, each with an id of its own. It fails if there was no
// report, or one that cannot be trusted to be whole.
func (c *Collector) Tests() ([]Test, error) {
	switch {
	case c.fault != nil:
		return nil, c.fault
	case !c.found:
		return nil, errNoReport
	}
	return c.tests, nil
}

var errNoReport = errors.New("the command gave no report")

func (c *Collector) fail(format string, args ...any) {
	if c.fault == nil {
		c.fault = fmt.Errorf(format, args...)
	}
}

func (c *Collector) add(id abi.TestID, status abi.TestStatus) {
	if c.found = true; len(c.tests) == MaxTests {
		c.fail("the report has more than %d tests", MaxTests)
		return
	}
	for _, part := range []*string{&id.Suite, &id.Name, &id.Variant} {
		text := c.Clean(*part)
		*part = strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxNameBytes)], ""))
	}
	if c.repeats == nil {
		c.repeats = map[abi.TestID]int{}
	}
	if c.repeats[id]++; c.repeats[id] > 1 {
		id.Variant += " #" + strconv.Itoa(c.repeats[id])
	}
	c.tests = append(c.tests, Test{id, status})
}

// unresolved matches what Python, JavaScript and Java say of a name or a signature that is not there.
var unresolved = lazy.Regexp(`\b(ImportError|ModuleNotFoundError|NameError|ReferenceError|NoSuchMethodError|NoClassDefFoundError)\b` +
	`|AttributeError: .*(has no attribute|does not have the attribute)|is not a (function|constructor)|Cannot find module|does not provide an export` +
	`|unexpected keyword argument|required (positional|keyword-only) argument|positional arguments? but`)

// failure returns the status of a test that failed with a message. An assertion may quote any
// error, and so is always a plain failure.
func failure(message string) abi.TestStatus {
	if message = message[:min(len(message), 4<<10)]; unresolved().MatchString(message) && !strings.Contains(message, "AssertionError") {
		return abi.TestUnresolved
	}
	return abi.TestFailed
}
