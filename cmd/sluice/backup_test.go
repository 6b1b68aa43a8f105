package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/store"
)

type restoreOutput struct {
	Tasks    int
	Replaced string
}

// uninitialized is an empty repository in which sluice has never run.
func (p *project) uninitialized() *project { return &project{gittest.New(p.t), p.t, p.env} }

func (p *project) backUp() string {
	p.t.Helper()
	file := filepath.Join(p.t.TempDir(), "it's #1 at 100%.sluice")
	p.must(nil, "backup", file)
	return file
}

func (p *project) submitFile(id, name string) {
	p.t.Helper()
	p.must(nil, "work", "create", id, "Add "+name, "--file", name)
	p.claimAndSubmitFile(id, name)
}

func (p *project) claimAndSubmitFile(id, name string) {
	p.t.Helper()
	var claim struct {
		Token string `json:"claim_token"`
	}
	p.must(&claim, "work", "claim", id, "--owner", "alice")
	p.Write(name, id+"\n")
	p.must(nil, "work", "transition", id, "--claim-token", claim.Token, "--to", "in_review")
}

// storedTasks lists the tasks in the project's store, or in the one that --db names.
func (p *project) storedTasks(flags ...string) (ids []string) {
	p.t.Helper()
	var tasks []struct {
		ID string `json:"task_id"`
	}
	p.must(&tasks, append([]string{"work", "list", "--limit", "0"}, flags...)...)
	for _, task := range tasks {
		ids = append(ids, task.ID)
	}
	return ids
}

func (p *project) failsWith(status int, text string, args ...string) {
	p.t.Helper()
	r := p.run(args...)
	require.Equal(p.t, status, r.status, "sluice %v: %s%s", args, r.stdout, r.stderr)
	require.Contains(p.t, r.stdout, text)
}

func bytesOf(t *testing.T, file string) []byte {
	t.Helper()
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	return content
}

func TestRestore_WorkGoesOnWithoutTheOriginal(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	remote := filepath.Join(t.TempDir(), "remote.git")
	p.Git("clone", "--quiet", "--bare", "--no-local", ".", remote)
	p.submitFile("landed", "a.txt")
	p.must(nil, "work", "approve", "landed", "--reviewer", "bob", "--verdict", "PASS")
	p.must(nil, "work", "land", "landed")
	p.submitFile("waiting", "b.txt")
	p.must(nil, "work", "create", "begun", "Begun", "--file", "d.txt")
	p.must(nil, "work", "claim", "begun", "--owner", "alice")
	questions := [][]string{{"work", "log", "landed"}, {"work", "log", "waiting"}, {"work", "diff", "waiting"}, {"work", "list"}}
	var answers []result
	for _, question := range questions {
		answers = append(answers, p.run(question...))
	}
	file := p.backUp()

	empty := p.uninitialized()
	require.NoError(t, os.RemoveAll(p.Dir))
	empty.Git("clone", "--quiet", remote, p.Dir)
	for _, q := range []*project{empty, p} { // p is now a new clone at the old path
		var restored restoreOutput
		q.must(&restored, "restore", file)
		assert.Equal(t, restoreOutput{Tasks: 3}, restored)
		assert.Empty(t, q.Git("status", "--porcelain"))
		for i, question := range questions {
			assert.JSONEq(t, answers[i].stdout, q.run(question...).stdout)
		}
		q.must(nil, "work", "approve", "waiting", "--reviewer", "bob", "--verdict", "PASS")
		q.must(nil, "work", "land", "landed")
		q.must(nil, "work", "land", "waiting")
		assert.Equal(t, "README.md\na.txt\nb.txt", q.Git("ls-tree", "--name-only", "main"))
		assert.Equal(t, "waiting\n", string(bytesOf(t, q.Path("b.txt"))))
		q.submitFile("later", "c.txt")
		q.must(nil, "work", "recover", "begun", "--reason", "The old worktree is gone.")
		q.claimAndSubmitFile("begun", "d.txt")
		q.Git("fsck", "--strict")
	}
}

