package store

import "encoding/json"

// State returns the value of a plugin's key, or nil if it has none.
func (tx *Tx) State(plugin, key string) (json.RawMessage, error) {
	return orZero(first(each(tx, scalar[[]byte], `SELECT value FROM plugin_state WHERE plugin = $1 AND key = $2`, plugin, key)))
}

// SetState sets a plugin's key, or deletes it if the value is nil.
func (tx *Tx) SetState(plugin, key string, value json.RawMessage) error {
	if value == nil {
		return tx.exec(`DELETE FROM plugin_state WHERE plugin = $1 AND key = $2`, plugin, key)
	}
	return tx.exec(`INSERT INTO plugin_state (plugin, key, value) VALUES ($1, $2, $3) ON CONFLICT (plugin, key) DO UPDATE SET value = $3`,
		plugin, key, string(value))
}
