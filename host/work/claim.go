package work

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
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
	Board string `json:"board_id,omitzero"`
	Owner string `json:"owner,omitzero"`
	// Paths are leased with the claim. None means the task's own files.
	Paths []string      `json:"paths,omitzero"`
	TTL   time.Duration `json:"ttl_ns,omitzero"`
	// From is where the task will be done. By default it is the service's worktree, as it is now.
	From *Workplace `json:"from,omitzero"`
	// Begun, if set, awaits the [change.Begin] of that worktree, which the caller has started.
	Begun func() (change.Start, error) `json:"-"`
}

// Here returns the worktree in which the request is made.
func (r ClaimRequest) Here(ctx context.Context, repo *git.Repo) (*Workplace, error) {
	if r.Begun == nil {
		return WorkplaceOf(ctx, repo)
	}
	start, err := r.Begun()
	return &Workplace{repo.Address(), start}, err
}

// Workplace is a worktree's address, and its state before any work.
type Workplace struct {
	Address string       `json:"address,omitzero"`
	Start   change.Start `json:"start,omitzero"`
}

// Sound reports whether a client's account of its worktree could be true.
func (w *Workplace) Sound() bool {
	const maxAddress = 8 << 10
	return w != nil && len(w.Address) <= maxAddress && (w.Start.Commit == "" || git.IsID(w.Start.Commit))
}

// WorkplaceOf returns a worktree as it is now.
func WorkplaceOf(ctx context.Context, repo *git.Repo) (*Workplace, error) {
	start, err := change.Begin(ctx, repo)
	return &Workplace{repo.Address(), start}, err
}

// Claim is a granted task. Its tokens are not kept, and cannot be shown again.
type Claim struct {
	Holding
	Token    Token    `json:"claim_token"`
	Warnings []string `json:"warnings,omitempty"`
	// Upstream is the work that the task builds on.
	Upstream []change.Submission `json:"-"`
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
	here := request.From == nil
	if here {
		if request.From, err = request.Here(ctx, s.repo); err != nil {
			return Claim{}, err
		}
	}
	var claim Claim
	grant := func(tx *store.Tx) (err error) { claim, err = s.grantClaim(tx, request, owner, asked); return }
	// A claim that passes over the tasks which others are looking at may miss one that they leave.
	contends := request.ID == "" && s.db.Shared()
	if contends {
		err = s.db.Contend(ctx, grant)
	}
	if !contends || errors.Is(err, fault.NothingReady) {
		err = s.db.Update(ctx, grant)
	}
	if err != nil {
		return Claim{}, err
	}
	if here && len(claim.Upstream) > 0 {
		active := func(ctx context.Context) (*policy.Applied, error) { return store.Read(ctx, s.db, policy.Active) }
		claim.Warnings = MissingWork(ctx, s.repo, active, claim.Upstream)
	}
	return claim, nil
}

func (s *Service) grantClaim(tx *store.Tx, request ClaimRequest, owner string, asked []region) (Claim, error) {
	until, err := expiry(tx, request.TTL)
	if err != nil {
		return Claim{}, err
	}
	task, ledger, regions, err := s.choose(tx, request, asked)
	if err != nil {
		return Claim{}, err
	}
	upstream, err := Upstream(tx, task, request.From.Address)
	if err == nil {
		task.Start, err = startOf(tx, task, *request.From)
	}
	if err != nil {
		return Claim{}, err
	}
	task.Worktree = request.From.Address
	countAttempt(&task, owner)
	s.caller.AddAuthors(&task)
	claim, err := take(tx, task, owner, until, ledger, regions)
	claim.Upstream = upstream
	return claim, err
}

// startOf returns the start that a task has once it is claimed somewhere.
func startOf(tx *store.Tx, task Task, at Workplace) ([]byte, error) {
	// Another clone's start would make that clone's commits look undone.
	if task.Start == nil || !git.SameClone(task.Worktree, at.Address) {
		return json.Marshal(at.Start)
	}
	if task.Submission == 0 {
		return task.Start, nil
	}
	if last, err := tx.Submission(task.Submission); err != nil || !last.Approved {
		return task.Start, err
	}
	// It could not land on what the target had gained, which is therefore not its own work.
	var start change.Start
	if err := json.Unmarshal(task.Start, &start); err != nil {
		return nil, err
	}
	start.Commit = at.Start.Commit
	return json.Marshal(start)
}

