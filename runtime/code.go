package runtime

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"reflect"

	"github.com/tetratelabs/wazero"
)

// This file has all that the runtime assumes of how wazero keeps machine code.

// codeKey is wazero's hash of a module, its settings and the processor's features.
type codeKey = [sha256.Size]byte

// codeStore is what wazero wants of the folder behind its cache.
type codeStore interface {
	Get(codeKey) (content io.ReadCloser, found bool, err error)
	Add(key codeKey, content io.Reader) error
	Delete(codeKey) error
}

// cacheIn returns a cache that has a store in place of a folder. With a folder, wazero
// would copy tens of megabytes into fresh pages on each load, and could take nothing from
// the binary. It exports no way to give it a store, so this sets the field.
//
// Should a later wazero lack the field, every load compiles, and the tests of the cache fail.
func cacheIn(store codeStore) wazero.CompilationCache {
	cache, value := wazero.NewCompilationCache(), reflect.ValueOf(store)
	if field := reflect.ValueOf(cache).Elem().FieldByName("fileCache"); field.IsValid() && value.Type().AssignableTo(field.Type()) {
		reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Set(value)
	}
	return cache
}

// unit is what wazero stores for a module.
type unit struct {
	key codeKey
	// before and after are what surrounds the machine code.
	before, after []byte
	// The machine code is the size bytes at an offset of code.
	code         io.ReaderAt
	offset, size int
}

// splitUnit finds the machine code, which follows a magic word, wazero's version, the
// offset of each function, and its own length.
func splitUnit(key codeKey, content []byte) *unit {
	start := len("WAZEVO")
	start += 1 + int(content[start])
	start += 4 + 8*int(binary.LittleEndian.Uint32(content[start:])) + 8
	size := int(binary.LittleEndian.Uint64(content[start-8:]))
	return &unit{key, content[:start], content[start+size:], bytes.NewReader(content), start, size}
}

// codeReader serves the one read that wazero makes of a unit's machine code. That read is
// straight into the pages where the code will run, which wazero has mapped for nothing else.
type codeReader unit

func (r *codeReader) Read(pages []byte) (int, error) {
	if r.size == 0 {
		return 0, io.EOF
	}
	if len(pages) != r.size {
		return 0, errors.New("machine code was asked for in parts")
	}
	if file, ok := r.code.(*os.File); !ok || !mapCode(pages, file, r.offset) {
		preferHugePages(pages)
		if n, err := r.code.ReadAt(pages, int64(r.offset)); err != nil {
			return n, err
		}
	}
	return len(pages), io.EOF
}

// recorder is a store that has nothing, and takes what wazero compiles.
type recorder struct{ *unit }

func (*recorder) Get(codeKey) (io.ReadCloser, bool, error) { return nil, false, nil }

func (*recorder) Delete(codeKey) error { return nil }

func (r *recorder) Add(key codeKey, content io.Reader) error {
	var whole bytes.Buffer
	if _, err := io.Copy(&whole, content); err != nil {
		return err
	}
	r.unit = splitUnit(key, whole.Bytes())
	return nil
}

// replayer is a store that serves one unit, which may be nil. Whatever else wazero asks
// of it is an error, which keeps wazero from compiling an outline.
type replayer struct {
	*unit
	// asked stays nil where wazero can only interpret.
	asked *codeKey
}

var errNoCode = errors.New("the image has no code for this runtime and processor")

func (r *replayer) Get(key codeKey) (io.ReadCloser, bool, error) {
	if r.asked = &key; r.unit == nil || r.key != key {
		return nil, false, errNoCode
	}
	return io.NopCloser(io.MultiReader(bytes.NewReader(r.before), (*codeReader)(r.unit), bytes.NewReader(r.after))), true, nil
}

func (*replayer) Add(codeKey, io.Reader) error { return errNoCode }

// Delete is what wazero calls when the code is another version's.
func (*replayer) Delete(codeKey) error { return errNoCode }
