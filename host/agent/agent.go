// Package agent asks adapter plugins what a coding agent is doing, and names
// whoever does it, so that its hooks and its MCP calls give the same owner.
//
// It is not a public API; only sdk/... is.
package agent

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/sdk/abi"
)

// Adapter is the plugin that speaks for one agent.
type Adapter struct {
	plugin.Plugin
	offer *plugin.Offer
}

// Hook reads the payload of one of the agent's hooks, which must be JSON.
func (a Adapter) Hook(ctx context.Context, payload []byte) (abi.ToolUse, error) {
	return plugin.Call[abi.ToolUse](ctx, a.offer, a.Plugin, plugin.Request{Method: abi.MethodHook, Input: abi.HookInput{Payload: payload}})
}

// Edit is [Adapter.Hook] for a hook that only guards, and so may leave out the call's id. It loads
// no Wasm for an edit that the adapter's profile describes.
func (a Adapter) Edit(ctx context.Context, payload []byte) (abi.ToolUse, error) {
	if profile, err := a.profile(ctx); err == nil { // a plugin may have none
		if use, ok := readEdit(profile.Edits, payload); ok {
			return use, nil
		}
	}
	return a.Hook(ctx, payload)
}

// Deny words a refusal in the agent's protocol.
func (a Adapter) Deny(ctx context.Context, reason string) (abi.HookAnswer, error) {
	answer, err := plugin.Call[abi.HookAnswer](ctx, a.offer, a.Plugin, plugin.Request{Method: abi.MethodDeny, Input: abi.Denial{Reason: reason}})
	// Either would let the edit through: a status is kept modulo 256.
	if err == nil && (answer.Stdout == "" && answer.ExitCode == 0 || answer.ExitCode < 0 || answer.ExitCode > 255) {
		err = a.Failure(fmt.Errorf("plugin %q denied with no output or no valid exit status", a.Name))
	}
	return answer, err
}

func (a Adapter) profile(ctx context.Context) (abi.Profile, error) {
	return plugin.Constant[abi.Profile](ctx, a.offer, a.Plugin, abi.MethodProfile)
}
