package process

import (
	"encoding/json"
	"errors"
	"os"
	"syscall"
	"time"
)

// keeperName is the argv[0] that makes this program the keeper of a [Job].
const keeperName = "sluice-keeper"

func init() {
	if len(os.Args) == 2 && os.Args[0] == keeperName {
		if keep(&Job{Dir: os.Args[1]}) != nil {
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// keep runs the order on standard input. It enforces the time limit itself, since
// nobody else may be left to.
func keep(j *Job) error {
	var order Order
	if err := json.NewDecoder(os.Stdin).Decode(&order); err != nil {
		return err
	}
	stdin, inErr := os.Open(j.path(stdinFile))
	stderr, errErr := os.Create(j.Stderr())
	stdout, outErr := os.OpenFile(j.Stdout(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err := errors.Join(inErr, errErr, outErr); err != nil {
		return err
	}
	began := time.Now()
	result := carryOut(order, [3]*os.File{stdin, stdout, stderr}, func(pid int) {
		_ = writeRecord(j.path(childFile), identify(pid)) // it matters only if the keeper is killed
	})
	result.Duration = time.Since(began)
	return writeRecord(j.path(receiptFile), result)
}
