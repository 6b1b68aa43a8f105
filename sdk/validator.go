package sdk

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// ValidatorMethods are what a validator can do. All but Validate are optional.
// Package abi documents their inputs and results.
//
// To refuse a request, return a [*Refusal] as the error. Any other error, or a
// panic, is the plugin's own failure.
type ValidatorMethods struct {
	// Validate may return more items than were selected; Sluice drops the rest.
	// The issues of an item that another validator also returns are joined.
	Validate func(*Project, Selection) ([]Item, error)
	List     func(*Project, abi.ListInput) (abi.ListResult, error)
	Archive  func(*Project, abi.ArchiveInput) (abi.ArchivePlan, error)
	Tasks    func(*Project, abi.TasksInput) (abi.TasksResult, error)
	Tick     func(*Project, abi.TickInput) (abi.TickResult, error)
}

// The types of a validator. Package abi documents their fields.
type (
	// Selection says what to validate.
	Selection = abi.ValidateInput
	// Item is a spec or a change, with its issues.
	Item = abi.Item
	// Issue says what is wrong, where, and how to mend it.
	Issue = abi.Issue
	// Refusal is a reason for not doing what was asked.
	Refusal = abi.Refusal
	// Entry is a file, folder or symlink of a [Project].
	Entry = abi.Entry
)

// The types of an [Item], and the levels of an [Issue].
const (
	ItemChange   = abi.ItemChange
	ItemSpec     = abi.ItemSpec
	LevelError   = abi.LevelError
	LevelWarning = abi.LevelWarning
	LevelInfo    = abi.LevelInfo
)

// Markers is an [Option] of a validator: the paths whose presence makes a folder
// a project. Sluice looks for them from the current folder upward.
type Markers []string

func (m Markers) apply(p *abi.Plugin) { p.Markers = append(p.Markers, m...) }

// Validator adds a validator of specs to the module. Call it from init. It needs
// [RepoRead], and may have Sluice write only where that is narrowed to.
func Validator(name string, methods ValidatorMethods, options ...Option) {
	validate := func(p *Project, selection Selection) (result abi.ValidateResult, err error) {
		result.Items, err = methods.Validate(p, selection)
		return result, err
	}
	register[struct{}](name, abi.KindValidator, options, map[string]guest.Method{
		abi.MethodValidate: validatorMethod(name, abi.MethodValidate, validate),
		abi.MethodList:     validatorMethod(name, abi.MethodList, methods.List),
		abi.MethodArchive:  validatorMethod(name, abi.MethodArchive, methods.Archive),
		abi.MethodTasks:    validatorMethod(name, abi.MethodTasks, methods.Tasks),
		abi.MethodTick:     validatorMethod(name, abi.MethodTick, methods.Tick),
	})
}

func validatorMethod[In, Out any](name, method string, answer func(*Project, In) (Out, error)) guest.Method {
	return guest.NewMethod(func(host guest.Host, _ json.RawMessage, in In) (any, error) {
		if answer == nil {
			lack := fmt.Sprintf("validator %s has no method %s", name, method)
			return abi.Outcome{Refusal: &Refusal{Code: abi.RefusalUnsupported, Message: lack}}, nil
		}
		out, err := answer(&Project{host}, in)
		if refusal, refused := errors.AsType[*Refusal](err); refused {
			return abi.Outcome{Refusal: refusal}, nil
		}
		return out, err
	})
}

// Project is the folder that a validator reads, as it is on disk. Paths are
// relative to it, with forward slashes. Its methods need [RepoRead].
type Project struct{ host guest.Host }

// Walk returns a file or folder and all beneath it that the grant covers, each
// folder before its contents. Folders named in skip are listed but not entered,
// and so are symlinks. A missing path gives no entries.
func (p *Project) Walk(path string, skip ...string) ([]Entry, error) {
	var list abi.EntryList
	err := p.host.Ask(abi.HostRepoWalk, abi.RepoWalkParams{Path: path, Skip: skip}, &list)
	return list.Entries, err
}

// Read returns one [abi.Content] for each path, in order: its exact text, or else
// that it is missing, or why it cannot be read. One call for many files is far
// faster than many calls.
func (p *Project) Read(paths ...string) ([]abi.Content, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	files := make([]abi.Content, 0, len(paths))
	params := func(from int) any { return abi.RepoReadParams{Paths: paths, From: from} }
	err := p.host.Contents(abi.HostRepoRead, params, func(file abi.Content) bool {
		files = append(files, file)
		return true
	})
	return files, err
}
