package store

// Tally is how many tasks of a board have a status.
type Tally struct {
	Board  string
	Status Status
	Tasks  int
}

func tallyColumns(t *Tally) []any { return []any{&t.Board, &t.Status, &t.Tasks} }

// The table tallies counts a claimed task as ready. These fragments correct that for the time $1.
const (
	liveClaims  = `FROM tasks WHERE status = 'in_progress' AND expires_at > $1`
	tallyClaims = `
		UNION ALL SELECT board_id, 'in_progress', 1 ` + liveClaims + `
		UNION ALL SELECT board_id, 'ready', -1 ` + liveClaims
)

// Tallies counts the tasks of every board by status, and leaves out zeros.
func (tx *Tx) Tallies() ([]Tally, error) {
	return tx.tallies(`
		SELECT board_id, status, CAST(sum(tasks) AS BIGINT) FROM (
			SELECT board_id, status, tasks FROM tallies WHERE board_id <> '' AND tasks > 0`+tallyClaims+`
		) AS counted GROUP BY 1, 2 HAVING sum(tasks) > 0`, tx.now)
}

// Counts is [Tx.Tallies] for one board, or for the sum of all if that is "". Its cost grows
// only with the live claims.
func (tx *Tx) Counts(board string) (map[Status]int, error) {
	tallies, err := tx.tallies(`
		SELECT board_id, status, tasks FROM tallies WHERE board_id = $2
		UNION ALL SELECT '', 'in_progress', count(*) `+liveClaims+` AND $2 IN ('', board_id)`, tx.now, board)
	counts := map[Status]int{}
	for _, tally := range tallies {
		counts[tally.Status] = tally.Tasks
	}
	counts[Ready] -= counts[InProgress]
	return counts, err
}

// BoardSize is a board, and how many tasks it has.
type BoardSize struct {
	Board
	Tasks int
}

// NewestBoards returns the last n boards to be made, and two more that are named, oldest first.
func (tx *Tx) NewestBoards(n int, one, other string) ([]BoardSize, error) {
	if err := tx.settle(); err != nil {
		return nil, err
	}
	return collect(each(tx, func(b *BoardSize) []any { return append(boardColumns(&b.Board), &b.Tasks) }, `
		SELECT id, title, created_at, published, (SELECT CAST(coalesce(sum(tasks), 0) AS BIGINT) FROM tallies WHERE board_id = b.id) FROM (
			SELECT * FROM (SELECT * FROM boards ORDER BY created_at DESC, id DESC LIMIT $1) AS newest
			UNION SELECT * FROM boards WHERE id IN ($2, $3)
		) AS b ORDER BY created_at, id`, n, one, other))
}

func (tx *Tx) tallies(query string, args ...any) ([]Tally, error) {
	if err := tx.settle(); err != nil {
		return nil, err
	}
	return collect(each(tx, tallyColumns, query, args...))
}

// settle brings the tallies and the indexes of text up to date with what this transaction
// has written. That is done before it reads them, and before it commits.
func (tx *Tx) settle() error {
	if !tx.unsettled || tx.as == contending { // a claim changes neither
		return nil
	}
	tx.unsettled = false
	for _, statement := range tx.db.dialect.settle {
		if err := tx.post(statement); err != nil {
			return err
		}
	}
	return nil
}
