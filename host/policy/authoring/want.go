package authoring

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// Answer is what a plugin made of a case.
type Answer struct {
	Verdict  abi.Verdict                `json:"verdict,omitempty"`
	Findings []abi.Finding              `json:"findings,omitempty"`
	State    map[string]json.RawMessage `json:"state,omitempty"`
	Output   json.RawMessage            `json:"output,omitempty"`
	// Error is set in place of the rest if the plugin broke, or its schema
	// refused the config.
	Error string `json:"error,omitempty"`
}

// want is what a case expects of an [Answer]. What is nil is not compared.
type want struct {
	Verdict  abi.Verdict                `json:"verdict"`
	Findings []wantedFinding            `json:"findings"`
	State    map[string]json.RawMessage `json:"state"`
	Output   json.RawMessage            `json:"output"`
	Error    string                     `json:"error"`
}

// problems words each way in which an answer falls short.
func (w want) problems(got Answer) []string {
	problems := []string{}
	switch wantsError := w.Verdict == "" && w.Output == nil; {
	case wantsError && got.Error == "":
		return append(problems, fmt.Sprintf("the plugin answered, want an error with %q", w.Error))
	case wantsError && !strings.Contains(got.Error, w.Error):
		return append(problems, got.Error, fmt.Sprintf("want an error with %q", w.Error))
	case wantsError:
		return problems
	case got.Error != "":
		return append(problems, got.Error)
	case w.Output != nil:
		return append(problems, differences("output", decode(got.Output), decode(w.Output))...)
	}
	if got.Verdict != w.Verdict {
		problems = append(problems, fmt.Sprintf("the verdict is %s, want %s", got.Verdict, w.Verdict))
	}
	// Findings that the case says nothing of still explain a wrong verdict.
	if w.Findings != nil || got.Verdict != w.Verdict {
		problems = append(problems, unmatched(got.Findings, w.Findings)...)
	}
	if gotState, wantState := encode(got.State), encode(w.State); w.State != nil && !reflect.DeepEqual(decode(gotState), decode(wantState)) {
		problems = append(problems, fmt.Sprintf("the state is %s, want %s", gotState, wantState))
	}
	return problems
}

type wantedFinding struct {
	abi.Finding
	node jsonc.Node
}

// DecodeJSONC keeps the node, which tells a key that is left out from a zero.
func (w *wantedFinding) DecodeJSONC(n jsonc.Node) error {
	w.node = n
	return n.Decode(&w.Finding)
}

func (w wantedFinding) matches(got abi.Finding) bool {
	return strings.Contains(got.Message, w.Message) &&
		(got.Path == w.Path || !w.node.Get("path").Exists()) &&
		(got.Rule == w.Rule || !w.node.Get("rule").Exists()) &&
		(got.Line == w.Line || !w.node.Get("line").Exists())
}

// unmatched pairs off as many findings as can be, and words the rest. A vague
// wish gives its finding up to a precise one, so order never matters.
func unmatched(got []abi.Finding, wanted []wantedFinding) (problems []string) {
	takenBy := make([]*wantedFinding, len(got))
	var pair func(w *wantedFinding, tried []bool) bool
	pair = func(w *wantedFinding, tried []bool) bool {
		for i, finding := range got {
			if tried[i] || !w.matches(finding) {
				continue
			}
			if tried[i] = true; takenBy[i] == nil || pair(takenBy[i], tried) {
				takenBy[i] = w
				return true
			}
		}
		return false
	}
	for i := range wanted {
		if !pair(&wanted[i], make([]bool, len(got))) {
			problems = append(problems, fmt.Sprintf("missing finding: %s", wanted[i].node.JSON()))
		}
	}
	for i, finding := range got {
		if takenBy[i] == nil {
			problem := "unexpected finding: " + gate.Describe(finding)
			if finding.Rule != "" {
				problem += " (" + finding.Rule + ")"
			}
			problems = append(problems, problem)
		}
	}
	return problems
}

// differences compares decoded JSON. An object may have more keys than are
// wanted, since results only grow.
func differences(place string, got, wanted any) (problems []string) {
	switch wanted := wanted.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(wanted)) {
				problems = append(problems, differences(place+"."+key, got[key], wanted[key])...)
			}
			return problems
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(wanted) {
			for i := range wanted {
				problems = append(problems, differences(fmt.Sprintf("%s[%d]", place, i), got[i], wanted[i])...)
			}
			return problems
		}
	default:
		if got == wanted {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s is %s, want %s", place, encode(got), encode(wanted))}
}

// decode and encode are given only what the sandbox or jsonc found to be JSON.
// Should either fail, the value is its own text, which equals no other.
func decode(text json.RawMessage) (value any) {
	if json.Unmarshal(text, &value) != nil {
		return string(text)
	}
	return value
}

func encode(value any) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		return fmt.Append(nil, value)
	}
	return text
}
