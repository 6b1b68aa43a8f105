package recur

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

const ruleFolder = ".sluice/rules"

// List returns the drafts on offer or all that there have been, oldest first.
func (s Service) List(ctx context.Context, all bool) ([]Draft, error) {
	read := (*store.Tx).OfferedDrafts
	if all {
		read = (*store.Tx).Drafts
	}
	drafts, err := store.Read(ctx, s.DB, read)
	return append([]Draft{}, drafts...), err
}

// Get returns one draft.
func (s Service) Get(ctx context.Context, id int64) (Draft, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (Draft, error) { return load(tx, id) })
}

func load(tx *store.Tx, id int64) (Draft, error) {
	d, err := tx.Draft(id)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.NotFound.New("there is no draft %d", id).WithHint("See them with `sluice policy draft list --all`.")
	}
	return d, err
}

// Result says in a phrase what a draft's backtest has shown.
func Result(d Draft) string {
	b := d.Backtest
	if b == nil {
		return "it is an instruction for reviewers, which no backtest can try"
	}
	return fmt.Sprintf("it catches %d of %s, and would have refused %d of the last %s",
		b.Caught, english.Plural(len(d.Findings), "finding", ""), b.Refused, english.Plural(b.Commits, "commit", ""))
}

// Settled is a draft that an operator has dealt with.
type Settled struct {
	Draft
	// Message says so, and what is left to do.
	Message string `json:"message"`
}

// Dismiss ends the offer for good: findings like the draft's are not drafted again. It can be repeated.
func (s Service) Dismiss(ctx context.Context, id int64) (Settled, error) {
	if err := s.Caller.RequireOperator("dismiss a draft"); err != nil {
		return Settled{}, err
	}
	d, err := s.settle(ctx, id, store.DraftDismissed, "")
	return Settled{d, fmt.Sprintf("Draft %d is dismissed, and will not be offered again.", id)}, err
}

// Save writes a draft to a new file, whose path is absolute or, if it is "", the draft's own in .sluice.
// It leaves the policy alone, and ends the offer.
func (s Service) Save(ctx context.Context, id int64, file string) (Settled, error) {
	if err := s.Caller.RequireOperator("save a draft"); err != nil {
		return Settled{}, err
	}
	d, err := s.Get(ctx, id)
	if err != nil {
		return Settled{}, err
	}
	name, use := fmt.Sprintf("%s/draft-%d.star", ruleFolder, id), `add { "use": "rule", "with": { "file": %q } } to the "gates"`
	if d.Pattern == "" {
		name, use = fmt.Sprintf(".sluice/draft-%d.tmpl", id), `name %q as "factory.prompts", or add its line to the "checklist" in the prompts that are named there,`
	}
	if file == "" {
		file = filepath.Join(s.Repo.Root, filepath.FromSlash(name))
	}
	if err := create(file, d.Source); err != nil {
		return Settled{}, err
	}
	if name = file; s.Repo.Prefix(filepath.Dir(file)) != "" {
		name = filepath.ToSlash(filepath.Join(s.Repo.Prefix(filepath.Dir(file)), filepath.Base(file)))
	}
	d, err = s.settle(ctx, id, store.DraftSaved, name)
	message := fmt.Sprintf("Draft %d is in %s, and is not in force. To use it, %s in %s, and run `sluice policy apply`.", id, name, fmt.Sprintf(use, name), policy.Path)
	return Settled{d, message}, err
}

// create writes a file that is not there, whole or not at all.
func create(name, text string) error {
	err := os.MkdirAll(filepath.Dir(name), 0o777)
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if errors.Is(err, fs.ErrExist) {
		return fault.Conflict.New("%s is there already", name).WithHint("Name another file, or remove that one.")
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

func (s Service) settle(ctx context.Context, id int64, state store.DraftState, file string) (Draft, error) {
	return store.Write(ctx, s.DB, func(tx *store.Tx) (Draft, error) {
		d, err := load(tx, id)
		if err != nil || d.State == state && d.File == file {
			return d, err
		}
		d.State, d.File = state, file
		return d, s.record(tx, &d, store.EventKind("rule."+state))
	})
}
