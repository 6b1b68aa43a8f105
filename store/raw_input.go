package store

import "strings"

// InputState is where a [RawInput] stands.
type InputState string

// The states.
const (
	InputWaiting InputState = "waiting"
	InputDrawn   InputState = "drawn"
	// InputSetAside has failed too many runs.
	InputSetAside InputState = "set_aside"
	// InputPruned has lost its text before any run drew from it.
	InputPruned InputState = "pruned"
)

// Provenance is the work that a [RawInput] records.
type Provenance struct {
	// Source is turn, review, landing or transcript.
	Source string `json:"source"`
	Task   string `json:"task_id,omitempty"`
	Run    string `json:"run_id,omitempty"`
	// Agent did the work, or gave the review. It may be a person.
	Agent  string `json:"agent,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Session is the agent's own id for a transcript.
	Session string `json:"agent_session,omitempty"`
}

// RawInput is a record of finished work. The store refuses to change its text or its provenance.
type RawInput struct {
	ID string
	Provenance
	// Event is the one that it was made for, if any.
	Event int64
	Size  int
	State InputState
	// GivenTo is the last run that was to draw from it, and Failures counts those that could not.
	GivenTo  string
	Failures int
	// Text is empty once it is pruned.
	Text string
}

func rawInputColumns(in *RawInput) []any {
	return []any{&in.ID, document{&in.Provenance}, &in.Event, &in.Size, &in.State, &in.GivenTo, &in.Failures, &in.Text}
}

const selectRawInputs = `SELECT id, provenance, event_id, size, state, run_id, failures, `

// AddRawInput stores one that waits, and reports whether its ID is new.
func (tx *Tx) AddRawInput(in RawInput) (bool, error) {
	added, err := tx.count(`
		INSERT INTO raw_inputs (seq, id, source, provenance, event_id, size, state, run_id, failures, created_at, text)
		VALUES (`+next("raw_inputs", "seq")+`, $1, $2, $3, $4, $5, 'waiting', '', 0, $6, $7) ON CONFLICT (id) DO NOTHING`,
		in.ID, in.Source, document{in.Provenance}, in.Event, len(in.Text), tx.now, in.Text)
	return added > 0, err
}

// SaveRawInput stores what can change about one.
func (tx *Tx) SaveRawInput(in RawInput) error {
	return tx.exec(`UPDATE raw_inputs SET state = $2, run_id = $3, failures = $4 WHERE id = $1`, in.ID, in.State, in.GivenTo, in.Failures)
}

// RawInput returns one, or [ErrNotFound].
func (tx *Tx) RawInput(id string) (RawInput, error) {
	return first(each(tx, rawInputColumns, selectRawInputs+`text FROM raw_inputs WHERE id = $1`, id))
}

// HasRawInput reports whether one was made for an event.
func (tx *Tx) HasRawInput(event int64) (bool, error) {
	return first(each(tx, scalar[bool], `SELECT EXISTS (SELECT 1 FROM raw_inputs WHERE event_id = $1)`, event))
}

// FreeRawInputs returns, without their text, the oldest that wait and that no running run has, and
// counts all of those. Sources, unless it is empty, are the only ones wanted.
func (tx *Tx) FreeRawInputs(sources []string, limit int) (_ []RawInput, all int, err error) {
	q := tx.query()
	q.and(`state = 'waiting'`, `NOT EXISTS (SELECT 1 FROM runs r WHERE r.id = raw_inputs.run_id AND r.status = 'running')`)
	var wanted []string
	for _, source := range sources {
		wanted = append(wanted, q.bind(source))
	}
	if wanted != nil {
		q.and(`source IN (` + strings.Join(wanted, ", ") + `)`)
	}
	if all, err = first(each(tx, scalar[int], `SELECT count(*) FROM raw_inputs `+q.where(), q.args...)); err != nil {
		return nil, 0, err
	}
	statement := selectRawInputs + `'' FROM raw_inputs ` + q.where() + ` ORDER BY seq LIMIT ` + q.bind(limit)
	inputs, err := collect(each(tx, rawInputColumns, statement, q.args...))
	return inputs, all, err
}

// CountRawInputs counts those in a state.
func (tx *Tx) CountRawInputs(state InputState) (int, error) {
	return first(each(tx, scalar[int], `SELECT count(*) FROM raw_inputs WHERE state = $1`, state))
}

// RetryRawInputs gives each that is set aside one more run, and counts them.
func (tx *Tx) RetryRawInputs() (int64, error) {
	return tx.count(`UPDATE raw_inputs SET state = 'waiting' WHERE state = 'set_aside'`)
}

// DropRawInputs forgets the text of those that were drawn from before a time, or that have waited since
// then and that no unfinished run has. It counts them.
func (tx *Tx) DropRawInputs(before Time) (int64, error) {
	return tx.count(`UPDATE raw_inputs SET text = '', state = CASE state WHEN $2 THEN state ELSE $3 END
		WHERE text <> '' AND created_at < $1 AND NOT EXISTS (
			SELECT 1 FROM extractions e WHERE e.run_id = raw_inputs.run_id AND (e.ended_at = 0 OR e.ended_at >= $1))`, before, InputDrawn, InputPruned)
}

const skippedWork Setting = "work that is no raw input"

// SkippedWork returns the events of finished work of which no raw input could be made, oldest first.
func (tx *Tx) SkippedWork() ([]int64, error) { return readSetting[[]int64](tx, skippedWork) }

// SaveSkippedWork replaces them.
func (tx *Tx) SaveSkippedWork(events []int64) error { return saveSetting(tx, skippedWork, events) }

// TranscriptMark is how far a local agent's transcript has been taken.
type TranscriptMark struct {
	// Place counts bytes. Away is true if the session was then outside the repository.
	Place int64
	Away  bool
}

// TranscriptMark returns that of a transcript, or the zero value.
func (tx *Tx) TranscriptMark(name string) (TranscriptMark, error) {
	into := func(b *TranscriptMark) []any { return []any{&b.Place, &b.Away} }
	return orZero(first(each(tx, into, `SELECT place, away FROM transcript_marks WHERE name = $1`, name)))
}

// SetTranscriptMark moves one.
func (tx *Tx) SetTranscriptMark(name string, b TranscriptMark) error {
	return tx.exec(`INSERT INTO transcript_marks (name, place, away) VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET place = $2, away = $3`, name, b.Place, b.Away)
}

// IsTurnSession reports whether an agent's id for a session is that of a run's turn.
func (tx *Tx) IsTurnSession(id string) (bool, error) {
	return first(each(tx, scalar[bool], `SELECT EXISTS (SELECT 1 FROM attempts WHERE session <> '' AND session = $1)`, id))
}

// DistressTexts returns those of the last n notes of [Distress], acknowledged or not.
func (tx *Tx) DistressTexts(n int) ([]string, error) {
	return collect(each(tx, scalar[string], `SELECT text FROM notes WHERE kind = 'distress' ORDER BY id DESC LIMIT $1`, n))
}

// LastEventBefore returns the id of the last event that is older than a time, or zero.
func (tx *Tx) LastEventBefore(at Time) (int64, error) {
	return orZero(first(each(tx, scalar[int64], `SELECT id FROM events WHERE at < $1 ORDER BY id DESC LIMIT 1`, at)))
}

// LastEventOf returns the id of the last event of a kind, or zero.
func (tx *Tx) LastEventOf(kind EventKind) (int64, error) {
	return orZero(first(each(tx, scalar[int64], `SELECT id FROM events WHERE kind = $1 ORDER BY id DESC LIMIT 1`, kind)))
}
