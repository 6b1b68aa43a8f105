package main

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// writing is a hook's payload for a write of so many lines.
func writing(file string, lines int) []byte {
	content := must(json.Marshal(string(sourceLines(lines, 0))))
	return fmt.Appendf(nil, `{"session_id":"s","tool_name":"Write","tool_input":{"file_path":%q,"content":%s}}`, file, content)
}

// patching is the same write as Codex makes it.
func patching(file string, lines int) []byte {
	patch := fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch", file, bytes.ReplaceAll(sourceLines(lines, 0), []byte("\n"), []byte("\n+")))
	return fmt.Appendf(nil, `{"session_id":"s","tool_name":"apply_patch","tool_input":{"command":%s}}`, must(json.Marshal(patch)))
}

// hook times an agent's hook, which has to give the expected answer.
func (f folder) hook(name, agent string, payload []byte, denies bool) subject {
	f.stdin = payload
	return subject{name, func(int) sample {
		answered := f.run(f.sluice, "hook", agent)
		if bytes.Contains(answered.stdout, []byte(`"deny"`)) != denies {
			check(fmt.Errorf("%s: the answer is %q", name, answered.stdout))
		}
		return answered
	}}
}

func benchHook(l *lab) {
	floor, outside, repo := l.floor(), l.folder(), l.repository()
	repo.cli("init")
	repo.cli("work", "import", l.taskFile(1000))
	free, leased := writing("free.go", 100), writing("src/f0.go", 100)
	figures := measure(workRounds,
		floor,
		outside.hook("hook outside a repository", "claude", free, false),
		repo.hook("hook, no live lease", "claude", leased, false),
	)
	compare(target{ratio: 2}, figures[0], figures[1:]...)

	for range 50 {
		repo.cli("work", "claim", "--next", "--owner", "a")
	}
	// The usual edit is of a file that the agent itself has leased.
	holder := repo
	holder.env = []string{"SLUICE_AGENT=a"}
	figures = measure(workRounds,
		floor,
		holder.hook("50 leases: 100 lines in its own file", "claude", leased, false),
		holder.hook("50 leases: the same as a patch", "codex", patching("src/f0.go", 100), false),
		repo.hook("50 leases: 100 lines in a free file", "claude", free, false),
		holder.hook("50 leases: 2,000 lines in its own file", "claude", writing("src/f0.go", 2000), false),
		repo.hook("50 leases: a denial, which loads the module", "claude", leased, true),
	)
	compare(target{ratio: 4}, figures[0], figures[1:]...)
}
