package guest

import (
	"errors"
	"runtime/debug"
	"unsafe"
)

// An instance lives for one call, so garbage is cheaper kept than collected,
// until the heap nears the host's default limit of 256 MiB.
const (
	gcPercent       = 400
	softMemoryLimit = 192 << 20
)

var errNoRoom = errors.New("the message does not fit in the sandbox's memory")

//go:wasmexport describe
func describe() int32 { return finish(Describe()) }

//go:wasmexport call
func call() int32 {
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(softMemoryLimit)
	return finish(Call(askHost, load(inputOffset(), inputLength())))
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
	return load(answer, length(answer)), nil
}

// load copies bytes out of the kernel's memory.
func load(offset, size uint64) []byte {
	data := make([]byte, size)
	sluiceLoad(offset, unsafe.SliceData(data), uint32(size))
	return data
}

// store copies bytes into a new block of the kernel's memory.
func store(data []byte) (block uint64, err error) {
	if block = alloc(uint64(len(data))); block == 0 {
		return 0, errNoRoom
	}
	sluiceStore(block, unsafe.SliceData(data), uint32(len(data)))
	return block, nil
}

//go:wasmimport extism:host/user sluice_call
func sluiceCall(request uint64) (reply uint64)

//go:wasmimport extism:host/user sluice_load
//go:noescape
func sluiceLoad(offset uint64, into *byte, size uint32)

//go:wasmimport extism:host/user sluice_store
//go:noescape
func sluiceStore(offset uint64, from *byte, size uint32)

//go:wasmimport extism:host/env alloc
func alloc(size uint64) (block uint64)

//go:wasmimport extism:host/env free
func free(block uint64)

//go:wasmimport extism:host/env length
func length(block uint64) uint64

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env input_offset
func inputOffset() uint64

//go:wasmimport extism:host/env output_set
func outputSet(block, size uint64)

//go:wasmimport extism:host/env error_set
func errorSet(block uint64)
