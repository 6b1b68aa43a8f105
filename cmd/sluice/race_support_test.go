package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
)

// errorCode returns the code of a failure, "" for success, and all the output
// for anything else.
func (r result) errorCode() string {
	var printed struct{ Error struct{ Code string } }
	if r.status != 0 && (json.Unmarshal([]byte(r.stdout), &printed) != nil || printed.Error.Code == "") {
		return fmt.Sprintf("%+v", r)
	}
	return printed.Error.Code
}

// together calls do with 0 to n-1 at the same moment.
func together(n int, do func(i int)) {
	start := make(chan struct{})
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() {
			<-start
			do(i)
		})
	}
	close(start)
	running.Wait()
}

// race runs n commands at once, and groups their results by error code.
func (p *project) race(n int, args func(i int) []string) map[string][]result {
	results := make([]result, n)
	together(n, func(i int) { results[i] = p.run(args(i)...) })
	byCode := map[string][]result{}
	for _, r := range results {
		byCode[r.errorCode()] = append(byCode[r.errorCode()], r)
	}
	return byCode
}

// inspect opens the store behind the product's back.
func (p *project) inspect(look func(*sql.DB)) {
	p.t.Helper()
	driver, address := "sqlite", p.storePath()
	if url := p.variable("SLUICE_DB"); url != "" {
		driver, address = "pgx", url+"&search_path=sluice"
	}
	db, err := sql.Open(driver, address)
	require.NoError(p.t, err)
	defer db.Close()
	look(db)
}

// number returns the one number that a query of the store selects.
func (p *project) number(query string) (n int) {
	p.t.Helper()
	p.inspect(func(db *sql.DB) { require.NoError(p.t, db.QueryRowContext(p.t.Context(), query).Scan(&n), query) })
	return n
}

// taskFile writes n repeats of some JSONL, with each # replaced by the repeat's
// number, outside the repository.
func (p *project) taskFile(n int, lines string) string {
	p.t.Helper()
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(lines, "#", fmt.Sprint(i)) + "\n")
	}
	path := filepath.Join(p.t.TempDir(), "tasks.jsonl")
	require.NoError(p.t, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

func (p *project) enforce(policy string) {
	p.t.Helper()
	p.Write(".sluice/policy.jsonc", policy)
	p.must(nil, "policy", "apply", "--yes")
}

// startTask has alice claim a new task and write its one file.
func (p *project) startTask(id, title string) (claim work.Claim) {
	p.t.Helper()
	p.must(nil, "work", "create", id, title, "--file", id+".txt")
	p.must(&claim, "work", "claim", id, "--owner", "alice")
	p.Write(id+".txt", id+"\n")
	return claim
}

func submitArgs(claim work.Claim) []string {
	return []string{"work", "transition", claim.ID, "--claim-token", string(claim.Token), "--to", "in_review"}
}

func passArgs(id, reviewer string) []string {
	return []string{"work", "approve", id, "--reviewer", reviewer, "--verdict", "PASS"}
}

// leakedKey is in pieces so that this file holds no key.
const leakedKey = "AK" + "IA" + "Q7ZP4MXK2WRT6BNV"
