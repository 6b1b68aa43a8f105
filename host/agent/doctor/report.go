// Package doctor proves that what was installed for an agent works, by running
// it as the agent would, and reports what does not with its fix.
//
// It is not a public API; only sdk/... is.
package doctor

import (
	"fmt"

	"github.com/sluice/sluice/host/sys/fault"
)

// Status is how a check came out.
type Status string

// The outcomes of a check. Only Fail makes a report unhealthy.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Finding is the outcome of one check.
type Finding struct {
	Name string `json:"name"`
	// Agent and Scope are set if the check is of one installation.
	Agent  string `json:"agent,omitempty"`
	Scope  string `json:"scope,omitempty"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Fix is set unless the status is OK.
	Fix string `json:"fix,omitempty"`
}

// Passed is a check that found what the detail says.
func Passed(name, format string, args ...any) Finding {
	return Finding{Name: name, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

// Warned is a check that found something worth knowing, which stops no agent.
func Warned(name, detail, fix string) Finding {
	return Finding{Name: name, Status: Warn, Detail: detail, Fix: fix}
}

// Failed is a check that met an error. The error's own hint comes before fix.
func Failed(name string, err error, fix string) Finding {
	failure := fault.From(err)
	if failure.Hint != "" {
		fix = failure.Hint
	}
	return Finding{Name: name, Status: Fail, Detail: failure.Message, Fix: fix}
}

// Report is every finding, in the order of the checks.
type Report struct {
	Healthy  bool      `json:"healthy"`
	Findings []Finding `json:"checks"`
}

// NewReport judges findings.
func NewReport(findings []Finding) Report {
	r := Report{Findings: findings}
	r.Healthy = r.Count(Fail) == 0
	return r
}

// Count returns how many findings have a status.
func (r Report) Count(status Status) (n int) {
	for _, finding := range r.Findings {
		if finding.Status == status {
			n++
		}
	}
	return n
}
