package overview

import (
	"context"
	"slices"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Board is tasks by status.
type Board struct {
	Boards  []work.Board
	Columns []Column
}

// Column has the foremost tasks of one status.
type Column struct {
	Status work.Status
	Tasks  []work.Task
	// Count is how many match. A search counts only those that it returns.
	Count int
	More  bool
}

// Board returns up to filter.Limit tasks of each status, or of filter.Status. Unless
// the filter has text to look for, that costs the same however many there are.
func (s *Service) Board(ctx context.Context, filter work.Filter) (Board, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (b Board, err error) {
		if err := work.CheckFilter(tx, filter); err != nil {
			return b, err
		}
		if b.Boards, err = work.Boards(tx); err != nil {
			return b, err
		}
		for _, status := range work.Statuses() {
			if filter.Status == "" || filter.Status == status {
				column, err := readColumn(tx, b.Boards, filter, status)
				if err != nil {
					return b, err
				}
				b.Columns = append(b.Columns, column)
			}
		}
		return b, nil
	})
}

func readColumn(tx *store.Tx, boards []work.Board, filter work.Filter, status work.Status) (c Column, err error) {
	limit := filter.Limit
	c.Status, filter.Status, filter.Limit = status, status, limit+1
	if c.Tasks, err = tx.Foremost(filter); len(c.Tasks) > limit {
		c.Tasks, c.More = c.Tasks[:limit], true
	}
	if filter.Search+filter.Label+filter.Owner != "" {
		c.Count = len(c.Tasks)
		return c, err
	}
	for _, board := range boards {
		if filter.Board == "" || board.ID == filter.Board {
			c.Count += board.Counts[status]
		}
	}
	return c, err
}

// Empty reports whether no task matches.
func (b Board) Empty() bool {
	return !slices.ContainsFunc(b.Columns, func(c Column) bool { return c.Count > 0 })
}
