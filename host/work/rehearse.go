package work

import (
	"cmp"
	"context"
	"errors"

	"github.com/sluice/sluice/store"
)

var errRehearsed = errors.New("only a rehearsal")

// Rehearse answers as [Service.Import] would, and rolls its writes back.
func (s *Service) Rehearse(ctx context.Context, drafts []Draft, board string) (Imported, error) {
	for i := range drafts {
		drafts[i].Board = cmp.Or(board, drafts[i].Board)
	}
	if err := s.cleanDrafts(drafts, DefaultBoard); err != nil {
		return Imported{}, err
	}
	result := Imported{Tasks: len(drafts), Boards: []string{}}
	err := s.db.Update(ctx, func(tx *store.Tx) error {
		ensured := map[string]bool{}
		for _, draft := range drafts {
			result.Dependencies += len(draft.Dependencies)
			if !ensured[draft.Board] {
				if err := s.EnsureBoard(tx, draft.Board); err != nil {
					return draft.blame(err)
				}
				result.Boards, ensured[draft.Board] = append(result.Boards, draft.Board), true
			}
		}
		return cmp.Or(s.add(tx, drafts, Task{}), errRehearsed)
	})
	if !errors.Is(err, errRehearsed) {
		return Imported{}, err
	}
	return result, nil
}
