package wiring

import (
	"crypto/sha256"
	"fmt"
)

// CodexKey is the name, under hooks.state, of the only hook of a group. Source
// is the file that lists the group, as the system spells it.
func CodexKey(source string, group int) string {
	return fmt.Sprintf("%s:pre_tool_use:%d:0", source, group)
}

// CodexHash is the trusted_hash without which Codex silently skips the hook: a
// digest of the group with its defaults, as compact JSON with sorted keys.
func (g HookGroup) CodexHash() string {
	hook := g.Hooks[0]
	identity := fmt.Sprintf(`{"event_name":"pre_tool_use","hooks":[{"async":false,"command":%s,"timeout":%d,"type":%s}],"matcher":%s}`,
		Quote(hook.Command), hook.Seconds, Quote(hook.Type), Quote(g.Matcher))
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(identity)))
}