func countAttempt(task *Task, owner string) {
	if !IsAuthor(*task, owner) {
		task.Authors = append(task.Authors, owner)
	}
	task.Attempt++
}

func take(tx *store.Tx, task Task, owner string, until Time, ledger *ledger, regions []region) (Claim, error) {
	if err := dropLapsed(tx, task); err != nil {
		return Claim{}, err
	}
	token := task.Claim(owner, until)
	granted, err := grant(tx, task, ledger, regions)
	if err != nil {
		return Claim{}, err
	}
	err = save(tx, &task, "task.claimed", owner, leaseDetail{pathsOf(granted), until})
	return Claim{Holding: Holding{task, granted}, Token: token}, err
}

// dropLapsed ends the leases of a claim that has expired, which would come back to life with its task.
func dropLapsed(tx *store.Tx, task Task) error {
	if !task.Lapsed() {
		return nil
	}
	return tx.DropLeases(task.ID)
}

// maxLookups is for how many tasks a claim looks up the leases nearby, before it reads them all.
const maxLookups = 64

// choose returns the task to claim, and free regions to lease with it.
func (s *Service) choose(tx *store.Tx, request ClaimRequest, asked []region) (Task, *ledger, []region, error) {
	var ledger *ledger
	var broken error
	lookups := 0
	freeRegions := func(task Task) (regions []region, err error) {
		if regions = asked; len(asked) == 0 {
			regions, err = s.locateAll(task.Files)
		}
		if err != nil || len(regions) == 0 {
			return nil, err
		}
		if ledger != nil { // one lease often holds up many tasks
			if err := ledger.requireFree(task.ID, regions); err != nil || lookups > maxLookups {
				return regions, err
			}
		}
		scope := regions
		if lookups++; lookups > maxLookups {
			scope = []region{everywhere}
		}
		if ledger, broken = openLedger(tx, scope); broken != nil {
			return nil, broken
		}
		return regions, ledger.requireFree(task.ID, regions)
	}
	if request.ID != "" {
		task, err := claimable(tx, request.Ref)
		if err != nil {
			return task, nil, nil, err
		}
		regions, err := freeRegions(task)
		return task, ledger, regions, err
	}

	_, err := freeRegions(Task{})
	if err := cmp.Or(requireBoard(tx, request.Board), err); err != nil {
		return Task{}, nil, nil, err
	}
	var obstacle error
	for task, err := range tx.Queue(request.Board) {
		if err != nil {
			return task, nil, nil, err
		}
		regions, err := freeRegions(task)
		if err == nil || broken != nil {
			return task, ledger, regions, err
		}
		if obstacle == nil {
			obstacle = fmt.Errorf("%s is ready, but %s", task.ID, err.Error())
		}
	}
	if obstacle != nil {
		return Task{}, nil, nil, fault.NothingReady.New("no ready task has its files free: %w", obstacle).WithHint("Try again when a lease has ended.")
	}
	return Task{}, nil, nil, fault.NothingReady.New("no task is ready").WithHint("See what the others wait for with `sluice board status`.")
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
		Task: s.Task, Base: s.Base, Head: s.Head, Done: s.Done, Landed: s.Landed, LandedCommits: s.LandedCommits,
		At: s.CreatedAt.Std(), SameWorktree: s.Worktree == worktree,
	}
}

// MissingWork warns of upstream work that the worktree lacks. It never fails: the claim is
// granted, and an error now would lose its token.
func MissingWork(ctx context.Context, repo *git.Repo, active func(context.Context) (*policy.Applied, error), upstream []change.Submission) (warnings []string) {
	var lacking []string
	rules, err := active(ctx)
	if err == nil {
		lacking, err = rules.Depot(repo).Lacking(ctx, repo, upstream)
	}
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
