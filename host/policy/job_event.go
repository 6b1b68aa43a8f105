package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/store"
)

// jobEvents has the kinds of event that may wake a job, by what they are about. It leaves out those
// that say only that something is alive or has been indexed.
var jobEvents = map[string][]string{
	"acceptance": {"withdrawn"},
	"attempt":    {"queued", "started", "reported", "ended"},
	"board":      {"created", "published"},
	"decision":   {"asked", "joined", "answered", "withdrawn", "dismissed"},
	"facts":      {"drawn"},
	"finding":    {"accepted"},
	"gate":       {"overridden"},
	"gates":      {"ran"},
	"input":      {"added"},
	"issue":      {"waiting", "working", "asking", "proposed", "merged", "advised", "dropped"},
	"job":        {"called", "proposed", "failed", "ended", "paused", "resumed"},
	"note":       {"added", "marked"},
	"override":   {"withdrawn"},
	"policy":     {"applied"},
	"pull":       {"opened", "reviewed", "landed", "ejected"},
	"quota":      {"high", "low", "moved"},
	"run":        {"started", "planned", "told", "running", "paused", "escalated", "stopped", "succeeded", "incomplete", "failed"},
	"session":    {"started", "ended"},
	"store":      {"pruned", "restored"},
	"task": {
		"created", "edited", "claimed", "joined", "leased", "unleased", "released", "blocked", "retried", "recovered", "handed_over", "submitted",
		"reviewed", "returned", "completed", "landed", "cancelled", "decomposed", "rewired", "locked", "unlocked",
	},
	"token": {"created", "revoked"},
	"work":  {"paused", "resumed"},
}

// Hears reports whether the job's "on" selects a kind of event.
func (j Job) Hears(kind store.EventKind) bool {
	subject, verb, _ := strings.Cut(string(kind), ".")
	return slices.Contains(j.On, string(kind)) || slices.Contains(j.On, subject+".*") && slices.Contains(jobEvents[subject], verb)
}

func checkEventKind(n jsonc.Node, kind string) error {
	subject, verb, _ := strings.Cut(kind, ".")
	verbs, known := jobEvents[subject]
	if known && (verb == "*" || slices.Contains(verbs, verb)) {
		return nil
	}
	var kinds []string
	for _, verb := range verbs {
		kinds = append(kinds, subject+"."+verb)
	}
	if known {
		return n.Unknown("kind of event", kind, kinds)
	}
	return n.Errorf("unknown kind of event %.80q", kind).
		WithHint(`A kind is written as in "task.landed" or "run.*", and begins with one of: %s.`, strings.Join(slices.Sorted(maps.Keys(jobEvents)), ", "))
}
