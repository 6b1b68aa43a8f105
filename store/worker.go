package store

// Worker is a process that takes attempts and checks for the whole team.
type Worker struct {
	Name string `json:"name"`
	// Clone is the id of the repository's clone in which it works.
	Clone  string   `json:"-"`
	Agents []string `json:"agents"`
	// Slots is how many turns it takes at once.
	Slots     int  `json:"concurrency"`
	ExpiresAt Time `json:"expires_at"`
}

// SaveWorker stores a worker, in place of any of its name.
func (tx *Tx) SaveWorker(w Worker) error {
	return tx.post(`
		INSERT INTO workers (name, clone, agents, slots, expires_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (name) DO UPDATE SET clone = $2, agents = $3, slots = $4, expires_at = $5`, w.Name, w.Clone, list(w.Agents), w.Slots, w.ExpiresAt)
}

// Workers returns those that have not expired, by name.
func (tx *Tx) Workers() ([]Worker, error) {
	into := func(w *Worker) []any { return []any{&w.Name, &w.Clone, document{&w.Agents}, &w.Slots, &w.ExpiresAt} }
	return collect(each(tx, into, `SELECT name, clone, agents, slots, expires_at FROM workers WHERE expires_at > $1 ORDER BY name`, tx.now))
}
