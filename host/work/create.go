package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Draft is a task that is not in the store yet.
type Draft struct {
	Spec
	// Status is kept if it is done, blocked or cancelled. Any other task is
	// ready or backlog, as its dependencies decide.
	Status Status `json:"status,omitempty"`
	Note   string `json:"note,omitempty"`
	// Place says where the draft was written, as in "tasks.jsonl:12".
	Place string `json:"-"`
}

// Proposed returns a task that a plugin proposes.
func Proposed(t abi.Draft) Draft {
	spec := Spec{
		ID: t.ID, Title: t.Title, Objective: t.Objective, Acceptance: t.Acceptance,
		Dependencies: t.Dependencies, Files: t.AllowedFiles, Labels: t.Labels, Priority: t.Priority,
	}
	return Draft{Spec: spec, Status: Status(t.Status), Note: t.Reason}
}

func (d Draft) blame(err error) error {
	if err == nil || d.Place == "" {
		return err
	}
	return fmt.Errorf("%s: %w", d.Place, err)
}

// Create adds one task to a board that exists.
func (s *Service) Create(ctx context.Context, spec Spec) (Task, error) {
	drafts := []Draft{{Spec: spec}}
	if err := s.cleanDrafts(drafts, DefaultBoard); err != nil {
		return Task{}, err
	}
	return store.Write(ctx, s.db, func(tx *store.Tx) (Task, error) {
		if err := cmp.Or(requireBoard(tx, drafts[0].Board), s.requireSayOver(tx, drafts[0].Board)); err != nil {
			return Task{}, err
		}
		if err := s.add(tx, drafts, Task{}); err != nil {
			return Task{}, err
		}
		return tx.Task(drafts[0].ID)
	})
}

// Imported is the result of [Service.Import].
type Imported struct {
	Tasks        int      `json:"imported"`
	Dependencies int      `json:"dependency_count"`
	Boards       []string `json:"boards"`
}

// Import adds all the drafts or none, and makes the boards that they name. A
// board given here overrides theirs. Drafts may depend on later ones.
func (s *Service) Import(ctx context.Context, drafts []Draft, board string) (Imported, error) {
	return s.importThen(ctx, drafts, board, nil)
}

var errRehearsed = errors.New("only a rehearsal")

// DryImport answers as [Service.Import] would, and rolls its writes back.
func (s *Service) DryImport(ctx context.Context, drafts []Draft, board string) (Imported, error) {
	return s.importThen(ctx, drafts, board, errRehearsed)
}

// importThen ends a transaction that went well with ending: nil commits it, and
// an error rolls it back but is not returned.
func (s *Service) importThen(ctx context.Context, drafts []Draft, board string, ending error) (Imported, error) {
	for i := range drafts {
		drafts[i].Board = cmp.Or(board, drafts[i].Board)
	}
	if err := s.cleanDrafts(drafts, DefaultBoard); err != nil {
		return Imported{}, err
	}
	var result Imported
	err := s.db.Update(ctx, func(tx *store.Tx) error {
		result = Imported{Tasks: len(drafts), Boards: []string{}}
		ensured := map[string]bool{}
		for _, draft := range drafts {
			result.Dependencies += len(draft.Dependencies)
			if !ensured[draft.Board] {
				if err := cmp.Or(s.EnsureBoard(tx, draft.Board), s.requireSayOver(tx, draft.Board)); err != nil {
					return draft.blame(err)
				}
				result.Boards, ensured[draft.Board] = append(result.Boards, draft.Board), true
			}
		}
		return cmp.Or(s.add(tx, drafts, Task{}), ending)
	})
	if !errors.Is(err, ending) {
		return Imported{}, err
	}
	return result, nil
}

