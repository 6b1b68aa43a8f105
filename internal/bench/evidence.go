package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice/sluice/store"
)

// standardLibrary makes a repository of a copy of it, which is also its GOROOT.
func (l *lab) standardLibrary() folder {
	goroot := strings.TrimSpace(string(must(exec.CommandContext(context.Background(), "go", "env", "GOROOT").Output())))
	f := l.folder()
	check(os.CopyFS(filepath.Join(f.path, "src"), os.DirFS(filepath.Join(goroot, "src"))))
	check(os.RemoveAll(filepath.Join(f.path, "src", "cmd")))
	for _, name := range []string{"pkg", "lib", "go.env", "VERSION"} {
		check(os.Symlink(filepath.Join(goroot, name), filepath.Join(f.path, name)))
	}
	f.env = []string{"GOROOT=" + f.path, "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off"}
	f.run("git", "init", "--quiet", "--initial-branch=main")
	time.Sleep(1100 * time.Millisecond) // as in [lab.repository]
	f.commit()
	return f
}

func (l *lab) floor() subject {
	floor, dir := l.build("floor"), l.folder()
	return subject{"floor: open SQLite, one durable write", func(int) sample { return dir.run(floor, "floor.db") }}
}

func benchIndex(l *lab) {
	load, repo := l.build("load"), l.standardLibrary()
	source, db := repo, ""
	source.path = filepath.Join(repo.path, "src")
	// Nothing imports the leaf, and most tests come to import the core.
	const leaf, core = "src/archive/tar/reader.go", "src/strings/strings.go"
	edited := func(file, old, replacement string) func(int) sample {
		original := must(os.ReadFile(filepath.Join(repo.path, file)))
		return func(round int) sample {
			repo.write(file, bytes.Replace(original, []byte(old), fmt.Appendf(nil, replacement, round), 1))
			return repo.cli("index", "--db", db)
		}
	}
	figures := measure(3,
		subject{"bare typed load of the standard library", func(int) sample { return source.run(load) }},
		subject{"index all of it", func(int) sample {
			db = filepath.Join(l.folder().path, "sluice.db")
			repo.cli("init", "--db", db)
			return repo.cli("index", "--db", db)
		}},
		subject{"index after adding a function to a leaf", edited(leaf, "\nfunc ", "\nfunc Added%d() {}\n\nfunc ")},
		subject{"index after editing a body in package strings", edited(core, "\n\treturn ", "\n\t_ = %d\n\treturn ")})
	compare(target{ratio: 3}, figures[0], figures[1])
	compare(target{ratio: 0.2}, figures[1], figures[2:]...)

	subjects := []subject{l.floor()}
	for _, place := range []string{"src/net/url/url.go:ParseQuery", "src/encoding/csv/reader.go:Reader.Read", "src/path/path.go:Clean", "src/strings/strings.go:Cut"} {
		subjects = append(subjects, subject{"impact --depth 3, " + filepath.Base(place), func(int) sample { return repo.cli("impact", place, "--depth", "3", "--db", db) }})
	}
	figures = measure(11, subjects...)
	compare(target{ratio: 10}, figures[0], figures[1:]...)
}

func (f folder) openStore() *store.DB {
	return must(store.Open(context.Background(), filepath.Join(f.path, ".git", "sluice", "sluice.db")))
}

// notedRepository has 100,000 notes of thirty words, whose frequencies fall off as in prose.
func (l *lab) notedRepository() folder {
	repo := l.repository()
	repo.cli("init")
	ranks := prose()
	db := repo.openStore()
	check(db.Update(context.Background(), func(tx *store.Tx) error {
		for range 100_000 {
			words := make([]string, 30)
			for i := range words {
				words[i] = fmt.Sprint("w", ranks.Uint64())
			}
			check(tx.AddNote(&store.Note{Kind: "discovery", Text: strings.Join(words, " "), Scope: "repository", Anchors: []store.Anchor{}}, words))
		}
		return nil
	}))
	check(db.Close())
	return repo
}

var noteQueries = []string{"w20 w300 w4000", "w9000", "w0 w1 w2"}

func (f folder) searching(query string) subject {
	return subject{"search 100,000 notes for " + query, func(int) sample {
		found := f.cli("note", "search", query)
		if !bytes.Contains(found.stdout, []byte("note_id")) {
			check(fmt.Errorf("nothing was found for %s", query))
		}
		return found
	}}
}

func benchNotes(l *lab) {
	repo, subjects := l.notedRepository(), []subject{l.floor()}
	for _, query := range noteQueries {
		subjects = append(subjects, repo.searching(query))
	}
	figures := measure(21, subjects...)
	compare(target{ratio: 10}, figures[0], figures[1:]...)
}