func TestRestore_InPlaceStillNoticesAStaleReview(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.submitFile("a", "a.txt")
	p.must(nil, "restore", p.backUp(), "--yes")
	p.Write("a.txt", "edited\n")
	p.failsWith(3, "stale_review", "work", "approve", "a", "--reviewer", "bob", "--verdict", "PASS")
}

func TestRestore_AsksAndKeepsTheReplacedStore(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.must(nil, "work", "create", "old", "Old")
	file := p.backUp()
	p.must(nil, "work", "create", "new", "New")
	held, err := store.Open(t.Context(), p.storePath())
	require.NoError(t, err)
	defer held.Close()

	agent := &project{p.Repo, t, append(slices.Clone(p.env), "SLUICE_AGENT=dev")}
	agent.failsWith(4, "operator_only", "restore", file, "--yes")
	p.failsWith(2, "confirmation_required", "restore", file)
	assert.ElementsMatch(t, []string{"old", "new"}, p.storedTasks())

	var restored restoreOutput
	p.must(&restored, "restore", file, "--yes")
	assert.Equal(t, []string{"old"}, p.storedTasks())
	assert.ElementsMatch(t, []string{"old", "new"}, p.storedTasks("--db", restored.Replaced))
	census, err := store.Read(t.Context(), held, (*store.Tx).Census)
	require.NoError(t, err)
	assert.Equal(t, 1, census.Tasks, "a process that had the store open sees the restored one")

	undo := filepath.Join(t.TempDir(), "undo")
	p.must(nil, "backup", undo, "--db", restored.Replaced)
	p.must(nil, "restore", undo, "--yes")
	assert.ElementsMatch(t, []string{"old", "new"}, p.storedTasks())
	p.must(nil, "restore", file, "--yes", "--db", restored.Replaced)
	assert.Equal(t, []string{"old"}, p.storedTasks("--db", restored.Replaced))
}

func TestRestore_LosesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	db, err := store.Open(t.Context(), p.storePath())
	require.NoError(t, err)
	defer db.Close()
	var writer sync.WaitGroup
	var acknowledged int
	stop := make(chan struct{})
	stopWriter := sync.OnceFunc(func() { close(stop); writer.Wait() })
	defer stopWriter()
	writer.Go(func() {
		for ; ; acknowledged++ {
			select {
			case <-stop:
				return
			default:
				r := p.run("work", "create", fmt.Sprint("t", acknowledged), "Task")
				assert.Zero(t, r.status, r.stdout)
			}
		}
	})
	stores := []string{p.storePath()}
	for range 5 {
		var restored restoreOutput
		p.must(&restored, "restore", p.backUp(), "--yes")
		stores = append(stores, restored.Replaced)
	}
	stopWriter()

	found := map[string]bool{}
	for _, path := range stores {
		for _, id := range p.storedTasks("--db", path) {
			found[id] = true
		}
	}
	assert.Positive(t, acknowledged)
	assert.Len(t, found, acknowledged)
	require.NoError(t, db.Check(t.Context()))
}

func TestRestore_OverADamagedStore(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.must(nil, "work", "create", "a", "A")
	file := p.backUp()
	sound := bytesOf(t, p.storePath())
	const page = 4096
	for _, broken := range [][]byte{
		[]byte("not a database at all"),
		sound[:len(sound)/2],
		slices.Concat(sound[:len(sound)-page], bytes.Repeat([]byte{0xff}, page)),
	} {
		require.NoError(t, os.WriteFile(p.storePath(), broken, 0o600))
		p.failsWith(1, "damaged", "backup", file, "--yes")
		p.failsWith(2, "confirmation_required", "restore", file)
		var restored restoreOutput
		p.must(&restored, "restore", file, "--yes")
		assert.Equal(t, []string{"a"}, p.storedTasks())
		assert.True(t, bytes.Equal(broken, bytesOf(t, restored.Replaced)))
	}
}

