// Debt-budget is an example gate with state: the tasks of a board share an
// allowance of silenced warnings. It is not a public API; only sdk/... is.
package main

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

type config struct {
	Budget  int      `json:"budget" default:"5" minimum:"0" description:"How many more suppressions a board's tasks may add than they remove."`
	Markers []string `json:"markers" default:"[\"nolint\",\"noqa\",\"type: ignore\",\"@ts-ignore\",\"eslint-disable\"]" description:"Texts that make a line a suppression."`
}

func init() {
	sdk.Gate("debt-budget", evaluate, sdk.ChangeRead, sdk.State,
		sdk.Description("Limits how many lint suppressions a board's tasks add between them."))
}

func evaluate(in *sdk.Input, cfg config) (sdk.Result, error) {
	added, removed := suppressions(in, cfg.Markers)
	net := len(added) - removed
	if net == 0 {
		// State that is not read cannot conflict with another task's.
		return sdk.Pass(), nil
	}
	key := sdk.Key[int]("spent/" + in.Task.Board)
	spent, _, err := key.Get(in)
	if err != nil {
		return sdk.Result{}, err
	}
	spent += net
	if net < 0 || spent <= cfg.Budget {
		// The write is stored only if the task completes, so a task that is
		// judged many times pays once.
		return sdk.Pass(), key.Set(in, spent)
	}
	var findings []sdk.Finding
	for _, line := range added {
		findings = append(findings, line.Findingf(
			"takes the board to %d suppressions of its %d; fix the warning, or remove a suppression elsewhere", spent, cfg.Budget))
	}
	return sdk.Fail(findings...), nil
}

func suppressions(in *sdk.Input, markers []string) (added []sdk.Line, removed int) {
	for patch := range in.Patches(in.Change.Files) {
		for line := range patch.Lines() {
			switch marked := slices.ContainsFunc(markers, func(m string) bool { return strings.Contains(line.Text, m) }); {
			case marked && line.Kind == sdk.LineAdded:
				added = append(added, line)
			case marked && line.Kind == sdk.LineRemoved:
				removed++
			}
		}
	}
	return added, removed
}

func main() {}
