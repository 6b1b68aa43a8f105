package store

import (
	"cmp"
	"iter"
	"math"
	"strings"
)

// Note is an observation as it was reported. The store refuses to change or delete one.
type Note struct {
	ID         int64    `json:"note_id"`
	Kind       string   `json:"kind"`
	Text       string   `json:"text"`
	Scope      string   `json:"scope"`
	Confidence string   `json:"confidence"`
	Anchors    []Anchor `json:"anchors"`
	ValidFrom  Time     `json:"valid_from"`
	ValidUntil Time     `json:"valid_until"`
	Supersedes int64    `json:"supersedes,omitempty"`

	Author    string `json:"author"`
	Human     bool   `json:"human"`
	Session   int64  `json:"session_id,omitempty"`
	Commit    string `json:"commit"`
	CreatedAt Time   `json:"created_at"`

	// SupersededBy is the first note that supersedes this one, if any does.
	SupersededBy int64 `json:"superseded_by,omitempty"`
}

// Distress is the kind of note that waits for a person.
const Distress = "distress"

// Anchor is a task, an entity, a file or folder, or a symbol of a file.
type Anchor struct {
	Task   string `json:"task_id,omitempty"`
	Entity string `json:"entity,omitempty"`
	Path   string `json:"path,omitempty"`
	Symbol string `json:"symbol,omitempty"`
	// Fingerprint is the host's record of the code as it was.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Place is what [Tx.NotesAt] finds the anchor by.
func (a Anchor) Place() string { return cmp.Or(a.Path, a.Entity, "task:"+a.Task) }

// Mark is someone's verdict on a note.
type Mark struct {
	Verdict   string `json:"verdict"`
	By        string `json:"by"`
	Reason    string `json:"reason,omitempty"`
	CreatedAt Time   `json:"created_at"`
}

// selectNotes says that `supersedes` is positive, or PostgreSQL, which sees 0 in nearly every row, would read them all.
const selectNotes = `
	SELECT id, kind, text, scope, confidence, anchors, valid_from, valid_until, supersedes, author, human, session_id, head, created_at,
		(SELECT coalesce(min(id), 0) FROM notes WHERE supersedes > 0 AND supersedes = n.id)
	FROM notes n `

func noteColumns(n *Note) []any {
	return []any{
		&n.ID, &n.Kind, &n.Text, &n.Scope, &n.Confidence, document{&n.Anchors}, &n.ValidFrom, &n.ValidUntil, &n.Supersedes,
		&n.Author, &n.Human, &n.Session, &n.Commit, &n.CreatedAt, &n.SupersededBy,
	}
}

// AddNote stores n, and sets its ID and CreatedAt. It can be found by its anchors, by
// the task that is its scope, and by terms of letters and digits.
func (tx *Tx) AddNote(n *Note, terms []string) (err error) {
	const addPlace = `INSERT INTO note_places (place, note_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	n.CreatedAt = tx.now
	n.ID, err = first(each(tx, scalar[int64], `
		INSERT INTO notes (id, kind, text, scope, confidence, anchors, valid_from, valid_until, supersedes, author, human, session_id, head, created_at)
		VALUES (`+next("notes", "id")+`, $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) RETURNING id`,
		n.Kind, n.Text, n.Scope, n.Confidence, document{n.Anchors}, n.ValidFrom, n.ValidUntil, n.Supersedes, n.Author, n.Human, n.Session, n.Commit, tx.now))
	for i := 0; err == nil && i < len(n.Anchors); i++ {
		err = tx.exec(addPlace, n.Anchors[i].Place(), n.ID)
	}
	if err == nil && strings.HasPrefix(n.Scope, "task:") {
		err = tx.exec(addPlace, n.Scope, n.ID)
	}
	if err == nil && n.Kind == Distress {
		err = tx.exec(`INSERT INTO distress (note_id) VALUES ($1)`, n.ID)
	}
	if err != nil || len(terms) == 0 {
		return err
	}
	return tx.exec(`INSERT INTO note_words (rowid, words) VALUES ($1, $2)`, n.ID, strings.Join(terms, " "))
}

// Note returns a note, or [ErrNotFound].
func (tx *Tx) Note(id int64) (Note, error) {
	return first(each(tx, noteColumns, selectNotes+`WHERE id = $1`, id))
}

// LastNotes returns the ids of the last n up to an id, newest first.
func (tx *Tx) LastNotes(upTo int64, n int) ([]int64, error) {
	return collect(each(tx, scalar[int64], `SELECT id FROM notes WHERE id <= $1 ORDER BY id DESC LIMIT $2`, upTo, n))
}

// UnmarkedDistress returns the ids of the last n notes of [Distress] that nobody has marked.
func (tx *Tx) UnmarkedDistress(n int) ([]int64, error) {
	return collect(each(tx, scalar[int64], `SELECT note_id FROM distress ORDER BY note_id DESC LIMIT $1`, n))
}

// NotesAt returns the ids of the last n notes that have an anchor at a place.
func (tx *Tx) NotesAt(place string, n int) ([]int64, error) {
	return tx.NotesAtUpTo(place, math.MaxInt64, n)
}

// NotesAtUpTo is [Tx.NotesAt] for the notes up to an id.
func (tx *Tx) NotesAtUpTo(place string, upTo int64, n int) ([]int64, error) {
	return collect(each(tx, scalar[int64], `SELECT note_id FROM note_places WHERE place = $1 AND note_id <= $2 ORDER BY note_id DESC LIMIT $3`, place, upTo, n))
}

// NotedPlaces streams the places that start with a prefix, in order.
func (tx *Tx) NotedPlaces(prefix string) iter.Seq2[string, error] {
	return each(tx, scalar[string], `SELECT DISTINCT place FROM note_places WHERE place >= $1 AND place < $2 ORDER BY place`, prefix, prefix+"\U0010ffff")
}

// AddMark stores a verdict on a note.
func (tx *Tx) AddMark(note int64, m Mark) error {
	if err := tx.exec(`DELETE FROM distress WHERE note_id = $1`, note); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO note_marks (id, note_id, verdict, marked_by, reason, created_at) VALUES (`+next("note_marks", "id")+`, $1, $2, $3, $4, $5)`, note, m.Verdict, m.By, m.Reason, tx.now)
}

