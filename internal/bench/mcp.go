package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	_ "modernc.org/sqlite"
)

// benchMCP times calls to a running server, from the official client's request to
// its decoded result. A lease is a claim's write without its look at the worktree.
func benchMCP(l *lab) {
	ctx, repo := context.Background(), l.repository()
	repo.cli("init")
	repo.cli("work", "import", l.taskFile(1000))
	transport := &sdk.CommandTransport{Command: repo.command(l.sluice, "mcp", "serve")}
	session := must(sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(ctx, transport, nil))
	defer session.Close()
	db := must(sql.Open("sqlite", filepath.Join(l.folder().path, "floor.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"))
	defer db.Close()
	must(db.ExecContext(ctx, `CREATE TABLE writes (n INTEGER) STRICT`))

	tool := func(name, arguments string) subject {
		return inProcess(name+" over MCP, 1000 tasks", func(round int) {
			result := must(session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(fmt.Sprintf(arguments, 2*round))}))
			if result.IsError {
				check(fmt.Errorf("%s: %v", name, result.StructuredContent))
			}
		})
	}
	figures := measure(201,
		inProcess("one durable write, in process", func(int) { must(db.ExecContext(ctx, `INSERT INTO writes VALUES (1)`)) }),
		tool("claim", `{"task_id": "t%d"}`),
		tool("lease", `{"task_id": "t%d", "paths": ["doc/f%[1]d.md"]}`),
		tool("release", `{"task_id": "t%d"}`),
		subject{"git status, which a claim runs", func(int) sample { return repo.run("git", "status", "--porcelain=v2") }},
	)
	compare(target{ratio: 2}, figures[0], figures[1:4]...)
	fmt.Printf("  %s\n", figures[4])
}

func inProcess(name string, run func(round int)) subject {
	return subject{name, func(round int) sample {
		start := time.Now()
		run(round)
		return sample{wall: time.Since(start)}
	}}
}
