// Package entity reads the manifest of a repository's projects, services and environments,
// which notes can be anchored to.
//
// It is not a public API; only sdk/... is.
package entity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// Path is where a repository keeps its manifest.
const Path = ".sluice/entities.jsonc"

const maxEntities, maxListed, maxNameBytes = 2000, 100, 100

// Kinds start the anchors of entities, as in "service:billing".
var Kinds = []string{"project", "service", "environment"}

// Entity is a project, a service or an environment.
type Entity struct {
	// Anchor is its kind and its key, as in "service:billing".
	Anchor    string     `json:"anchor"`
	Name      string     `json:"name,omitempty"`
	Aliases   []string   `json:"aliases,omitempty"`
	Paths     []string   `json:"paths,omitempty"`
	Relations []Relation `json:"relations,omitempty"`
}

// Relation is "part_of", "depends_on" or "runs_in", with the anchor of the other entity.
type Relation struct {
	Kind string `json:"kind"`
	To   string `json:"to"`
}

// Manifest is immutable. The zero value is that of a repository that has none.
type Manifest struct {
	// Entities are in the order of [Kinds], and then of the file.
	Entities []Entity
	// known finds them by each folded spelling of their anchors.
	known map[string]int
}

// file and entry are the manifest as it is written.
type (
	file struct {
		Projects     map[string]entry `json:"projects"`
		Services     map[string]entry `json:"services"`
		Environments map[string]entry `json:"environments"`
	}
	entry struct {
		Name      string   `json:"name"`
		Aliases   []string `json:"aliases"`
		Paths     []string `json:"paths"`
		PartOf    []string `json:"part_of"`
		DependsOn []string `json:"depends_on"`
		RunsIn    []string `json:"runs_in"`
	}
)

// Read returns the manifest that a commit has, which is empty if it has none.
func Read(ctx context.Context, repo *git.Repo, rev string) (Manifest, error) {
	src, err := repo.ReadFile(ctx, rev, Path)
	if errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, nil
	} else if err != nil {
		return Manifest{}, err
	}
	return Parse(Path, src)
}

// ReadFile returns the entities of a manifest on disk.
func ReadFile(name string) ([]Entity, error) {
	var src []byte
	f, err := os.Open(name)
	if err == nil {
		defer f.Close()
		src, err = io.ReadAll(io.LimitReader(f, jsonc.MaxBytes+1))
	}
	if err != nil {
		return nil, fault.Invalid.New("%w", err).WithHint("Give the path of a manifest, such as %s.", Path)
	}
	m, err := Parse(name, src)
	return m.Entities, err
}

// Parse reads a manifest, which errors call name.
func Parse(name string, src []byte) (Manifest, error) {
	root, err := jsonc.Parse(name, src, fault.Invalid)
	if err != nil {
		return Manifest{}, err
	}
	var f file
	if err := root.Decode(&f); err != nil {
		return Manifest{}, err
	}
	if count := len(f.Projects) + len(f.Services) + len(f.Environments); count > maxEntities {
		return Manifest{}, root.Errorf("there are %d entities, and the limit is %d", count, maxEntities).WithHint("Keep those that notes are about.")
	}
	m := Manifest{known: map[string]int{}}
	var relate []func() error // once all are known
	for i, entries := range []map[string]entry{f.Projects, f.Services, f.Environments} {
		for key, n := range root.Get(Kinds[i] + "s").Members() {
			if err := m.add(n, Kinds[i], key, entries[key]); err != nil {
				return Manifest{}, err
			}
			at := len(m.Entities) - 1
			relate = append(relate, func() error { return m.relate(n, at, entries[key]) })
		}
	}
	for _, step := range relate {
		if err := step(); err != nil {
			return Manifest{}, err
		}
	}
	return m, nil
}