// cleanDrafts checks, in place, all that can be checked without the store.
func (s *Service) cleanDrafts(drafts []Draft, defaultBoard string) error {
	byID := make(map[string]*Draft, len(drafts))
	for i := range drafts {
		draft := &drafts[i]
		draft.Board = cmp.Or(draft.Board, defaultBoard)
		if err := cmp.Or(s.cleanSpec(&draft.Spec), CheckText("note", draft.Note)); err != nil {
			return draft.blame(err)
		}
		if earlier, repeated := byID[draft.ID]; repeated {
			return draft.blame(fault.Invalid.New("task %s is also at %s", draft.ID, earlier.Place).WithHint("Give each task its own id."))
		}
		byID[draft.ID] = draft
	}
	search := newCycleSearch(func(id string) ([]string, error) {
		if draft, ok := byID[id]; ok {
			return draft.Dependencies, nil
		}
		return nil, nil // what is stored already cannot depend on a draft
	})
	for _, draft := range drafts {
		if err := search.from(draft.ID); err != nil {
			return byID[search.cycle[0]].blame(err)
		}
	}
	return nil
}

func (s *Service) cleanSpec(spec *Spec) error {
	var errs [4]error
	spec.Title, errs[0] = cleanLine("title", spec.Title, maxTitleBytes)
	spec.Files, errs[1] = cleanList("files", spec.Files, s.cleanPattern)
	spec.Labels, errs[2] = cleanList("labels", spec.Labels, func(label string) (string, error) { return CleanName("label", label) })
	spec.Dependencies, errs[3] = cleanList("dependencies", spec.Dependencies, func(id string) (string, error) { return id, checkID("task", id) })
	if spec.Priority < math.MinInt32 || spec.Priority > math.MaxInt32 {
		return fault.Invalid.New("priority %d is out of range", spec.Priority).WithHint("Use a number of up to nine digits.")
	}
	return cmp.Or(checkID("task", spec.ID), cmp.Or(errs[:]...),
		CheckText("objective", spec.Objective), CheckText("acceptance", spec.Acceptance), CheckText("verify command", spec.Verify))
}

// add stores clean drafts. Each inherits the start, worktree and authors of the parent.
func (s *Service) add(tx *store.Tx, drafts []Draft, parent Task) error {
	done := make(map[string]bool, len(drafts))
	for _, draft := range drafts {
		done[draft.ID] = draft.Status == Done
	}
	for _, draft := range drafts {
		status, err := initialStatus(tx, draft, done)
		if err != nil {
			return draft.blame(err)
		}
		task := Task{Spec: draft.Spec, Status: status, Note: draft.Note, Start: parent.Start, Worktree: parent.Worktree, Authors: parent.Authors}
		if err := tx.AddTask(&task); errors.Is(err, store.ErrExists) {
			return draft.blame(fault.Exists.New("task %s already exists", task.ID).
				WithHint("Choose another id, or change that task with `sluice work edit %s`.", task.ID))
		} else if err != nil {
			return err
		}
		if err := tx.AddEvent(taskCreated, task.ID, s.caller.Name, s.caller.creation()); err != nil {
			return err
		}
	}
	for _, draft := range drafts {
		if len(draft.Dependencies) == 0 {
			continue
		}
		if err := tx.SetDependencies(draft.ID, draft.Dependencies); err != nil {
			return err
		}
	}
	return nil
}

// initialStatus looks up the dependencies that done does not know, and adds
// them to it.
func initialStatus(tx *store.Tx, draft Draft, done map[string]bool) (Status, error) {
	status := Ready
	for _, id := range draft.Dependencies {
		if _, known := done[id]; !known {
			dependency, err := loadDependency(tx, draft.ID, id)
			if err != nil {
				return "", err
			}
			done[id] = dependency.Status == Done
		}
		if !done[id] {
			status = Backlog
		}
	}
	if slices.Contains([]Status{Done, Blocked, Cancelled}, draft.Status) {
		return draft.Status, nil
	}
	return status, nil
}

func loadDependency(tx *store.Tx, task, id string) (Task, error) {
	dependency, err := tx.Task(id)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.NotFound.New("task %s depends on %s, and there is no such task", task, id).
			WithHint("Create %s first, or correct the id.", id)
	}
	return dependency, err
}
