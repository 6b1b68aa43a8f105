// Package wiring says how each built-in agent is made to start Sluice's MCP
// server and to call its guard, in that agent's own forms. It leaves open where
// they go: into the user's configuration, or into the arguments of one run.
//
// It is not a public API; only sdk/... is.
package wiring

import (
	"encoding/json"
	"strings"
)

// ServerName is what agents call Sluice's MCP server.
const ServerName = "sluice"

// hookSeconds is how long an agent waits for the guard. It is longer than the
// guard's own deadline, because an agent that gives up allows the edit.
const hookSeconds = 60

// guardFailed is what a model is told when the guard could not answer.
const guardFailed = "The Sluice guard did not allow this call. If this goes on, ask the user to run: sluice doctor"

// Sluice is the program that an agent is wired to.
type Sluice struct {
	// Path is absolute, as the system spells it.
	Path string
	// OS is a value of GOOS.
	OS string
}

// Serve is the command that starts the MCP server for an agent.
func (s Sluice) Serve(agent string) []string {
	return []string{s.Path, "mcp", "serve", "--agent", agent}
}

// Quote returns text as a string that JSON, JavaScript, TOML and YAML all read alike.
func Quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.NewReplacer("\n", "", "\x7f", `\u007f`).Replace(quoted.String())
}
