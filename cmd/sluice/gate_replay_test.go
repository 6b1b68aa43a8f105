package main

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReplay_NoticesAnAlteredRecord(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	var claim struct {
		Token string `json:"claim_token"`
	}
	p.must(nil, "work", "create", "a", "A")
	p.must(&claim, "work", "claim", "a", "--owner", "alice")
	p.Write("file", "text\n")
	p.must(nil, "work", "transition", "a", "--to", "in_review", "--claim-token", claim.Token)
	p.must(nil, "gate", "replay", "1")

	db, err := sql.Open("sqlite", p.storePath())
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `UPDATE decisions SET verdict = 'pass' WHERE id = 1`)
	require.NoError(t, err)
	replayed := p.run("gate", "replay", "1")
	assert.Equal(t, 1, replayed.status)
	assert.Contains(t, replayed.stdout, `"same":false`)
}
