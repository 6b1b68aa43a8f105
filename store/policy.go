package store

// Policy is one applied version of the policy. Versions count from 1.
type Policy struct {
	Version int64
	// Source and Lock are the policy file and the lock file, byte for byte.
	// Lock is nil if there was none.
	Source, Lock []byte
	AppliedBy    string
	AppliedAt    Time
}

const selectPolicies = `SELECT version, source, lock, applied_by, applied_at FROM policies `

func policyColumns(p *Policy) []any {
	return []any{&p.Version, &p.Source, &p.Lock, &p.AppliedBy, &p.AppliedAt}
}

// ActivePolicy returns the latest version, or [ErrNotFound] before the first.
func (tx *Tx) ActivePolicy() (Policy, error) {
	return first(each(tx, policyColumns, selectPolicies+`ORDER BY version DESC LIMIT 1`))
}

// Policy returns one version, or [ErrNotFound].
func (tx *Tx) Policy(version int64) (Policy, error) {
	return first(each(tx, policyColumns, selectPolicies+`WHERE version = $1`, version))
}

// AddPolicy stores p as the next version, and sets its Version and AppliedAt.
func (tx *Tx) AddPolicy(p *Policy) (err error) {
	p.AppliedAt = tx.now
	p.Version, err = first(each(tx, scalar[int64], `
		INSERT INTO policies (version, source, lock, applied_by, applied_at) VALUES (`+next("policies", "version")+`, $1, $2, $3, $4) RETURNING version`,
		p.Source, p.Lock, p.AppliedBy, p.AppliedAt))
	return err
}

// PutModule keeps a module's bytes under their digest, once.
func (tx *Tx) PutModule(digest string, wasm []byte) error {
	return tx.exec(`INSERT INTO modules (digest, wasm) VALUES ($1, $2) ON CONFLICT DO NOTHING`, digest, wasm)
}

// HasModule reports whether a module is kept, without reading it.
func (tx *Tx) HasModule(digest string) (bool, error) {
	return first(each(tx, scalar[bool], `SELECT EXISTS (SELECT 1 FROM modules WHERE digest = $1)`, digest))
}

// Module returns a module's bytes, or [ErrNotFound].
func (tx *Tx) Module(digest string) ([]byte, error) {
	return first(each(tx, scalar[[]byte], `SELECT wasm FROM modules WHERE digest = $1`, digest))
}

// Policies returns every version, oldest first.
func (tx *Tx) Policies() ([]Policy, error) {
	return collect(each(tx, policyColumns, selectPolicies+`ORDER BY version`))
}
