package work

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/sluice/sluice/host/change"
	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/store"
)

// How long a claim lasts unless it is renewed.
const (
	DefaultTTL = 30 * time.Minute
	maxTTL     = 30 * 24 * time.Hour
)

// ClaimRequest asks for a task.
type ClaimRequest struct {
	// Ref names the task. With no id, the claim takes the best ready task of
	// Board, or of any board, whose files are free.
	Ref
	Board string
	Owner string
	// Paths are leased with the claim. None means the task's own files.
	Paths []string
	TTL   time.Duration
}

// Claim is a granted task. Its tokens are not kept, and cannot be shown again.
type Claim struct {
	Holding
	Token    Token    `json:"claim_token"`
	Warnings []string `json:"warnings,omitempty"`
}

// Claim grants a ready task and its leases, together or not at all.
func (s *Service) Claim(ctx context.Context, request ClaimRequest) (Claim, error) {
	owner, err := CleanName("owner", request.Owner)
	if err != nil {
		return Claim{}, err
	}
	asked, err := s.locateAll(request.Paths)
	if err != nil {
		return Claim{}, err
	}
	start, err := change.Begin(ctx, s.repo)
	if err != nil {
		return Claim{}, err
	}
	var upstream []change.Submission
	claim, err := store.Write(ctx, s.db, func(tx *store.Tx) (Claim, error) {
		until, err := expiry(tx, request.TTL)
		if err != nil {
			return Claim{}, err
		}
		ledger, err := openLedger(tx)
		if err != nil {
			return Claim{}, err
		}
		task, regions, err := s.choose(tx, ledger, request, asked)
		if err != nil {
			return Claim{}, err
		}
		if upstream, err = Upstream(tx, task, s.repo.Root); err != nil {
			return Claim{}, err
		}
		if task.Start == nil {
			if task.Start, err = json.Marshal(start); err != nil {
				return Claim{}, err
			}
		}
		task.Worktree = s.repo.Root
		countAttempt(&task, owner)
		return take(tx, task, owner, until, ledger, regions)
	})
	if err == nil && len(upstream) > 0 {
		claim.Warnings = s.missingWork(ctx, upstream)
	}
	return claim, err
}

func countAttempt(task *Task, owner string) {
	if !IsAuthor(*task, owner) {
		task.Authors = append(task.Authors, owner)
	}
	task.Attempt++
}

func take(tx *store.Tx, task Task, owner string, until Time, ledger *ledger, regions []region) (Claim, error) {
	token := task.Claim(owner, until)
	granted, err := grant(tx, task, ledger, regions)
	if err != nil {
		return Claim{}, err
	}
	err = save(tx, &task, "task.claimed", owner, leaseDetail{pathsOf(granted), until})
	return Claim{Holding: Holding{task, granted}, Token: token}, err
}

// choose returns the task to claim, and free regions to lease with it.
func (s *Service) choose(tx *store.Tx, ledger *ledger, request ClaimRequest, asked []region) (Task, []region, error) {
	freeRegions := func(task Task) (regions []region, err error) {
		if regions = asked; len(asked) == 0 {
			if regions, err = s.locateAll(task.Files); err != nil {
				return nil, err
			}
		}
		return regions, ledger.requireFree(task.ID, regions)
	}
	if request.ID != "" {
		task, err := claimable(tx, request.Ref)
		if err != nil {
			return task, nil, err
		}
		regions, err := freeRegions(task)
		return task, regions, err
	}

	if err := cmp.Or(requireBoard(tx, request.Board), ledger.requireFree("", asked)); err != nil {
		return Task{}, nil, err
	}
	var obstacle error
	for task, err := range tx.Queue(request.Board) {
		if err != nil {
			return task, nil, err
		}
		regions, err := freeRegions(task)
		if err == nil {
			return task, regions, nil
		}
		if obstacle == nil {
			obstacle = fmt.Errorf("%s is ready, but %s", task.ID, err.Error())
		}
	}
	if obstacle != nil {
		return Task{}, nil, fault.NothingReady.New("no ready task has its files free: %w", obstacle).WithHint("Try again when a lease has ended.")
	}
	return Task{}, nil, fault.NothingReady.New("no task is ready").WithHint("See what the others wait for with `sluice board status`.")
}

func claimable(tx *store.Tx, ref Ref) (Task, error) {
	task, err := Load(tx, ref)
	if err != nil {
		return task, err
	}
	switch task.Status {
	case Ready:
		return task, nil
	case InProgress:
		return task, fault.Claimed.New("task %s is claimed by %s until %s", task.ID, task.Owner, task.ExpiresAt).
			WithHint("Take another with `sluice work claim --next`. If its token is lost, an operator can run `sluice work recover %s --reason TEXT`.", task.ID)
	case Backlog:
		waiting, err := unmet(tx, task.ID)
		if err != nil {
			return task, err
		}
		return task, fault.NotReady.New("task %s waits for %s", task.ID, describeStandings(waiting)).
			WithHint("Finish those first, or take another with `sluice work claim --next`.")
	default:
		return task, fault.NotReady.New("task %s is %s, not ready", task.ID, task.Status).
			WithHint("See what comes next with `sluice work status %s`.", task.ID)
	}
}

// Upstream returns the work that a task builds on, as seen from a worktree.
func Upstream(tx *store.Tx, task Task, worktree string) ([]change.Submission, error) {
	var submissions []change.Submission
	for _, id := range task.Dependencies {
		dependency, err := tx.Task(id)
		if err != nil {
			return nil, err
		}
		if dependency.Submission == 0 { // it was imported as done
			continue
		}
		submission, err := tx.Submission(dependency.Submission)
		if err != nil {
			return nil, err
		}
		submissions = append(submissions, SeenFrom(worktree, submission))
	}
	return submissions, nil
}

// SeenFrom describes a submission to the git rules of a worktree.
func SeenFrom(worktree string, s store.Submission) change.Submission {
	return change.Submission{
		Task: s.Task, Base: s.Base, Head: s.Head, Done: s.Done, Landed: s.Landed,
		At: s.CreatedAt.Std(), SameWorktree: s.Worktree == worktree,
	}
}

// missingWork only ever warns: the claim is granted, and an error now would
// lose its token.
func (s *Service) missingWork(ctx context.Context, upstream []change.Submission) (warnings []string) {
	lacking, err := change.Lacking(ctx, s.repo, upstream)
	if err != nil {
		return []string{"cannot tell whether this worktree has the work of the task's dependencies: " + err.Error()}
	}
	for _, id := range lacking {
		warnings = append(warnings, fmt.Sprintf(
			"this worktree lacks the work of dependency %s; run `sluice work land %[1]s` if it has not landed, then merge the target branch here", id))
	}
	return warnings
}

func expiry(tx *store.Tx, ttl time.Duration) (Time, error) {
	if ttl < time.Millisecond || ttl > maxTTL {
		return 0, fault.Invalid.New("a claim cannot last %s", ttl).WithHint("Give --ttl a time between 1ms and %.0fh, such as 30m.", maxTTL.Hours())
	}
	return tx.Now().Add(ttl), nil
}
