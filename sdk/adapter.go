package sdk

import (
	"encoding/json"
	"errors"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// AdapterMethods are what Sluice asks about a coding agent.
type AdapterMethods struct {
	// Profile says how to tell who is behind the agent's MCP calls.
	Profile abi.Profile
	// Hook reads a hook's payload, which is JSON. It returns no paths for a tool
	// that edits nothing. An error or a panic denies the tool, so return one for
	// an edit whose files cannot be told.
	Hook func(payload []byte) (abi.ToolUse, error)
	// Deny words a refusal in the agent's protocol. If it is nil, the hook
	// writes the reason to standard error and exits with 2.
	Deny func(reason string) abi.HookAnswer
	// Transcript reads one line of a session that the agent has kept in one of the
	// Profile's Transcripts. See [abi.MethodTranscript].
	Transcript func(line string) []abi.Event
	// Turns lets the agent work in runs. It is a [Turns] value, or nil.
	Turns TurnMethods
}

// Adapter adds an adapter to the module, for `sluice hook name` and
// `sluice mcp serve --agent name`. Call it from init.
func Adapter(name string, methods AdapterMethods, options ...Option) {
	served := map[string]guest.Method{
		abi.MethodProfile: guest.NewMethod(func(guest.Host, json.RawMessage, struct{}) (abi.Profile, error) {
			return methods.Profile, nil
		}),
		abi.MethodHook: guest.NewMethod(func(_ guest.Host, _ json.RawMessage, in abi.HookInput) (abi.ToolUse, error) {
			if methods.Hook == nil {
				return abi.ToolUse{}, errors.New("this agent has no hooks")
			}
			return methods.Hook(in.Payload)
		}),
		abi.MethodDeny: guest.NewMethod(func(_ guest.Host, _ json.RawMessage, in abi.Denial) (abi.HookAnswer, error) {
			if methods.Deny == nil {
				return abi.HookAnswer{Stderr: in.Reason + "\n", ExitCode: 2}, nil
			}
			return methods.Deny(in.Reason), nil
		}),
		abi.MethodTranscript: guest.NewMethod(func(_ guest.Host, _ json.RawMessage, in abi.Output) (abi.Parsed, error) {
			if methods.Transcript == nil {
				return abi.Parsed{}, errors.New("it reads no transcripts")
			}
			parsed := abi.Parsed{Events: []abi.Event{}}
			for _, line := range in.Lines {
				parsed.Events = append(parsed.Events, methods.Transcript(line)...)
			}
			return parsed, nil
		}),
	}
	if methods.Turns == nil {
		served[abi.MethodLaunch] = func(guest.Host, []byte) ([]byte, error) {
			return nil, errors.New("it only reads hooks; to work in runs it needs AdapterMethods.Turns, as in docs/reference/abi.md")
		}
		register[struct{}](name, abi.KindAdapter, options, served)
		return
	}
	methods.Turns.register(name, options, served)
}
