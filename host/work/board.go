package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// DefaultBoard holds the tasks that name no other.
const DefaultBoard = "default"

// Board is a group of tasks, with how many have each status.
type Board struct {
	store.Board
	Total  int            `json:"total"`
	Counts map[Status]int `json:"counts"`
}

func newBoard(stored store.Board) Board {
	board := Board{Board: stored, Counts: map[Status]int{}}
	for _, status := range Statuses() {
		board.Counts[status] = 0
	}
	return board
}

// CreateBoard makes a board. Its title defaults to its id.
func (s *Service) CreateBoard(ctx context.Context, id, title string) (Board, error) {
	return store.Write(ctx, s.db, func(tx *store.Tx) (Board, error) {
		board, err := s.addBoard(tx, id, title)
		if errors.Is(err, store.ErrExists) {
			err = fault.Exists.New("board %s already exists", id).WithHint("Choose another id, or see it with `sluice board status %s`.", id)
		}
		return newBoard(board), err
	})
}

// Publish lets the public see a board's tasks, or stops that. Only an operator may.
func (s *Service) Publish(ctx context.Context, id string, published bool) (Board, error) {
	if err := s.caller.RequireOperator("publish a board"); err != nil {
		return Board{}, err
	}
	err := s.db.Update(ctx, func(tx *store.Tx) error {
		board, err := tx.Board(id)
		if errors.Is(err, store.ErrNotFound) {
			return noBoard(id)
		}
		if board.Published = published; err == nil {
			err = tx.Publish(id, published)
		}
		if err != nil {
			return err
		}
		return tx.AddEvent("board.published", "", s.caller.Name, board)
	})
	if err != nil {
		return Board{}, err
	}
	return s.Board(ctx, id)
}

// EnsureBoard makes a board unless it exists.
func (s *Service) EnsureBoard(tx *store.Tx, id string) error {
	if _, err := s.addBoard(tx, id, ""); !errors.Is(err, store.ErrExists) {
		return err
	}
	return nil
}

func (s *Service) addBoard(tx *store.Tx, id, title string) (store.Board, error) {
	if err := cmp.Or(checkID("board", id), checkText("title", title, maxTitleBytes)); err != nil {
		return store.Board{}, err
	}
	board, err := tx.AddBoard(id, cmp.Or(title, id))
	if err != nil {
		return board, err
	}
	return board, tx.AddEvent("board.created", "", s.caller.Name, board)
}

// Boards returns every board, oldest first.
func (s *Service) Boards(ctx context.Context) ([]Board, error) { return store.Read(ctx, s.db, Boards) }

// Boards is [Service.Boards] within a transaction.
func Boards(tx *store.Tx) ([]Board, error) {
	stored, err := tx.Boards()
	if err != nil {
		return nil, err
	}
	boards, index := make([]Board, len(stored)), map[string]*Board{}
	for i, board := range stored {
		boards[i], index[board.ID] = newBoard(board), &boards[i]
	}
	tallies, err := tx.Tallies()
	for _, tally := range tallies {
		index[tally.Board].Counts[tally.Status] = tally.Tasks
		index[tally.Board].Total += tally.Tasks
	}
	return boards, err
}

// Board returns one board.
func (s *Service) Board(ctx context.Context, id string) (Board, error) {
	boards, err := s.Boards(ctx)
	if err != nil {
		return Board{}, err
	}
	i := slices.IndexFunc(boards, func(b Board) bool { return b.ID == id })
	if i < 0 {
		return Board{}, noBoard(id)
	}
	return boards[i], nil
}

// requireBoard refuses an id that is neither empty nor a board's.
func requireBoard(tx *store.Tx, id string) error {
	if id == "" {
		return nil
	}
	_, err := tx.Board(id)
	if errors.Is(err, store.ErrNotFound) {
		return noBoard(id)
	}
	return err
}

func noBoard(id string) error {
	return fault.NotFound.New("there is no board %q", id).
		WithHint("See the boards with `sluice board list`, or make one with `sluice board create`.")
}

// requireSayOver keeps a server's clients from writing the tasks of a run that is under way. Their
// words would steer its agents, and their commands run, on an operator's machine.
func (s *Service) requireSayOver(tx *store.Tx, board string) error {
	if !s.caller.Authenticated {
		return nil
	}
	run, err := tx.RunUnderWay(board)
	if err != nil || run == "" {
		return err
	}
	return s.caller.RequireOperator("plan on board " + board + " while run " + run + " is under way")
}

// FreeBoard returns a name that no board has: the stem, or that with a number.
func FreeBoard(tx *store.Tx, stem string) (string, error) {
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprint(stem, "-", n) {
		if _, err := tx.Board(name); errors.Is(err, store.ErrNotFound) {
			return name, nil
		} else if err != nil {
			return "", err
		}
	}
}
