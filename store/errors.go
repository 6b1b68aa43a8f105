package store

import (
	"errors"
	"fmt"
)

// The errors of a lookup or an insert.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
)

// ErrNoStore is returned by [Open] when there is no such file.
var ErrNoStore = errors.New("no store")

// StaleRevisionError is a write that was based on an older revision of a task.
type StaleRevisionError struct {
	Task             string
	Expected, Actual int64
}

func (e *StaleRevisionError) Error() string {
	return fmt.Sprintf("task %s is at revision %d, not %d", e.Task, e.Actual, e.Expected)
}

// NewerSchemaError is a store that a later Sluice has written.
type NewerSchemaError struct {
	Path         string
	Found, Known int64
}

func (e *NewerSchemaError) Error() string {
	return fmt.Sprintf("the store %s has schema version %d, and this Sluice knows only up to %d", e.Path, e.Found, e.Known)
}

// Trouble is what is wrong with a store's file.
type Trouble string

// The troubles of a [FileError].
const (
	Full       Trouble = "cannot grow: the disk is full"
	Unwritable Trouble = "cannot be read or written"
	Busy       Trouble = "has been held by another process for too long"
	Damaged    Trouble = "is damaged, or is not a Sluice store"
)

// FileError is a failure of the storage itself. The transaction that met it
// has changed nothing.
type FileError struct {
	Path    string
	Trouble Trouble
	Err     error
}

func (e *FileError) Error() string {
	return fmt.Sprintf("the store %s %s: %v", e.Path, e.Trouble, e.Err)
}

func (e *FileError) Unwrap() error { return e.Err }
