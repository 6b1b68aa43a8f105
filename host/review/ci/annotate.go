package ci

import (
	"fmt"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/sdk/abi"
)

// severity is how much a remark matters.
type severity int

const (
	note    severity = iota // it passed, or was overridden
	warning                 // it is pending, or its gate only warns
	failure
)

// remark is one finding, with what its ruling makes of it.
type remark struct {
	abi.Finding
	gate     string
	severity severity
	override *gate.Override
}

// remarks lists the findings of all gates but those in shadow mode. A gate that
// does not pass has at least one.
func remarks(rulings []gate.Ruling) (all []remark) {
	for _, d := range rulings {
		if d.Mode == gate.Shadow {
			continue
		}
		findings := d.Findings
		if len(findings) == 0 && d.Verdict != abi.Pass {
			findings = []abi.Finding{{}}
		}
		for _, finding := range findings {
			if finding.Message == "" {
				finding.Message = fmt.Sprintf("gate %s answered %s", d.Gate, d.Verdict)
			}
			all = append(all, remark{finding, d.Gate, severityOf(d), d.Override})
		}
	}
	return all
}

func severityOf(d gate.Ruling) severity {
	switch {
	case d.Effect() == abi.Fail:
		return failure
	case d.Verdict == abi.Pass || d.Override != nil:
		return note
	}
	return warning
}
