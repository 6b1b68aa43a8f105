package report

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
)

// ReadFile adds the tests of one file, and tells shown why each one failed.
func (c *Collector) ReadFile(format Format, name string, file io.Reader, shown io.Writer) {
	read := c.readJUnit
	if format == Jest {
		read = c.readJest
	}
	if err := read(file, printer{shown}); err != nil {
		c.fail("%s is not a whole %s report", c.Clean(name), format) // the error may quote the file
	}
}

type junitCase struct {
	Name     string         `xml:"name,attr"`
	Class    string         `xml:"classname,attr"`
	Failures []junitProblem `xml:"failure"`
	Errors   []junitProblem `xml:"error"`
	Skipped  *struct{}      `xml:"skipped"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// parameters matches a function's name that has them after it, as in test_add[1-2] or add(int)[1].
var parameters = lazy.Regexp(`(?s)^(\w+)([\[({].*[\])}])$`)

// readJUnit finds test cases at any depth, since runners agree on little else.
func (c *Collector) readJUnit(file io.Reader, shown printer) error {
	decoder := xml.NewDecoder(file)
	decoder.CharsetReader = charset.NewReaderLabel
	var suites []string
	for isReport := false; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && isReport {
			c.found = true
			return nil
		} else if err != nil {
			return err
		}
		switch element := token.(type) {
		case xml.EndElement:
			suites = suites[:len(suites)-1]
		case xml.StartElement:
			isReport = isReport || strings.HasPrefix(element.Name.Local, "testsuite")
			if element.Name.Local == "testcase" {
				var test junitCase
				if err := decoder.DecodeElement(&test, &element); err != nil {
					return err
				}
				c.addJUnit(test, suites, shown)
			} else if suites = append(suites, nameOf(element)); len(suites) > maxDepth {
				return errors.New("too deep")
			}
		}
	}
}

func nameOf(element xml.StartElement) string {
	for _, attribute := range element.Attr {
		if attribute.Name.Local == "name" {
			return attribute.Value
		}
	}
	return ""
}

func (c *Collector) addJUnit(test junitCase, suites []string, shown printer) {
	id := abi.TestID{Suite: test.Class, Name: test.Name}
	if id.Suite == "" && len(suites) > 0 {
		id.Suite = suites[len(suites)-1]
	}
	if parts := parameters().FindStringSubmatch(id.Name); parts != nil {
		id.Name, id.Variant = parts[1], parts[2]
	} else if at := strings.LastIndex(id.Name, " > "); at >= 0 { // Vitest's groups
		id.Suite, id.Name = id.Suite+" > "+id.Name[:at], id.Name[at+3:]
	}
	switch problems := slices.Concat(test.Failures, test.Errors); {
	case len(problems) > 0:
		p := problems[0]
		c.add(id, failure(p.Type+": "+cmp.Or(p.Message, p.Text)))
		shown.print("FAIL " + test.Class + " " + test.Name + "\n" + strings.TrimSpace(cmp.Or(p.Text, p.Message)) + "\n")
	case test.Skipped != nil:
		c.add(id, abi.TestSkipped)
	default:
		c.add(id, abi.TestPassed)
	}
}

type jestReport struct {
	Files *[]struct {
		Name  string `json:"name"`
		Tests []struct {
			Groups   []string `json:"ancestorTitles"`
			Title    string   `json:"title"`
			Status   string   `json:"status"`
			Failures []string `json:"failureMessages"`
		} `json:"assertionResults"`
	} `json:"testResults"`
}

// readJest shows nothing, since Jest prints its failures whatever it writes.
func (c *Collector) readJest(file io.Reader, _ printer) error {
	var report jestReport
	if err := json.NewDecoder(file).Decode(&report); err != nil || report.Files == nil {
		return cmp.Or(err, errNoReport)
	}
	c.found = true
	for _, file := range *report.Files {
		for _, test := range file.Tests {
			status := abi.TestSkipped
			switch test.Status {
			case "passed":
				status = abi.TestPassed
			case "failed":
				status = failure(strings.Join(test.Failures, "\n"))
			}
			c.add(abi.TestID{Suite: strings.Join(append([]string{file.Name}, test.Groups...), " > "), Name: test.Title}, status)
		}
	}
	return nil
}
