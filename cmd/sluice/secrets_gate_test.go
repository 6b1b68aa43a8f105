package main

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
)

func TestSecretsGateKeepsNoKey(t *testing.T) {
	began, home := time.Now().Add(-2*time.Second), t.TempDir()
	p := newProject(t)
	p.env = append(environment(t, home), "TMPDIR="+home)
	body := (rand.Text() + rand.Text())[:36]

	var places map[string][]byte
	// An open connection keeps the write-ahead log, with every page ever written.
	p.inspect(func(db *sql.DB) {
		require.NoError(t, db.QueryRowContext(t.Context(), `SELECT count(*) FROM tasks`).Scan(new(int)))
		var claim work.Claim
		p.must(nil, "work", "create", "a", "Log in")
		p.must(&claim, "work", "claim", "a", "--owner", "alice")
		p.Git("commit", "--allow-empty", "-m", "Log in\n\nTry it with ghp_"+body)
		p.Write("a_test.go", "package a\n\nconst token = \"ghp_"+body+"\"\n")      // both gates read it
		p.Write("a.test.js", "it('takes ghp_"+body+"', () => { assert(true) })\n") // and test-integrity names tests
		refusal := p.run(append(submitArgs(claim), "--verbose")...)
		require.Equal(t, "gate_refused", refusal.errorCode(), refusal)
		log := p.run("work", "log", "a")

		places = filesWrittenSince(t, began, p.Dir+"/.git/sluice", home)
		places["the output"] = []byte(refusal.stdout + refusal.stderr + log.stdout)
	})

	for _, place := range []string{p.storePath() + "-wal", "the output"} {
		for _, finding := range []string{"GitHub token added", "cannot fail"} {
			require.True(t, bytes.Contains(places[place], []byte(finding)), "the search reaches %q in %s", finding, place)
		}
	}
	for place, content := range places {
		assert.False(t, bytes.Contains(content, []byte(body[:12])), "%s holds the key", place)
	}
}
