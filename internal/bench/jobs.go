package main

import (
	"fmt"
	"strings"
)

// benchJobs watches a conductor with no job beside one with 100 that are not due, half of which also wait for events.
func benchJobs(l *lab) {
	const keys = `"agents": {"any": {"use": "command", "with": {"argv": ["true"]}}}, "factory": {"pools": {"implement": ["any"], "review": ["any"]}}`
	var repos []folder
	for _, count := range []int{0, 100} {
		jobs := make([]string, count)
		for i := range jobs {
			on := []string{``, `"task.landed"`}[i%2]
			jobs[i] = fmt.Sprintf(`"job-%d": {"use": "prompt", "schedule": "%d 3 29 2 *", "time_zone": "Europe/Berlin", "on": [%s], "with": {"goal": "Tidy up"}}`, i, i%60, on)
		}
		repo := l.repository()
		repo.write(".sluice/policy.jsonc", fmt.Appendf(nil, `{%s, "jobs": {%s}}`, keys, strings.Join(jobs, ",\n")))
		repo.commit()
		repo.cli("init", "--yes")
		repos = append(repos, repo)
	}
	loads := watchIdle(repos...)
	if loads == nil {
		return
	}
	fmt.Printf("  %-44s %s\n  %-44s %s\n", "no job", loads[0], "100 idle jobs", loads[1])
	added, verdict := loads[1].percent-loads[0].percent, "met"
	if added >= 1 {
		verdict = "MISSED"
	}
	fmt.Printf("  %-44s %6.2f%% of a core           target 1%%: %s\n", "added", added, verdict)
}
