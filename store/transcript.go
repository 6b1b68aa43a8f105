package store

// Line is one entry of an attempt's transcript.
type Line struct {
	// Position counts from 1 within the attempt.
	Position int64  `json:"position"`
	At       Time   `json:"at"`
	Kind     string `json:"kind"`
	Text     string `json:"text"`
}

// AddLines stores lines of a transcript. Positions that are taken stay as they
// are, so output that is read again after a crash adds nothing twice.
func (tx *Tx) AddLines(attempt string, lines []Line) error {
	for _, line := range lines {
		err := tx.post(`INSERT INTO transcripts (attempt_id, position, at, kind, text) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			attempt, line.Position, tx.now, line.Kind, line.Text)
		if err != nil {
			return err
		}
	}
	return nil
}

// Lines returns the first lines of a transcript after a position, up to limit.
func (tx *Tx) Lines(attempt string, after int64, limit int) ([]Line, error) {
	into := func(l *Line) []any { return []any{&l.Position, &l.At, &l.Kind, &l.Text} }
	return collect(each(tx, into, `
		SELECT position, at, kind, text FROM transcripts WHERE attempt_id = $1 AND position > $2 ORDER BY position LIMIT $3`,
		attempt, after, limit))
}

// LastLine returns the position and the time of a transcript's last line, or the zero value.
func (tx *Tx) LastLine(attempt string) (Line, error) {
	into := func(l *Line) []any { return []any{&l.Position, &l.At} }
	return orZero(first(each(tx, into, `SELECT position, at FROM transcripts WHERE attempt_id = $1 ORDER BY position DESC LIMIT 1`, attempt)))
}
