package guest

import (
	"encoding/binary"
	"errors"
	"runtime/debug"
)

// An instance lives for one call, so garbage is cheaper kept than collected,
// until the heap nears the host's default limit of 256 MiB.
const (
	gcPercent       = 400
	softMemoryLimit = 192 << 20
)

// wordSize is the most that one import copies.
const wordSize = 8

var errNoRoom = errors.New("the message does not fit in the sandbox's memory")

//go:wasmexport describe
func describe() int32 { return finish(Describe()) }

//go:wasmexport call
func call() int32 {
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(softMemoryLimit)
	return finish(Call(askHost, load(0, inputLength(), inputLoadWord, inputLoadByte)))
}

// finish hands over an export's output or error, and returns its status. The
// blocks are not freed, because the host reads them afterwards.
func finish(output []byte, err error) int32 {
	var block uint64
	if err == nil {
		block, err = store(output)
	}
	if err != nil {
		// With no room even for the message, the status still says failure.
		message, _ := store([]byte(err.Error()))
		errorSet(message)
		return 1
	}
	outputSet(block, uint64(len(output)))
	return 0
}

func askHost(request []byte) ([]byte, error) {
	question, err := store(request)
	if err != nil {
		return nil, err
	}
	defer free(question)
	answer := sluiceCall(question)
	if answer == 0 {
		return nil, errNoRoom
	}
	defer free(answer)
	return load(answer, length(answer), loadWord, loadByte), nil
}

// load copies bytes out of the kernel's memory.
func load(from, size uint64, word func(uint64) uint64, tail func(uint64) uint32) []byte {
	data := make([]byte, size)
	var i uint64
	for ; i+wordSize <= size; i += wordSize {
		binary.LittleEndian.PutUint64(data[i:], word(from+i))
	}
	for ; i < size; i++ {
		data[i] = byte(tail(from + i))
	}
	return data
}

// store copies bytes into a new block of the kernel's memory.
func store(data []byte) (block uint64, err error) {
	size := uint64(len(data))
	if block = alloc(size); block == 0 {
		return 0, errNoRoom
	}
	var i uint64
	for ; i+wordSize <= size; i += wordSize {
		storeWord(block+i, binary.LittleEndian.Uint64(data[i:]))
	}
	for ; i < size; i++ {
		storeByte(block+i, uint32(data[i]))
	}
	return block, nil
}

//go:wasmimport extism:host/user sluice_call
func sluiceCall(request uint64) (reply uint64)

//go:wasmimport extism:host/env alloc
func alloc(size uint64) (block uint64)

//go:wasmimport extism:host/env free
func free(block uint64)

//go:wasmimport extism:host/env length
func length(block uint64) uint64

//go:wasmimport extism:host/env load_u64
func loadWord(offset uint64) uint64

//go:wasmimport extism:host/env load_u8
func loadByte(offset uint64) uint32

//go:wasmimport extism:host/env store_u64
func storeWord(offset, value uint64)

//go:wasmimport extism:host/env store_u8
func storeByte(offset uint64, value uint32)

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env input_load_u64
func inputLoadWord(index uint64) uint64

//go:wasmimport extism:host/env input_load_u8
func inputLoadByte(index uint64) uint32

//go:wasmimport extism:host/env output_set
func outputSet(block, size uint64)

//go:wasmimport extism:host/env error_set
func errorSet(block uint64)
