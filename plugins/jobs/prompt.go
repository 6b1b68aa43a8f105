package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/sdk"
)

func init() {
	sdk.Job("prompt", prompt, version, sdk.Description("Gives agents the same goal each time that it is due."))
}

type promptConfig struct {
	Goal   string        `json:"goal" required:"true" description:"What the agents are to do."`
	Title  string        `json:"title" description:"The title of the pull request. By default, the first line of the goal."`
	Hold   []sdk.Pattern `json:"hold" description:"Files that only a person may merge, whatever auto_merge says."`
	Advice bool          `json:"advice" description:"Have one agent answer in words, and change nothing."`
}

func (c promptConfig) Check() error {
	switch {
	case strings.TrimSpace(c.Goal) == "":
		return errors.New(`"goal" is empty`)
	case c.Advice && (c.Title != "" || len(c.Hold) > 0):
		return errors.New(`"advice" makes no pull request, so it takes neither "title" nor "hold"`)
	}
	return nil
}

func (c promptConfig) Needs() sdk.JobNeeds { return sdk.JobNeeds{Run: !c.Advice, Advice: c.Advice} }

func prompt(in *sdk.JobInput, c promptConfig) (sdk.JobResult, error) {
	goal := strings.TrimSpace(c.Goal) + describeEvents(in.Events)
	if c.Advice {
		return sdk.JobResult{Work: []sdk.JobWork{{Advice: &sdk.JobAdvice{Goal: goal}}}}, nil
	}
	run := &sdk.JobRun{Goal: goal, Title: c.Title}
	for _, pattern := range c.Hold {
		run.Hold = append(run.Hold, pattern.String())
	}
	return sdk.JobResult{Work: []sdk.JobWork{{Run: run}}}, nil
}

// describeEvents names the last events. It leaves out their details, which may be anybody's words.
func describeEvents(events []sdk.LogEvent) string {
	const most = 20
	if len(events) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n\nThese events have called for it:\n")
	if earlier := len(events) - most; earlier > 0 {
		fmt.Fprintf(&b, "\n- %d earlier ones", earlier)
		events = events[earlier:]
	}
	for _, e := range events {
		fmt.Fprintf(&b, "\n- %s at %s", e.Kind, e.At)
		if e.Task != "" {
			fmt.Fprintf(&b, ", of task %s", e.Task)
		}
	}
	return b.String()
}
