package main

import (
	"bytes"
	"database/sql"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/wasmtest"
)

// filesWrittenSince reads the recent files beneath the folders.
func filesWrittenSince(t *testing.T, since time.Time, folders ...string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	for _, folder := range folders {
		require.NoError(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().IsRegular() && info.ModTime().After(since) {
				files[path], err = os.ReadFile(path)
			}
			if errors.Is(err, fs.ErrNotExist) { // other tests share the cache
				return nil
			}
			return err
		}))
	}
	return files
}

func TestSecrecyOfTokens(t *testing.T) {
	began, home := time.Now().Add(-2*time.Second), t.TempDir()
	p := newProject(t)
	p.env = append(environment(t, home), "TMPDIR="+home)
	p.enforce(`{
		"workspace": {"setup": "env > setup.txt"},
		"checks": {"env": {"run": "env > check.txt; env | grep SLUICE; test ! -e bad.txt"}},
		"gates": [{"use": "approvals"}, {"use": "checks"}, {"use": "secrets"}]
	}`)

	var tokens []work.Token
	places := map[string][]byte{}
	mint := func(args ...string) (claim work.Claim) {
		p.must(&claim, args...)
		tokens = append(tokens, claim.Token, claim.Leases[0].Token)
		return claim
	}
	run := func(code string, args ...string) string {
		r := p.run(append(args, "--verbose")...)
		require.Equal(t, code, r.errorCode(), r)
		places["the output"] = append(places["the output"], r.stdout+r.stderr...)
		return r.stdout
	}

	// An open connection keeps the write-ahead log, with every page ever written.
	p.inspect(func(db *sql.DB) {
		require.NoError(t, db.QueryRowContext(t.Context(), `SELECT count(*) FROM tasks`).Scan(new(int)))
		run("", "work", "create", "a", "Findable title", "--file", "a.txt")
		lost := mint("work", "claim", "a", "--owner", "alice")
		run("", "work", "recover", "a", "--reason", "Lost")
		run("invalid_token", submitArgs(lost)...)

		claim := mint("work", "claim", "a", "--owner", "alice")
		p.env = append(p.env, "SLUICE_CLAIM_TOKEN="+string(claim.Token))
		var holding work.Holding
		p.must(&holding, "work", "lease", "a", "--path", "bad.txt")
		tokens = append(tokens, holding.Leases[0].Token)
		run("", "work", "renew", "a")
		run("", "guard", "--path", "a.txt", "--claim-token", string(claim.Token))

		p.Write("a.txt", "Findable content\n")
		p.Write("bad.txt", "")
		assert.Contains(t, run("gate_refused", submitArgs(claim)...), "SLUICE_TASK=a")
		p.Remove("bad.txt")
		run("", "work", "release", "a", "--lease-token", string(holding.Leases[0].Token))
		run("", "work", "transition", "a", "--to", "in_review")
		run("", passArgs("a", "bob")...)
		for _, verb := range []string{"land", "status", "log", "diff"} {
			run("", "work", verb, "a")
		}

		// Closing a file would drop this process's locks on it, so reading comes last.
		maps.Copy(places, filesWrittenSince(t, began, p.Dir, home, wasmtest.CacheDir(t)))
	})
	places["git's objects"] = []byte(p.Git("cat-file", "--batch-all-objects", "--batch"))

	holders := func(text []byte) (found []string) {
		for place, content := range places {
			if bytes.Contains(content, text) {
				found = append(found, place)
			}
		}
		return found
	}
	// The search does reach the log, compressed objects and what checks wrote.
	assert.Contains(t, holders([]byte("Findable title")), p.storePath()+"-wal")
	assert.Contains(t, holders([]byte("Findable content")), "git's objects")
	assert.Contains(t, strings.Join(holders([]byte("SLUICE_TASK=a")), " "), "check.txt")

	require.Len(t, tokens, 5)
	for _, token := range tokens {
		raw, err := hex.DecodeString(string(token))
		require.NoError(t, err)
		require.Len(t, raw, 32)
		assert.Empty(t, holders([]byte(token)))
		assert.Empty(t, holders(raw))
	}
	assert.Equal(t, "?? .sluice/\n!! .sluice/editor/", p.Git("status", "--porcelain", "--ignored"))
}
