//go:build wasip1

// Guest is a gate written from the first release's docs/abi.md, without the SDK. It
// reports what it was given and what the host answered. Change nothing here.
package main

import (
	"encoding/json"
	"fmt"
)

//go:wasmimport extism:host/user sluice_call
func callHost(handle uint64) uint64

//go:wasmimport extism:host/env alloc
func newBlock(size uint64) uint64

//go:wasmimport extism:host/env length
func sizeOf(handle uint64) uint64

//go:wasmimport extism:host/env load_u8
func byteAt(offset uint64) uint32

//go:wasmimport extism:host/env store_u8
func setByte(offset uint64, value uint32)

//go:wasmimport extism:host/env input_length
func inputSize() uint64

//go:wasmimport extism:host/env input_load_u8
func inputByte(index uint64) uint32

//go:wasmimport extism:host/env output_set
func setOutput(handle, size uint64)

func put(text []byte) uint64 {
	handle := newBlock(uint64(len(text)))
	for i, b := range text {
		setByte(handle+uint64(i), uint32(b))
	}
	return handle
}

func get(from, size uint64, at func(uint64) uint32) (text []byte) {
	for i := range size {
		text = append(text, byte(at(from+i)))
	}
	return text
}

func answer(text []byte) int32 {
	setOutput(put(text), uint64(len(text)))
	return 0
}

//go:wasmexport describe
func describe() int32 {
	return answer([]byte(`{"abi":1,"plugins":[{"name":"witness","kind":"gate","version":"1","description":"Tells what it saw",
		"capabilities":["change.read","repo.read:docs/**","tasks.read","evidence.read","state"],
		"config_schema":{"type":"object","properties":{"ask":{"type":"array"}}}}]}`))
}

type finding struct {
	Message string `json:"message"`
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
}

//go:wasmexport call
func call() int32 {
	message := get(0, inputSize(), inputByte)
	var given struct {
		Config struct{ Ask []json.RawMessage }
	}
	if json.Unmarshal(message, &given) != nil {
		return 1
	}
	findings := []finding{{string(message), "docs/a.md", 1}}
	for _, request := range given.Config.Ask {
		reply := callHost(put(request))
		findings = append(findings, finding{Message: string(get(reply, sizeOf(reply), byteAt))})
	}
	list, err := json.Marshal(findings)
	if err != nil {
		return 1
	}
	return answer(fmt.Appendf(nil, `{"verdict":"pending","findings":%s}`, list))
}

func main() {}
