// No-todo is an example gate: it refuses added lines that hold a marker.
// It is not a public API; only sdk/... is.
package main

import (
	"strings"

	"github.com/sluice/sluice/sdk"
)

type config struct {
	Marker string `json:"marker" default:"TODO" description:"The text that no added line may hold."`
}

func init() { sdk.Gate("no-todo", evaluate, sdk.ChangeRead) }

func evaluate(in *sdk.Input, cfg config) (sdk.Result, error) {
	var findings []sdk.Finding
	for line := range in.AddedLines() {
		if strings.Contains(line.Text, cfg.Marker) {
			findings = append(findings, line.Findingf("%s left in; finish the work, or file a task for it", cfg.Marker))
		}
	}
	return sdk.FailIfAny(findings), nil
}

func main() {}