func (m *Manifest) add(n jsonc.Node, kind, key string, e entry) error {
	foreign := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("-_.", r)
	}
	if strings.ContainsFunc(key, foreign) {
		return n.Errorf("a key has only letters, digits and the marks - _ .").WithHint(`Choose a short key, and give the full name as "name".`)
	}
	if max(len(e.Aliases), len(e.Paths), len(e.PartOf), len(e.DependsOn), len(e.RunsIn)) > maxListed {
		return n.Errorf("a list has more than the limit of %d items", maxListed).WithHint("Shorten it. One pattern can stand for many paths.")
	}
	m.Entities = append(m.Entities, Entity{Anchor: kind + ":" + key, Name: e.Name, Aliases: e.Aliases, Paths: e.Paths})
	err := m.name(n, kind, key)
	if name := n.Get("name"); name.Exists() {
		err = cmp.Or(err, m.name(name, kind, e.Name))
	}
	for i, alias := range n.Get("aliases").Elements() {
		err = cmp.Or(err, m.name(alias, kind, e.Aliases[i]))
	}
	for i, path := range n.Get("paths").Elements() {
		e.Paths[i] = strings.TrimSuffix(strings.TrimPrefix(e.Paths[i], "./"), "/")
		if flaw := abi.CheckPattern(e.Paths[i]); flaw != nil && err == nil {
			err = path.Errorf("%w", flaw).WithHint(`Give a file, a folder or a pattern from the repository's root, as in "billing/**".`)
		}
	}
	return err
}

// name gives the last entity one more spelling.
func (m *Manifest) name(n jsonc.Node, kind, name string) error {
	if fold(name) == "" || len(name) > maxNameBytes {
		return n.Errorf("a name needs a letter or a digit, and has at most %d bytes", maxNameBytes)
	}
	spelling, last := kind+":"+fold(name), len(m.Entities)-1
	if other, taken := m.known[spelling]; taken && other != last {
		return n.Errorf("%q already names %s", name, m.Entities[other].Anchor).WithHint("Names of one kind must differ in more than letter case and punctuation.")
	}
	m.known[spelling] = last
	return nil
}

func (m *Manifest) relate(n jsonc.Node, at int, e entry) error {
	for _, r := range []struct {
		kind, usual string
		others      []string
	}{{"part_of", "project", e.PartOf}, {"depends_on", "service", e.DependsOn}, {"runs_in", "environment", e.RunsIn}} {
		for i, item := range n.Get(r.kind).Elements() {
			anchor := r.others[i]
			if !IsAnchor(anchor) {
				anchor = r.usual + ":" + anchor
			}
			other, known := m.Lookup(anchor)
			if !known {
				return item.Errorf("there is no %.120q%s", anchor, m.suggest(anchor)).WithHint("Add it to the manifest, or correct the name.")
			}
			m.Entities[at].Relations = append(m.Entities[at].Relations, Relation{r.kind, other.Anchor})
		}
	}
	return nil
}

// fold leaves the words of a text, in lower case.
func fold(text string) string {
	separates := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFKC.String(text)), separates), " ")
}

// IsAnchor reports whether a text starts with one of the [Kinds] and a colon.
func IsAnchor(text string) bool {
	kind, _, has := strings.Cut(text, ":")
	return has && slices.Contains(Kinds, fold(kind))
}

// Lookup finds an entity by its kind and its key, name or alias, in any letter case.
func (m Manifest) Lookup(anchor string) (Entity, bool) {
	kind, name, _ := strings.Cut(anchor, ":")
	if i, known := m.known[fold(kind)+":"+fold(name)]; known {
		return m.Entities[i], true
	}
	return Entity{}, false
}

// Find is [Manifest.Lookup] for what a user has typed.
func (m Manifest) Find(anchor string) (Entity, error) {
	if e, known := m.Lookup(anchor); known {
		return e, nil
	}
	if len(m.Entities) == 0 {
		return Entity{}, fault.NotFound.New("there is no %.120q, since the target branch lists no entities", anchor).
			WithHint("List it in %s, and commit that file to the target branch.", Path)
	}
	return Entity{}, fault.NotFound.New("there is no %.120q in the target branch's %s%s", anchor, Path, m.suggest(anchor)).
		WithHint("`sluice note entities` lists those that there are.")
}

// suggest offers the same name under another kind, or else the nearest.
func (m Manifest) suggest(anchor string) string {
	name := anchor[strings.IndexByte(anchor, ':')+1:]
	for _, kind := range Kinds {
		if e, known := m.Lookup(kind + ":" + name); known {
			return fmt.Sprintf("; did you mean %q?", e.Anchor)
		}
	}
	anchors := make([]string, len(m.Entities))
	for i, e := range m.Entities {
		anchors[i] = e.Anchor
	}
	return jsonc.Suggest(anchor, anchors)
}
