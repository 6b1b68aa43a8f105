// Pinned-actions is an example gate: it refuses a GitHub workflow step whose
// code could change after review. It is not a public API; only sdk/... is.
package main

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

type config struct {
	Trust []string `json:"trust" description:"Owners, such as \"actions\", whose tags and branches may be used."`
}

func init() {
	sdk.Gate("pinned-actions", evaluate, sdk.ChangeRead.Only(".github/**/*.{yml,yaml}"),
		sdk.Description("Refuses an action that is not pinned to a commit."))
}

func evaluate(in *sdk.Input, cfg config) (sdk.Result, error) {
	var findings []sdk.Finding
	// The narrowed capability is the filter: other files' lines never arrive.
	for line := range in.AddedLines() {
		action, ok := uses(line.Text)
		owner, _, _ := strings.Cut(action, "/")
		trusted := slices.ContainsFunc(cfg.Trust, func(name string) bool { return strings.EqualFold(name, owner) })
		if ok && !trusted && !pinned(action) {
			findings = append(findings, line.Findingf("%q can change after review; pin it to a full commit id or image digest", action))
		}
	}
	return sdk.FailIfAny(findings), nil
}

// uses reads the value of a line such as `- uses: "owner/repo@v1" # why`.
func uses(line string) (action string, ok bool) {
	value, ok := strings.CutPrefix(strings.TrimLeft(line, " \t-"), "uses:")
	value, _, _ = strings.Cut(value, "#")
	return strings.Trim(value, " \t\"'"), ok
}

func pinned(action string) bool {
	_, ref, _ := strings.Cut(action, "@")
	switch {
	case strings.HasPrefix(action, "./"): // in this repository
		return true
	case strings.HasPrefix(action, "docker://"):
		return strings.HasPrefix(ref, "sha256:")
	}
	return len(ref) == 40 && strings.Trim(ref, "0123456789abcdefABCDEF") == ""
}

func main() {}
