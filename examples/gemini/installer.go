package main

import (
	_ "embed"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

const (
	folder = ".gemini"
	// homeVariable names the folder that the agent takes for the home.
	homeVariable = "GEMINI_CLI_HOME"

	guardName, announceName = "sluice-guard", "sluice-announce"
	// hookMilliseconds outlasts the guard's own deadline: an agent that gives up allows the edit.
	hookMilliseconds = 60_000
)

const instructions = `## Sluice

Where the MCP server "sluice" finds a task list, other agents share the repository with you.

- Claim a task before you edit for it, and lease any file that the claim did not.
- A denied edit means that someone else holds the file. Never write it through the shell instead.
- Submit the task, mend what the gates find, and leave the review to another session.
`

const probe = `{"session_id":"doctor","cwd":"` + sdk.ProbeDir + `","hook_event_name":"BeforeTool",` +
	`"tool_name":"write_file","tool_input":{"file_path":"` + sdk.ProbeFile + `","content":""}}`

//go:embed announce.sh
var announceScript string

// server is an entry of mcpServers.
type server struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"httpUrl,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// hookGroup is an element of hooks.BeforeTool.
type hookGroup struct {
	Matcher string        `json:"matcher"`
	Hooks   []commandHook `json:"hooks"`
}

type commandHook struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

func userFolder(s *sdk.Setup) string { return path.Join(s.Folder(homeVariable, ""), folder) }

func locate(s *sdk.Setup) sdk.Signs {
	return sdk.Signs{Programs: []string{agent}, Paths: []string{userFolder(s)}}
}

func install(s *sdk.Setup) error {
	dir := userFolder(s)
	switch {
	case s.OS == "windows":
		return &sdk.Refusal{Code: "unsupported_os", Message: "this plugin's hooks need a POSIX shell", Fix: "Run Gemini CLI and Sluice in WSL."}
	case s.Scope == sdk.ScopeProject:
		return &sdk.Refusal{Code: "unsupported_scope", Message: "Gemini CLI has no project settings that stay out of commits", Fix: "Install it in user scope."}
	case strings.Contains(s.Sluice+dir, "$"):
		return &sdk.Refusal{Code: "unusable_path", Message: `Gemini CLI would expand the "$" in ` + s.Sluice + " or " + dir, Fix: "Move it to a path without one."}
	}
	settingsPath, script := path.Join(dir, "settings.json"), path.Join(dir, "hooks", "sluice-announce.sh")
	serve := []string{s.Sluice, "mcp", "serve", "--agent", agent}
	guard := shellLine(s.Sluice, "hook", agent)

	settings := s.File(settingsPath)
	for _, each := range append([]sdk.MCPServer{{Name: "sluice", Command: serve}}, s.Servers...) {
		settings.Set(serverOf(each), "mcpServers", each.Name)
	}
	settings.Append(beforeTool(guardName, "^("+strings.Join(editTools, "|")+")$", guard), "hooks", "BeforeTool")
	settings.Append(beforeTool(announceName, "^mcp_sluice_", shellLine("/bin/sh", script, s.Sluice)), "hooks", "BeforeTool")
	s.File(script).Write(announceScript)
	s.File(dir, "GEMINI.md").MarkdownBlock("sluice", instructions)

	s.Probes.MCP = serve
	s.Probes.Hook = &sdk.HookProbe{Shell: guard, Payload: probe, DenyExitCode: 2}
	return checkHooksRun(s, settingsPath)
}

func serverOf(from sdk.MCPServer) server {
	if len(from.Command) > 0 {
		return server{Command: from.Command[0], Args: from.Command[1:], Env: from.Env}
	}
	headers := map[string]string{}
	maps.Copy(headers, from.Headers)
	if from.TokenEnv != "" {
		headers["Authorization"] = "Bearer ${" + from.TokenEnv + "}"
	}
	return server{URL: from.URL, Headers: headers}
}

func beforeTool(name, matcher, line string) hookGroup {
	return hookGroup{matcher, []commandHook{{name, "command", line, hookMilliseconds}}}
}

// shellLine turns every failure into status 2, since the agent may allow on another.
func shellLine(words ...string) string {
	var line strings.Builder
	for _, word := range words {
		line.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "' ")
	}
	return line.String() + "|| exit 2"
}

// checkHooksRun gives doctor the settings that turn the hooks off.
func checkHooksRun(s *sdk.Setup, settingsPath string) error {
	var settings struct {
		Hooks struct {
			Enabled  bool     `json:"enabled"`
			Disabled []string `json:"disabled"`
		} `json:"hooksConfig"`
	}
	hooks := &settings.Hooks
	hooks.Enabled = true
	_, err := s.ReadJSON(settingsPath, &settings)
	check := sdk.InstallCheck{Name: "hooks enabled"}
	if !hooks.Enabled || slices.Contains(hooks.Disabled, guardName) || slices.Contains(hooks.Disabled, announceName) {
		check.Problem, check.Fix = "Gemini CLI skips Sluice's hooks", "Turn them on under hooksConfig in "+settingsPath+"."
	}
	s.Probes.Checks = append(s.Probes.Checks, check)
	return err
}
