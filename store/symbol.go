package store

import (
	"encoding/json"
	"strings"
)

// Key names a symbol in every unit and every version.
type Key int64

// Place is a symbol's unit, and its position there.
type Place struct {
	Unit int64
	N    int
}

// Symbol is a definition.
type Symbol struct {
	Place
	Key        Key
	Name, Kind string
	// Path is empty for one that is not in the repository.
	Path      string
	Line, End int
	// Methods describe those of a type, or of the interface that a method is part of.
	Methods []string
}

// LinkKind says how a symbol depends on another. Its values are stored.
type LinkKind int

// Link is a dependency of the symbol at a place.
type Link struct {
	Place
	Target Key
	Kind   LinkKind
}

const selectSymbols = `SELECT unit, n, key, name, kind, path, line, end_line, methods FROM symbols `

func symbolColumns(s *Symbol) []any {
	return []any{&s.Unit, &s.N, &s.Key, &s.Name, &s.Kind, &s.Path, &s.Line, &s.End, words{&s.Methods}}
}

func linkColumns(l *Link) []any { return []any{&l.Unit, &l.N, &l.Target, &l.Kind} }

// AddUnit stores symbols and distinct links, whose places need only their N, and
// returns the id of their unit.
func (tx *Tx) AddUnit(symbols []Symbol, links []Link) (int64, error) {
	unit, err := first(each(tx, scalar[int64], `INSERT INTO units VALUES (`+next("units", "id")+`) RETURNING id`))
	if err == nil {
		err = insertAll(tx, "symbols", symbols, func(s Symbol) []any {
			return []any{unit, s.N, int64(s.Key), s.Name, s.Kind, s.Path, s.Line, s.End, strings.Join(s.Methods, " ")}
		})
	}
	if err == nil {
		err = insertAll(tx, "links", links, func(l Link) []any { return []any{unit, l.N, int64(l.Target), int(l.Kind)} })
	}
	return unit, err
}

// Units returns the id of every unit.
func (tx *Tx) Units() ([]int64, error) {
	return collect(each(tx, scalar[int64], `SELECT id FROM units`))
}

// DropUnit deletes a unit.
func (tx *Tx) DropUnit(id int64) error {
	for _, rows := range []string{`links WHERE unit`, `symbols WHERE unit`, `units WHERE id`} {
		if err := tx.exec(`DELETE FROM `+rows+` = $1`, id); err != nil {
			return err
		}
	}
	return nil
}

// Symbol returns the symbol at a place, or [ErrNotFound].
func (tx *Tx) Symbol(at Place) (Symbol, error) {
	return first(each(tx, symbolColumns, selectSymbols+`WHERE unit = $1 AND n = $2`, at.Unit, at.N))
}

// SymbolsIn returns those of a file, in all units.
func (tx *Tx) SymbolsIn(path string) ([]Symbol, error) {
	return collect(each(tx, symbolColumns, selectSymbols+`WHERE path = $1 ORDER BY unit, n`, path))
}

// SymbolsOf returns those that have a key, in all units.
func (tx *Tx) SymbolsOf(key Key) ([]Symbol, error) {
	return collect(each(tx, symbolColumns, selectSymbols+`WHERE key = $1`, int64(key)))
}

// LinksTo returns those of all units that lead to a key.
func (tx *Tx) LinksTo(target Key) ([]Link, error) {
	return collect(each(tx, linkColumns, `SELECT unit, n, target, kind FROM links WHERE target = $1 ORDER BY unit, n, kind`, int64(target)))
}

// LinksFrom returns those of one symbol.
func (tx *Tx) LinksFrom(at Place) ([]Link, error) {
	return collect(each(tx, linkColumns, `SELECT unit, n, target, kind FROM links WHERE unit = $1 AND n = $2`, at.Unit, at.N))
}

// Snapshot is a worktree as it was last indexed.
type Snapshot struct {
	Worktree, Head string
	Units          []int64
	CreatedAt      Time
}

// Snapshots returns them all, newest first.
func (tx *Tx) Snapshots() ([]Snapshot, error) {
	into := func(s *Snapshot) []any { return []any{&s.Worktree, &s.Head, document{&s.Units}, &s.CreatedAt} }
	return collect(each(tx, into, `SELECT worktree, head, units, created_at FROM snapshots ORDER BY created_at DESC`))
}

// SnapshotDetail returns the host's own account of a snapshot.
func (tx *Tx) SnapshotDetail(worktree string) (json.RawMessage, error) {
	return first(each(tx, scalar[[]byte], `SELECT detail FROM snapshots WHERE worktree = $1`, worktree))
}

// SaveSnapshot stores s in place of its worktree's last, and sets its CreatedAt.
func (tx *Tx) SaveSnapshot(s *Snapshot, detail any) error {
	s.CreatedAt = tx.now
	return tx.exec(`
		INSERT INTO snapshots (worktree, head, units, detail, created_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (worktree) DO UPDATE SET head = $2, units = $3, detail = $4, created_at = $5`,
		s.Worktree, s.Head, document{s.Units}, document{detail}, tx.now)
}

// DropSnapshot forgets a worktree, and leaves its units.
func (tx *Tx) DropSnapshot(worktree string) error {
	return tx.exec(`DELETE FROM snapshots WHERE worktree = $1`, worktree)
}
