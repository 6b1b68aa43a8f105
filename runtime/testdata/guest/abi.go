//go:build wasip1

package main

import "encoding/binary"

//go:wasmimport extism:host/user sluice_call
func sluiceCall(request uint64) uint64

//go:wasmimport extism:host/env alloc
func alloc(size uint64) uint64

//go:wasmimport extism:host/env free
func free(handle uint64)

//go:wasmimport extism:host/env length
func length(handle uint64) uint64

//go:wasmimport extism:host/env load_u64
func loadU64(offset uint64) uint64

//go:wasmimport extism:host/env load_u8
func loadU8(offset uint64) uint32

//go:wasmimport extism:host/env store_u64
func storeU64(offset, value uint64)

//go:wasmimport extism:host/env store_u8
func storeU8(offset uint64, value uint32)

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env input_load_u64
func inputLoadU64(index uint64) uint64

//go:wasmimport extism:host/env input_load_u8
func inputLoadU8(index uint64) uint32

//go:wasmimport extism:host/env output_set
func outputSet(handle, size uint64)

//go:wasmimport extism:host/env error_set
func errorSet(handle uint64)

//go:wasmimport extism:host/env log_info
func logInfo(handle uint64)

//go:wasmimport extism:host/env config_get
func configGet(key uint64) uint64

//go:wasmimport extism:host/env var_get
func varGet(key uint64) uint64

//go:wasmimport extism:host/env var_set
func varSet(key, value uint64)

func load(at, size uint64, word func(uint64) uint64, tail func(uint64) uint32) []byte {
	data := make([]byte, 0, size)
	for end := at + size; at < end; {
		if end-at >= 8 {
			data = binary.LittleEndian.AppendUint64(data, word(at))
			at += 8
		} else {
			data = append(data, byte(tail(at)))
			at++
		}
	}
	return data
}

func store(text string) uint64 {
	handle := alloc(uint64(len(text)))
	at, data := handle, []byte(text)
	for ; len(data) >= 8; at, data = at+8, data[8:] {
		storeU64(at, binary.LittleEndian.Uint64(data))
	}
	for i, b := range data {
		storeU8(at+uint64(i), uint32(b))
	}
	return handle
}

func input() []byte { return load(0, inputLength(), inputLoadU64, inputLoadU8) }

func output(text string) int32 {
	outputSet(store(text), uint64(len(text)))
	return 0
}

func ask(request string) []byte {
	question := store(request)
	reply := sluiceCall(question)
	defer free(question)
	defer free(reply)
	return load(reply, length(reply), loadU64, loadU8)
}