// forgeBackup writes a backup from docs/guides/teams.md alone. Its checksums are those
// of the files before tamper.
func forgeBackup(t *testing.T, version int, db, bundle []byte, tamper func(map[string][]byte)) []byte {
	t.Helper()
	files := map[string][]byte{"store.db": db, "changes.bundle": bundle, "manifest.json": fmt.Appendf(nil,
		`{"format":"sluice-backup","version":%d,"created_at":"2026-01-02T03:04:05Z","files":{
		"store.db":{"size":%d,"sha256":"%x"},"changes.bundle":{"size":%d,"sha256":"%x"}}}`,
		version, len(db), sha256.Sum256(db), len(bundle), sha256.Sum256(bundle))}
	if tamper != nil {
		tamper(files)
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range files {
		entry, err := archive.Create(name)
		require.NoError(t, err)
		_, err = entry.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.Bytes()
}

func TestRestore_ChecksEverythingFirst(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.submitFile("a", "a.txt")
	whole := bytesOf(t, p.backUp())
	archive, err := zip.NewReader(bytes.NewReader(whole), int64(len(whole)))
	require.NoError(t, err)
	db, err := fs.ReadFile(archive, "store.db")
	require.NoError(t, err)
	bundle, err := fs.ReadFile(archive, "changes.bundle")
	require.NoError(t, err)
	raw, err := sql.Open("sqlite", p.storePath())
	require.NoError(t, err)
	_, err = raw.ExecContext(t.Context(), `INSERT INTO schema_versions (version_id, is_applied) VALUES (999, 1)`)
	require.NoError(t, err)
	require.NoError(t, raw.Close())

	q, file := p.uninitialized(), filepath.Join(t.TempDir(), "backup")
	q.failsWith(5, "not_found", "restore", file)
	q.failsWith(2, "not a regular file", "restore", filepath.Dir(file))
	for _, bad := range []struct {
		content []byte
		status  int
		message string
	}{
		{nil, 2, "not a Sluice backup"},
		{whole[:len(whole)-10], 2, "is damaged"},
		{slices.Concat(whole[:200], []byte{^whole[200]}, whole[201:]), 2, "store.db does not match"},
		{forgeBackup(t, 1, db, bundle, func(f map[string][]byte) { f["changes.bundle"] = bundle[1:] }), 2, "changes.bundle does not match"},
		{forgeBackup(t, 1, db, bundle, func(f map[string][]byte) { delete(f, "changes.bundle") }), 2, "changes.bundle"},
		{forgeBackup(t, 1, db[:len(db)/2], bundle, nil), 2, "not a sound store"},
		{forgeBackup(t, 2, db, bundle, nil), 1, "format version 2"},
		{forgeBackup(t, 1, bytesOf(t, p.storePath()), bundle, nil), 1, "schema version 999"},
	} {
		require.NoError(t, os.WriteFile(file, bad.content, 0o600))
		q.failsWith(bad.status, bad.message, "restore", file, "--yes")
		left, err := fs.Glob(os.DirFS(q.Dir), ".git/sluice*")
		require.NoError(t, err)
		assert.Empty(t, left)
		assert.Empty(t, q.Git("for-each-ref"))
	}

	require.NoError(t, os.WriteFile(file, forgeBackup(t, 1, db, bundle, nil), 0o600))
	p.failsWith(1, "newer_schema", "restore", file, "--yes")
	q.must(nil, "restore", file)
	assert.Equal(t, []string{"a"}, q.storedTasks())
}

func TestBackup_IsPrivateAndNeverOverwritesSilently(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	file := p.backUp()
	first := bytesOf(t, file)
	p.must(nil, "work", "create", "a", "A")

	p.failsWith(2, "confirmation_required", "backup", file)
	assert.Equal(t, first, bytesOf(t, file))
	for _, other := range []string{"README.md", p.storePath(), filepath.Dir(file)} {
		p.failsWith(3, "already_exists", "backup", other, "--yes")
	}
	p.failsWith(1, "cannot write the backup", "backup", filepath.Join("no", "such", "folder"))

	p.must(nil, "backup", file, "--yes")
	entries, err := os.ReadDir(filepath.Dir(file))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	info, err := entries[0].Info()
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.Equal(t, fs.FileMode(0o600), info.Mode())
	}
	q := p.uninitialized()
	q.must(nil, "restore", file)
	assert.Equal(t, []string{"a"}, q.storedTasks())
}
