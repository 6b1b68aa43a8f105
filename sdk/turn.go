package sdk

import (
	"encoding/json"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/config"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// TurnMethods is any [Turns].
type TurnMethods interface {
	register(name string, options []Option, methods map[string]guest.Method)
}

// Turns let an agent work in runs. Config is the agent's "with" value in the
// policy. State is what the adapter remembers from line to line; it travels as
// JSON, so its fields must be exported.
type Turns[Config, State any] struct {
	// Launch returns the command line for a turn.
	Launch func(abi.Turn, Config) (abi.Launch, error)
	// Line reads one line of standard output, without its ending.
	Line func(state *State, line string) []abi.Event
	// Exit comes last. Its events must include an outcome.
	Exit func(state *State, exit abi.Exit) []abi.Event
}

func (t Turns[Config, State]) register(name string, options []Option, methods map[string]guest.Method) {
	methods[abi.MethodLaunch] = guest.NewMethod(func(_ guest.Host, with json.RawMessage, turn abi.Turn) (abi.Launch, error) {
		cfg, err := config.Decode[Config](with)
		if err != nil {
			return abi.Launch{}, err
		}
		return t.Launch(turn, cfg)
	})
	methods[abi.MethodParse] = guest.NewMethod(func(_ guest.Host, _ json.RawMessage, output abi.Output) (abi.Parsed, error) {
		return t.parse(output)
	})
	register[Config](name, abi.KindAdapter, options, methods)
}

func (t Turns[Config, State]) parse(output abi.Output) (parsed abi.Parsed, err error) {
	var state State
	if output.State != nil {
		if err := json.Unmarshal(output.State, &state); err != nil {
			return parsed, err
		}
	}
	parsed.Events = []abi.Event{}
	for _, line := range output.Lines {
		parsed.Events = append(parsed.Events, t.Line(&state, line)...)
	}
	if output.Exit != nil {
		parsed.Events = append(parsed.Events, t.Exit(&state, *output.Exit)...)
	}
	parsed.State, err = json.Marshal(state)
	return parsed, err
}
