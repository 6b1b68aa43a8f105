package store

import "time"

// announcementLife outlasts any permission prompt, and any sub-agent.
const announcementLife = 30 * 24 * time.Hour

// Announce keeps an owner's name under a key, and forgets those that are old.
func (tx *Tx) Announce(key, owner string) error {
	if err := tx.exec(`DELETE FROM announcements WHERE created_at < $1`, tx.now.Add(-announcementLife)); err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO announcements (key, owner, created_at) VALUES ($1, $2, $3)
		ON CONFLICT (key) DO UPDATE SET owner = $2, created_at = $3`, key, owner, tx.now)
}

// Announced returns the name that is kept under a key, or "".
func (tx *Tx) Announced(key string) (string, error) {
	return orZero(first(each(tx, scalar[string], `SELECT owner FROM announcements WHERE key = $1`, key)))
}
