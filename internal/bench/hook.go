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

// hook times an agent's hook, which has to give the expected answer.
func (f folder) hook(name string, payload []byte, denies bool) subject {
	f.stdin = payload
	return subject{name, func(int) sample {
		answered := f.run(f.sluice, "hook", "claude")
		if bytes.Contains(answered.stdout, []byte(`"deny"`)) != denies {
			check(fmt.Errorf("%s: the answer is %q", name, answered.stdout))
		}
		return answered
	}}
}

func benchHook(l *lab) {
	floor, outside, repo := l.build("floor"), l.folder(), l.repository()
	repo.cli("init")
	repo.cli("work", "import", l.taskFile(1000))
	free, leased := writing("free.go", 100), writing("src/f0.go", 100)
	figures := measure(workRounds,
		subject{"floor: open SQLite, one durable write", func(int) sample { return outside.run(floor, "floor.db") }},
		outside.hook("hook outside a repository", free, false),
		repo.hook("hook, no live lease", leased, false),
	)
	compare(target{ratio: 2}, figures[0], figures[1:]...)

	for range 50 {
		repo.cli("work", "claim", "--next", "--owner", "a")
	}
	figures = measure(21,
		l.bareLoad("adapters", "claude", "profile"),
		repo.hook("hook allows 100 lines, 50 leases", free, false),
		repo.hook("hook denies 100 lines, 50 leases", leased, true),
		repo.hook("hook allows 2,000 lines, 50 leases", writing("free.go", 2000), false),
	)
	compare(target{ratio: 1.5}, figures[0], figures[1:]...)
}
