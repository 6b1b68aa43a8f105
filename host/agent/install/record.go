package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/confedit"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/sdk/abi"
)

const (
	recordVersion = 1
	recordName    = "installed.json"
)

// record is all that Sluice has installed for one user. It is written in the same
// transaction as the files that it describes.
type record struct {
	Version int `json:"version"`
	// Installations are keyed by their ids.
	Installations map[string]installation `json:"installations"`
	Servers       []addedServer           `json:"servers,omitempty"`
	// Files are keyed by their paths, with links resolved.
	Files map[string]*ownedFile `json:"files"`
	// Folders are those that Sluice made for the files.
	Folders []string `json:"folders,omitempty"`
}

// site is where something is installed: for the user, or in one worktree.
type site struct {
	Scope   Scope  `json:"scope"`
	Project string `json:"project,omitempty"`
}

// installation is one agent at one site. An agent that is run with several
// configuration folders has one for each.
type installation struct {
	Agent string `json:"agent"`
	site
	Folders map[string]string `json:"folders,omitempty"`
}

// id is in users' records and in the names of blocks in their files, so it must
// stay the same whatever fields are added.
func (i installation) id() string {
	parts := []string{i.Agent, string(i.Scope), i.Project}
	for _, variable := range slices.Sorted(maps.Keys(i.Folders)) {
		parts = append(parts, variable, i.Folders[variable])
	}
	return i.Agent + "-" + plugin.Digest([]byte(strings.Join(parts, "\x00")))[:8]
}

func agentOf(id string) string { return id[:max(0, strings.LastIndex(id, "-"))] }

type addedServer struct {
	site
	abi.MCPServer
}

// ownedFile is a file of which Sluice owns a part, or all.
type ownedFile struct {
	// Claims are the edits that each installation wants, by its id.
	Claims map[string][]abi.Edit `json:"claims"`
	// KnownAs is the installer's path for a file with blocks. It tells their syntax,
	// also when none is claimed any more: a link's target can have any name.
	KnownAs string `json:"known_as,omitempty"`
	// Written is what taking them back needs. Git's exclude file has Hidden instead.
	Written confedit.Record `json:"written,omitzero"`
	Hidden  hidden          `json:"hidden,omitzero"`
}

func (s *Service) recordPath() string { return filepath.Join(s.Journal.Dir, recordName) }

func readRecord(p *filetx.Plan, path string) (*record, error) {
	r := &record{Version: recordVersion, Installations: map[string]installation{}, Files: map[string]*ownedFile{}}
	text, err := p.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	r.Version = 0
	err = json.Unmarshal(text, r)
	switch {
	case r.Version > recordVersion:
		return nil, fault.NewerSchema.New("%s was written by a newer Sluice", path).WithHint("Upgrade Sluice.")
	case err == nil && !r.whole():
		err = errors.New("parts of it are missing")
	}
	if err != nil {
		return nil, fault.Storage.New("%s is damaged: %w", path, err).
			WithHint("Restore it. Or delete it, remove Sluice's entries from the agents' files by hand, and install again.")
	}
	return r, nil
}

func (r *record) whole() bool {
	for _, file := range r.Files {
		if file == nil || len(file.Claims) == 0 {
			return false
		}
	}
	return r.Version > 0 && r.Installations != nil && r.Files != nil
}

func (r *record) save(p *filetx.Plan, path string) error {
	if len(r.Installations) == 0 && len(r.Servers) == 0 {
		return p.Remove(path)
	}
	return p.Write(path, encode(r), 0o600)
}

// encode is [json.Marshal] for plain data, except that raw values keep their spelling.
func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // every raw value has been decoded before
	return text.Bytes()
}

func (r *record) add(i installation)    { r.Installations[i.id()] = i }
func (r *record) remove(i installation) { delete(r.Installations, i.id()) }

// of returns the installations of some agents at a site, in a fixed order.
func (r *record) of(at site, agents ...string) (found []installation) {
	for _, id := range slices.Sorted(maps.Keys(r.Installations)) {
		i := r.Installations[id]
		if i.site == at && slices.ContainsFunc(agents, func(agent string) bool { return strings.EqualFold(agent, i.Agent) }) {
			found = append(found, i)
		}
	}
	return found
}

// agents returns the sorted names of those installed at a site.
func (r *record) agents(at site) (names []string) {
	for _, i := range r.Installations {
		if i.site == at {
			names = append(names, i.Agent)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// servers returns those added at a site, sorted by name.
func (r *record) servers(at site) (servers []abi.MCPServer) {
	for _, server := range r.Servers {
		if server.site == at {
			servers = append(servers, server.MCPServer)
		}
	}
	slices.SortFunc(servers, func(a, b abi.MCPServer) int { return strings.Compare(a.Name, b.Name) })
	return servers
}
