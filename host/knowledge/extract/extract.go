// Package extract draws knowledge from finished work. It keeps that work as raw inputs, checks the
// facts that an agent proposes from them, and writes the notes. Its functions that take a transaction
// are steps for the factory and for jobs.
//
// It is not a public API; only sdk/... is.
package extract

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// The sources of raw inputs.
const (
	fromTurn       = "turn"
	fromReview     = "review"
	fromLanding    = "landing"
	fromTranscript = "transcript"
)

const (
	maxListed = 1000
	// One turn is given at most so many inputs, of so many bytes together.
	maxBatch, maxBatchBytes = 50, 256 << 10
)

// Service works in the store and the worktree of its notes. It is safe for concurrent use.
type Service struct{ Notes *note.Service }

// List answers [abi.HostInputs].
func List(tx *store.Tx, wanted abi.InputsParams) (list abi.InputList, err error) {
	known := []string{fromTurn, fromReview, fromLanding, fromTranscript}
	for _, source := range wanted.Sources {
		if !slices.Contains(known, source) {
			return list, fault.Invalid.New("%.40q is not a source of raw inputs", source).WithHint("Give some of %q.", known)
		}
	}
	sources := slices.Compact(slices.Sorted(slices.Values(wanted.Sources)))
	inputs, waiting, err := tx.FreeRawInputs(sources, min(cmp.Or(max(wanted.Limit, 0), maxListed), maxListed))
	list = abi.InputList{Inputs: []abi.RawInput{}, Waiting: waiting}
	for _, in := range inputs {
		list.Inputs = append(list.Inputs, abi.RawInput{ID: in.ID, Source: in.Source, Task: in.Task, Size: in.Size, Failures: in.Failures})
	}
	return list, err
}

// Assign gives inputs to an advisory run that has just been stored, whose turn then draws facts from them.
func Assign(tx *store.Tx, run string, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	if len(ids) > maxBatch {
		return fault.TooLarge.New("a turn takes up to %d raw inputs, and this has %d", maxBatch, len(ids)).WithHint("Have the job ask for several turns.")
	}
	e, size := store.Extraction{Run: run}, 0
	for _, id := range ids {
		if slices.Contains(e.Inputs, id) {
			continue
		}
		in, err := free(tx, id)
		if err != nil {
			return err
		}
		if size += in.Size; size > maxBatchBytes {
			return fault.TooLarge.New("the raw inputs of one turn may have %d KiB together", maxBatchBytes>>10).WithHint("Have the job ask for several turns.")
		}
		in.GivenTo, e.Inputs = run, append(e.Inputs, id)
		if err := tx.SaveRawInput(in); err != nil {
			return err
		}
	}
	return tx.SaveExtraction(e)
}

// free returns an input that waits, and that no running run has.
func free(tx *store.Tx, id string) (store.RawInput, error) {
	const hint = "Have the job take its ids from inputs.list."
	in, err := tx.RawInput(id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return in, fault.Invalid.New("there is no raw input %.64q", id).WithHint(hint)
	case err == nil && in.State != store.InputWaiting:
		return in, fault.Conflict.New("raw input %s no longer waits", short(id)).WithHint(hint)
	case err != nil || in.GivenTo == "":
		return in, err
	}
	holder, err := tx.Run(in.GivenTo)
	if holder.Status == store.RunRunning {
		err = fault.Conflict.New("run %s is drawing from raw input %s", holder.ID, short(id)).WithHint(hint)
	}
	return in, err
}

// inputsOf returns those that a run still has. It may have lost some while it was stopped.
func inputsOf(tx *store.Tx, e store.Extraction) (inputs []store.RawInput, _ error) {
	for _, id := range e.Inputs {
		in, err := tx.RawInput(id)
		if err != nil {
			return nil, err
		}
		if in.GivenTo == e.Run && in.State == store.InputWaiting {
			inputs = append(inputs, in)
		}
	}
	return inputs, nil
}

// Draws reports whether a run is one that draws facts.
func Draws(tx *store.Tx, run string) (bool, error) {
	e, err := tx.Extraction(run)
	return e.Run != "", err
}

// short returns as much of an input's id as people and agents are shown.
func short(id string) string { return id[:min(len(id), 12)] }
