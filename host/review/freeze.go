package review

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/change"
	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// recentCompletions is how many done tasks may account for uncommitted files.
const recentCompletions = 1000

// submission is a frozen change, stored or about to be.
type submission struct {
	store.Submission
	detail
}

// detail is what gates are told about a change that its commits cannot tell.
type detail struct {
	// Commits lack their messages, which stay in git.
	Commits []abi.Commit `json:"commits"`
	// Leases are those of the claim, without the files that were then reserved.
	Leases  []string         `json:"leases"`
	LeftOut []change.LeftOut `json:"left_out"`
}

func loadSubmission(tx *store.Tx, id int64) (loaded submission, err error) {
	if loaded.Submission, err = tx.Submission(id); err != nil {
		return loaded, err
	}
	return loaded, json.Unmarshal(loaded.Detail, &loaded.detail)
}

// freeze commits what a task that has started has changed in its worktree.
func (s *Service) freeze(ctx context.Context, task work.Task, rules *policy.Applied) (submission, error) {
	repo := s.worktree(ctx, task.Worktree)
	if repo == nil {
		return submission{}, fault.NotFound.New("task %s was claimed in the worktree %s, which is gone", task.ID, task.Worktree).
			WithHint("Release the task, and claim it again in the worktree that has its work.")
	}
	request := change.Request{
		Task: task.ID, Message: "Task " + task.ID, Target: rules.Target,
		PolicyFiles: map[string]func([]byte) bool{}, Shared: rules.Policy.SharedPaths(),
	}
	for path := range rules.Files() {
		request.PolicyFiles[path] = func(content []byte) bool { return rules.Owns(path, content) }
	}
	if err := json.Unmarshal(task.Start, &request.Start); err != nil {
		return submission{}, fmt.Errorf("read the start of task %s: %w", task.ID, err)
	}
	own, err := store.Read(ctx, s.DB, func(tx *store.Tx) ([]string, error) { return survey(tx, task, &request) })
	if err != nil {
		return submission{}, err
	}
	request.Own = slices.Concat(task.Files, own)

	frozen, err := change.Freeze(ctx, repo, request)
	if err != nil {
		return submission{}, err
	}
	result := submission{
		store.Submission{Task: task.ID, Base: frozen.Base, Head: frozen.Head, Worktree: task.Worktree},
		detail{change.WithoutMessages(frozen.Commits), own, append([]change.LeftOut{}, frozen.LeftOut...)},
	}
	result.Detail, err = json.Marshal(result.detail)
	return result, err
}

// survey adds the other tasks' leases and submissions to a request, and a run's
// branch as its target. It returns the task's own leases.
func survey(tx *store.Tx, task work.Task, request *change.Request) (own []string, err error) {
	branch, err := tx.RunBranch(task.Board)
	if err != nil {
		return nil, err
	}
	request.Target = cmp.Or(branch, request.Target)
	leases, err := tx.Leases()
	if err != nil {
		return nil, err
	}
	own = []string{}
	for _, lease := range leases {
		if lease.Task == task.ID {
			own = append(own, lease.Path)
			continue
		}
		request.Leases = append(request.Leases, change.Lease{
			Task: lease.Task, Pattern: lease.Path, Reserved: lease.Reserved, SameWorktree: lease.Worktree == task.Worktree,
		})
	}
	submissions, err := tx.LatestSubmissions(recentCompletions)
	for _, other := range submissions {
		if other.Task != task.ID {
			request.Accepted = append(request.Accepted, work.SeenFrom(task.Worktree, other))
		}
	}
	return own, err
}
