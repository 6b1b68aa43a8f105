package runtime_test

import (
	"encoding/binary"
	"slices"
)

// tiny assembles the small modules that Go cannot produce.
type tiny struct {
	// imports follow those that say needs. Each is from importOf.
	imports [][]byte
	// call is the body of both exports. helper is that of a function of type
	// (i32) → (), and start that of the start function, if any.
	call, helper, start []byte
	locals              int
	memoryPages         int
	tables, elements    [][]byte
	// exports replaces the names describe and call.
	exports []string
}

// Indexes, in a module with no further imports.
const (
	funcAlloc = iota
	funcStoreU8
	funcOutputSet
	funcCall
	funcHelper
	funcStart
)

const (
	typeI64ToI64 = iota
	typeI64I32
	typeI64I64
	typeToI32
	typeI32
	typeVoid
	typeI32I32ToI32
	typeI64I32I32
)

const (
	i32, i64, funcref = 0x7f, 0x7e, 0x70

	unreachable, loop, ifThen, end, br, callFunc, drop = 0x00, 0x03, 0x04, 0x0b, 0x0c, 0x10, 0x1a
	localGet, localSet, memoryGrow, i32Const, i64Const = 0x20, 0x21, 0x40, 0x41, 0x42
	i32Sub, i64Add, void                               = 0x6b, 0x7c, 0x40
)

func (m tiny) assemble() []byte {
	imports := append([][]byte{
		importOf("extism:host/env", "alloc", typeI64ToI64),
		importOf("extism:host/env", "store_u8", typeI64I32),
		importOf("extism:host/env", "output_set", typeI64I64),
	}, m.imports...)
	if m.exports == nil {
		m.exports = []string{"describe", "call"}
	}
	var exports [][]byte
	for _, name := range m.exports {
		exports = append(exports, append(sized([]byte(name)), 0, byte(len(imports))))
	}
	var start []byte
	if m.start != nil {
		start = section(8, []byte{funcStart})
	}
	body := func(code []byte) []byte {
		return sized(slices.Concat(list(append(unsigned(m.locals+1), i64)), code, []byte{end}))
	}
	return slices.Concat(
		[]byte("\x00asm\x01\x00\x00\x00"),
		section(1, list(
			[]byte{0x60, 1, i64, 1, i64}, []byte{0x60, 2, i64, i32, 0}, []byte{0x60, 2, i64, i64, 0},
			[]byte{0x60, 0, 1, i32}, []byte{0x60, 1, i32, 0}, []byte{0x60, 0, 0}, []byte{0x60, 2, i32, i32, 1, i32},
			[]byte{0x60, 3, i64, i32, i32, 0})),
		section(2, list(imports...)),
		section(3, list([]byte{typeToI32}, []byte{typeI32}, []byte{typeVoid})),
		section(4, list(m.tables...)),
		section(5, list(append([]byte{0}, unsigned(m.memoryPages)...))),
		section(7, list(exports...)),
		start,
		section(9, list(m.elements...)),
		section(10, list(body(slices.Concat(m.call, []byte{i32Const, 0})), body(m.helper), body(m.start))),
	)
}

// say is code that sets the output.
func say(text string) []byte {
	code := slices.Concat(constant(i64Const, len(text)), []byte{callFunc, funcAlloc, localSet, 0})
	for i, b := range []byte(text) {
		code = slices.Concat(code, []byte{localGet, 0}, constant(i64Const, i), []byte{i64Add}, constant(i32Const, int(b)), []byte{callFunc, funcStoreU8})
	}
	return slices.Concat(code, []byte{localGet, 0}, constant(i64Const, len(text)), []byte{callFunc, funcOutputSet})
}

func importOf(module, name string, signature byte) []byte {
	return slices.Concat(sized([]byte(module)), sized([]byte(name)), []byte{0, signature})
}

func table(entries int) []byte { return append([]byte{funcref, 0}, unsigned(entries)...) }

// constant takes n to be at least zero.
func constant(op byte, n int) []byte {
	code := append([]byte{op}, unsigned(n)...)
	if last := len(code) - 1; code[last]&0x40 != 0 { // it would read as negative
		code[last] |= 0x80
		code = append(code, 0)
	}
	return code
}

func unsigned(n int) []byte                  { return binary.AppendUvarint(nil, uint64(n)) }
func sized(content []byte) []byte            { return append(unsigned(len(content)), content...) }
func list(items ...[]byte) []byte            { return append(unsigned(len(items)), slices.Concat(items...)...) }
func section(id byte, content []byte) []byte { return append([]byte{id}, sized(content)...) }
