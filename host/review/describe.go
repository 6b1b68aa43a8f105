package review

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/host/policy/check"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

func fails(c abi.Check) bool { return c.Status != abi.CheckPassed && c.Status != abi.CheckSkipped }

// DescribeChecks tells of each check that did not pass, with the end of its output.
func DescribeChecks(receipts []check.Receipt) string {
	const outputBytes = 4 << 10
	var parts []string
	for _, r := range receipts {
		if fails(r.Check) {
			output := safetext.Tail(r.Output, outputBytes)
			parts = append(parts, fmt.Sprintf("check %s (`%s`) fails: %s\n%s", r.Name, r.Command, r.Reason, output))
		}
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

// DescribeRefusal gives, beneath a headline, all that it takes to mend a change.
func DescribeRefusal(headline string, gates []work.Ruling, receipts []check.Receipt) string {
	lines := []string{headline}
	for _, ruling := range gates {
		if ruling.Effect() == abi.Fail {
			for _, finding := range ruling.Findings {
				lines = append(lines, ruling.Gate+": "+gate.Describe(finding))
			}
		}
	}
	return strings.Join(append(lines, DescribeChecks(receipts)), "\n")
}
