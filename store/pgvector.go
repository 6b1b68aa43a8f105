package store

import (
	"encoding/hex"
	"fmt"
)

// Where PostgreSQL has pgvector, the table note_points holds a copy of the notes' signs under an
// HNSW index. No migration makes it, and no backup has it: it is built again from note_signs.

const dropPoints = `DROP TABLE IF EXISTS note_points`

// points is the state of that table.
type points struct {
	// schema is pgvector's, quoted. It is "" if this role has no pgvector that can index bits, which takes 0.7.
	schema string
	exists bool
	// upTo is the last note that it has, and due the last that it should.
	upTo, due int64
}

func (p points) usable() bool { return p.exists && p.upTo == p.due }

func (tx *Tx) points() (p points, err error) {
	if !tx.db.Shared() {
		return p, nil
	}
	p, err = orZero(first(each(tx, func(p *points) []any { return []any{&p.schema, &p.exists, &p.due} }, `
		SELECT quote_ident(n.nspname), to_regclass('note_points') IS NOT NULL, (SELECT coalesce(max(note_id), 0) FROM note_vectors)
		FROM pg_opclass c JOIN pg_am m ON m.oid = c.opcmethod JOIN pg_namespace n ON n.oid = c.opcnamespace
		WHERE c.opcname = 'bit_hamming_ops' AND m.amname = 'hnsw' AND has_schema_privilege(n.oid, 'USAGE')`)))
	if err == nil && p.exists {
		p.upTo, err = first(each(tx, scalar[int64], `SELECT coalesce(max(note_id), 0) FROM note_points`))
	}
	return p, err
}

// VectorIndex reports whether searches use pgvector, and whether [Tx.IndexVectors] has work to do.
func (tx *Tx) VectorIndex() (used, due bool, _ error) {
	p, err := tx.points()
	return p.usable(), p.upTo < p.due, err
}

// resetPoints also installs pgvector, if the server has it and this role may. It goes in the public
// schema, since other stores of the database would lose it with this one's.
func (tx *Tx) resetPoints() error {
	if !tx.db.Shared() {
		return nil
	}
	if err := tx.exec(dropPoints); err != nil {
		return err
	}
	_, err := tx.attempt(`CREATE EXTENSION IF NOT EXISTS vector SCHEMA public`)
	return err
}

// attempt runs statements that the store can do without, and reports whether they worked.
func (tx *Tx) attempt(statements string) (bool, error) {
	if tx.exec(`SAVEPOINT attempt; `+statements) == nil {
		return true, nil
	}
	return false, tx.exec(`ROLLBACK TO SAVEPOINT attempt`)
}

// IndexVectors puts some more vectors into pgvector's index, if there can be one, and reports whether it did.
func (tx *Tx) IndexVectors() (bool, error) {
	p, err := tx.points()
	if err != nil || p.upTo == p.due {
		return false, err
	}
	e, err := tx.Embedded()
	width := signBytes(e.Dimensions)
	if err == nil && !p.exists {
		p.exists, err = tx.attempt(fmt.Sprintf(`
			CREATE TABLE note_points (note_id bigint PRIMARY KEY, signs bit(%d) NOT NULL);
			CREATE INDEX ON note_points USING hnsw (signs %s.bit_hamming_ops)`, 8*width, p.schema))
	}
	if err != nil || !p.exists {
		return false, err
	}
	return true, tx.exec(fmt.Sprintf(`
		INSERT INTO note_points
		SELECT v.note_id, CAST('x' || encode(substring(s.signs FROM CAST((v.note_id - 1) %% %[1]d AS int) * %[2]d + 1 FOR %[2]d), 'hex') AS bit(%[3]d))
		FROM (SELECT note_id FROM note_vectors WHERE note_id > $1 ORDER BY note_id LIMIT 64) v
		JOIN note_signs s ON s.block = (v.note_id - 1) / %[1]d`, notesInBlock, width, 8*width), p.upTo)
}

func (tx *Tx) nearestPoints(p points, signs []byte, n int) ([]int64, error) {
	if err := tx.exec(fmt.Sprintf(`SET LOCAL hnsw.ef_search = %d`, n)); err != nil { // or it gives no more than 40
		return nil, err
	}
	return collect(each(tx, scalar[int64], fmt.Sprintf(
		planAnew+`SELECT note_id FROM note_points ORDER BY signs OPERATOR(%s.<~>) CAST(CAST($1 AS text) AS bit(%d)) LIMIT $2`, p.schema, 8*len(signs)),
		"x"+hex.EncodeToString(signs), n))
}
