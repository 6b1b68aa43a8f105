package work

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// Statuses lists every status, in the order that work flows.
func Statuses() []Status {
	return []Status{Backlog, Ready, InProgress, InReview, Done, Blocked, Cancelled}
}

// ParseStatus reads a status in any letter case, with "-" or "_".
func ParseStatus(text string) (Status, error) {
	status := Status(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_"))
	if !slices.Contains(Statuses(), status) {
		return "", fault.Invalid.New("%q is not a status", text).WithHint("Use one of %s.", join(Statuses(), ", "))
	}
	return status, nil
}

// Require refuses an action, such as "be reviewed", unless the task has one of
// the statuses.
func Require(task Task, action string, allowed ...Status) error {
	if slices.Contains(allowed, task.Status) {
		return nil
	}
	return fault.WrongStatus.New("task %s is %s, and must be %s to %s", task.ID, task.Status, join(allowed, " or "), action).
		WithHint("See what comes next with `sluice work status %s`.", task.ID)
}

// unmet returns the dependencies of a task that are not done.
func unmet(tx *store.Tx, task string) ([]Standing, error) {
	dependencies, err := tx.Dependencies(task)
	return slices.DeleteFunc(dependencies, func(d Standing) bool { return d.Status == Done }), err
}

// openStatus is the status of a task that nobody works on.
func openStatus(tx *store.Tx, task string) (Status, error) {
	waiting, err := unmet(tx, task)
	if len(waiting) > 0 {
		return Backlog, err
	}
	return Ready, err
}

func describeStandings(standings []Standing) string {
	const most = 10
	var parts []string
	for _, s := range standings[:min(len(standings), most)] {
		parts = append(parts, fmt.Sprintf("%s (%s)", s.Task, s.Status))
	}
	if len(standings) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(standings)-most))
	}
	return strings.Join(parts, ", ")
}

func join(statuses []Status, separator string) string {
	names := make([]string, len(statuses))
	for i, status := range statuses {
		names[i] = string(status)
	}
	return strings.Join(names, separator)
}
