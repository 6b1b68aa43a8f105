package store

import (
	"context"
	"errors"
)

// Showcase reads the boards that are published, and can read nothing else.
type Showcase struct {
	db *DB
	// boards and tasks name the views.
	boards, tasks string
}

// ErrPrivileged is returned for a role that may do more than a [Showcase] needs.
var ErrPrivileged = errors.New("the database role can reach more than the published boards")

// OpenShowcase connects to a PostgreSQL store, as a role that has only the public views.
func OpenShowcase(ctx context.Context, address string) (*Showcase, error) {
	db, err := connectPostgres(ctx, address, nil)
	if err != nil {
		return nil, err
	}
	prefix, err := db.viewPrefix(ctx)
	if err != nil {
		return nil, errors.Join(db.classify(err), db.Close())
	}
	s := &Showcase{db, prefix + "boards", prefix + "tasks"}
	privileged, err := show(ctx, s, scalar[string], `
		SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname IN ($1, 'dbos') AND c.relkind IN ('r', 'v') AND (has_table_privilege(c.oid, 'DELETE, TRUNCATE') OR has_any_column_privilege(c.oid,
			CASE WHEN c.relname IN ('public_boards', 'public_tasks') THEN 'INSERT, UPDATE' ELSE 'SELECT, INSERT, UPDATE' END))`, db.schema)
	if len(privileged) > 0 {
		err = ErrPrivileged
	}
	if err == nil {
		err = s.Ping(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// show is a query in a transaction of its own, which may not even ask the store's clock.
func show[T any](ctx context.Context, s *Showcase, into columns[T], query string, args ...any) ([]T, error) {
	pipe, err := s.db.openPipeline(ctx, `BEGIN READ ONLY`)
	if err != nil {
		return nil, s.db.classify(err)
	}
	defer pipe.Rollback() //nolint:errcheck // Nothing was written.
	return collect(each(&Tx{ctx: ctx, db: s.db, pipe: pipe}, into, query, args...))
}

// Ping fails if the views cannot be read.
func (s *Showcase) Ping(ctx context.Context) error {
	_, err := show(ctx, s, scalar[int], `SELECT 1 FROM `+s.boards+`, `+s.tasks+` LIMIT 0`)
	return err
}

// Close releases the connections.
func (s *Showcase) Close() error { return s.db.Close() }

// PublicBoard is all that the public sees of a board.
type PublicBoard struct {
	ID    string `json:"board_id"`
	Title string `json:"title"`
}

// PublicTask is all that the public sees of a task.
type PublicTask struct {
	ID        string `json:"task_id"`
	Title     string `json:"title"`
	Status    Status `json:"status"`
	UpdatedAt Time   `json:"updated_at"`
}

// Boards returns those that are published, by id.
func (s *Showcase) Boards(ctx context.Context) ([]PublicBoard, error) {
	return show(ctx, s, func(b *PublicBoard) []any { return []any{&b.ID, &b.Title} }, `SELECT id, title FROM `+s.boards+` ORDER BY id`)
}

// Tasks returns the first tasks of a published board that are newer than one, or than none for "".
// They come in the view's own order.
func (s *Showcase) Tasks(ctx context.Context, board, after string, limit int) ([]PublicTask, error) {
	return show(ctx, s, func(t *PublicTask) []any { return []any{&t.ID, &t.Title, &t.Status, &t.UpdatedAt} }, `
		SELECT id, title, status, updated_at FROM `+s.tasks+`
		WHERE board_id = $1 AND seq > (SELECT coalesce(max(seq), 0) FROM `+s.tasks+` WHERE id = $2) LIMIT $3`, board, after, limit)
}
