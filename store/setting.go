package store

// Setting names a fact about the whole store.
type Setting string

// DefaultTarget is the repository's default branch, as init found it.
const DefaultTarget Setting = "target"

// Setting returns a setting's value, or "" if it has none.
func (tx *Tx) Setting(key Setting) (string, error) {
	return orZero(first(each(tx, scalar[string], `SELECT value FROM settings WHERE key = $1`, key)))
}

// SetSetting gives a setting its value.
func (tx *Tx) SetSetting(key Setting, value string) error {
	return tx.exec(`INSERT INTO settings (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2`, key, value)
}
