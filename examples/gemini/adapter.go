package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// editTools are those of the agent's tools that write a file.
var editTools = []string{"write_file", "replace"}

// hook reads a BeforeTool payload. A sub-agent's is the same as its parent's, so a
// whole session is one owner.
func hook(payload []byte) (abi.ToolUse, error) {
	var event struct {
		Session string `json:"session_id"`
		Dir     string `json:"cwd"`
		Tool    string `json:"tool_name"`
		// A struct would also take "FILE_PATH", which the agent ignores.
		Input map[string]json.RawMessage `json:"tool_input"`
	}
	if err := json.Unmarshal(payload, &event); err != nil {
		return abi.ToolUse{}, err
	}
	if event.Session == "" || event.Tool == "" {
		return abi.ToolUse{}, errors.New("the payload names no session or no tool")
	}
	// The call's id is the session's, which announce.sh puts in each MCP call.
	use := abi.ToolUse{Session: event.Session, Call: event.Session, Dir: event.Dir}
	if !slices.Contains(editTools, event.Tool) {
		return use, nil
	}
	var path string
	if json.Unmarshal(event.Input["file_path"], &path) != nil || path == "" {
		return use, fmt.Errorf("this call of %s names no file", event.Tool)
	}
	use.Paths = readings(path)
	return use, nil
}

// readings returns the files that the agent may take a path for: it can drop a
// leading "@", and decode percent signs.
func readings(path string) []string {
	paths := []string{path}
	if rest, mention := strings.CutPrefix(path, "@"); mention {
		paths = append(paths, strings.TrimLeft(rest, `/\`))
	}
	for _, each := range paths {
		if decoded, err := url.PathUnescape(each); err == nil && decoded != each {
			paths = append(paths, decoded)
		}
	}
	return paths
}
