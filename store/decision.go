package store

import (
	"encoding/json"
	"time"
)

// Evaluation is one run of the gates, whether or not it let the step through.
type Evaluation struct {
	ID            int64
	Task          string
	Step          string
	PolicyVersion int64
	// Input is what every gate was given.
	Input     json.RawMessage
	CreatedAt Time
	Decisions []Decision
}

// Decision is one gate's answer, with the record that lets it be replayed.
type Decision struct {
	ID               int64
	Gate, Plugin     string
	ModuleDigest     string
	Mode, Verdict    string
	Findings, Record json.RawMessage
	// Override is JSON null unless the verdict was set aside.
	Override json.RawMessage
	Duration time.Duration
}

// AddEvaluation stores e and its decisions, and sets their ids.
func (tx *Tx) AddEvaluation(e *Evaluation) (err error) {
	e.CreatedAt = tx.now
	e.ID, err = first(each(tx, scalar[int64], `
		INSERT INTO evaluations (id, task_id, step, policy_version, input, created_at) VALUES (`+next("evaluations", "id")+`, $1, $2, $3, $4, $5) RETURNING id`,
		e.Task, e.Step, e.PolicyVersion, document{e.Input}, tx.now))
	for i := 0; err == nil && i < len(e.Decisions); i++ {
		d := &e.Decisions[i]
		d.ID, err = first(each(tx, scalar[int64], `
			INSERT INTO decisions (id, evaluation_id, gate, plugin, module_digest, mode, verdict, findings, record, override, duration_ns)
			VALUES (`+next("decisions", "id")+`, $1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id`,
			e.ID, d.Gate, d.Plugin, d.ModuleDigest, d.Mode, d.Verdict, document{d.Findings}, document{d.Record}, document{d.Override}, d.Duration))
	}
	return err
}

// LatestEvaluation returns the last evaluation of a task, or [ErrNotFound].
func (tx *Tx) LatestEvaluation(task string) (Evaluation, error) {
	return tx.evaluation(`WHERE task_id = $1 ORDER BY id DESC LIMIT 1`, task)
}

func (tx *Tx) evaluation(where string, args ...any) (Evaluation, error) {
	evaluationColumns := func(e *Evaluation) []any {
		return []any{&e.ID, &e.Task, &e.Step, &e.PolicyVersion, document{&e.Input}, &e.CreatedAt}
	}
	e, err := first(each(tx, evaluationColumns, `SELECT id, task_id, step, policy_version, input, created_at FROM evaluations `+where, args...))
	if err != nil {
		return e, err
	}
	decisionColumns := func(d *Decision) []any {
		return []any{&d.ID, &d.Gate, &d.Plugin, &d.ModuleDigest, &d.Mode, &d.Verdict, document{&d.Findings}, document{&d.Record}, document{&d.Override}, &d.Duration}
	}
	e.Decisions, err = collect(each(tx, decisionColumns, `
		SELECT id, gate, plugin, module_digest, mode, verdict, findings, record, override, duration_ns
		FROM decisions WHERE evaluation_id = $1 ORDER BY id`, e.ID))
	return e, err
}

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