// Marks returns those of a note, oldest first.
func (tx *Tx) Marks(note int64) ([]Mark, error) {
	into := func(m *Mark) []any { return []any{&m.Verdict, &m.By, &m.Reason, &m.CreatedAt} }
	return collect(each(tx, into, `SELECT verdict, marked_by, reason, created_at FROM note_marks WHERE note_id = $1 ORDER BY id`, note))
}

// LastNoteID returns the id of the newest note, which is also how many there are.
func (tx *Tx) LastNoteID() (int64, error) {
	return first(each(tx, scalar[int64], `SELECT coalesce(max(id), 0) FROM notes`))
}

// TermCount returns how many notes up to an id have a term, but no more than most.
func (tx *Tx) TermCount(term string, upTo int64, most int) (int, error) {
	return first(each(tx, scalar[int], `SELECT count(*) FROM (SELECT 1 FROM note_words WHERE `+tx.db.dialect.allTerms+` AND rowid <= $2 LIMIT $3) AS found`, term, upTo, most))
}

// Match is a note with all its terms.
type Match struct {
	Note  int64
	Terms []string
}

func matchColumns(m *Match) []any { return []any{&m.Note, words{&m.Terms}} }

// BestMatches returns the n notes up to an id that have any of the terms and rank highest. It
// reads every note that has one.
func (tx *Tx) BestMatches(terms []string, upTo int64, n int) ([]Match, error) {
	return collect(each(tx, matchColumns, planAnew+`SELECT rowid, words FROM note_words WHERE `+tx.db.dialect.anyTerm+` AND rowid <= $2 ORDER BY `+tx.db.dialect.rank+` LIMIT $3`,
		strings.Join(terms, " "), upTo, n))
}

// MatchesAmong returns some notes, whatever their terms, newest first.
func (tx *Tx) MatchesAmong(notes []int64) ([]Match, error) {
	return collect(each(tx, matchColumns, `SELECT rowid, words FROM note_words WHERE rowid `+tx.amongNotes()+` ORDER BY rowid DESC`, joinIDs(notes)))
}

// LastMatches returns the last n notes up to an id that have all of the terms.
func (tx *Tx) LastMatches(terms []string, upTo int64, n int) ([]Match, error) {
	return collect(each(tx, matchColumns, planAnew+`SELECT rowid, words FROM note_words WHERE `+tx.db.dialect.allTerms+` AND rowid <= $2 ORDER BY rowid DESC LIMIT $3`,
		strings.Join(terms, " "), upTo, n))
}
