package importer

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// maxHeld is the most of a pipe that is kept in memory before it is known to be within the limits.
const maxHeld = 4 << 20

// vet has check read a file to its end, and then gives read the same bytes. So a file past
// a limit is refused before anything of it is held.
func vet[T any](name string, file io.Reader, check func(string, io.Reader) error, read func(string, io.Reader) (T, error)) (none T, _ error) {
	source := file
	start, again := position(file)
	if again == nil {
		head, err := io.ReadAll(io.LimitReader(file, maxHeld))
		if err != nil {
			return none, err
		}
		if len(head) < maxHeld {
			return vet(name, bytes.NewReader(head), check, read)
		}
		kept, err := os.CreateTemp("", "sluice-import-")
		if err != nil {
			return none, fmt.Errorf("keep a copy of the input: %w", err)
		}
		if os.Remove(kept.Name()) != nil { // so that no kill leaves it behind; Windows waits for close
			defer os.Remove(kept.Name())
		}
		defer kept.Close()
		source, again = io.TeeReader(io.MultiReader(bytes.NewReader(head), file), kept), kept
	}
	if err := check(name, bufio.NewReaderSize(source, 256<<10)); err != nil {
		return none, err
	}
	if _, err := again.Seek(start, io.SeekStart); err != nil {
		return none, err
	}
	return read(name, again)
}

// position returns nil for a file that cannot be read twice.
func position(file io.Reader) (int64, io.ReadSeeker) {
	if opened, ok := file.(fs.File); ok { // a system may let a terminal seek, to no effect
		if info, err := opened.Stat(); err != nil || !info.Mode().IsRegular() {
			return 0, nil
		}
	}
	if seeker, ok := file.(io.ReadSeeker); ok {
		if at, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			return at, seeker
		}
	}
	return 0, nil
}
