package runtime

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
)

// What a module may declare. These live outside its linear memory, where
// wazero would allow gigabytes.
const (
	maxTables       = 4
	maxTableEntries = 1 << 20
	maxLocals       = 50_000 // in one function, as in browsers
	maxModuleLocals = 1 << 24
)

// From the WebAssembly binary format.
const (
	wasmHeader = "\x00asm\x01\x00\x00\x00"

	sectionCustom    = 0
	sectionImport    = 2
	sectionTable     = 4
	sectionMemory    = 5
	sectionExport    = 7
	sectionStart     = 8
	sectionCode      = 10
	sectionData      = 11
	sectionDataCount = 12

	externFunction = 0
	limitsWithMax  = 1
	typeEmpty      = 0x40

	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opCall         = 0x10
	opCallIndirect = 0x11
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opGlobalGet    = 0x23
	opI32Const     = 0x41
)

// binaryModule is a module that is fit to be compiled.
type binaryModule struct {
	bytes         []byte
	initialMemory int
}

// prepare checks a module's imports, exports and declarations, and copies it
// with five changes: tables get a maximum, recursion becomes interruptible,
// jumps are shortened, data segments are joined and custom sections are dropped.
// Validation is left to wazero. The result is cached: see [preparation].
//
// It reads the sections itself because Extism does not expose what wazero has
// decoded, and to decode twice would add half to the cost of loading.
func prepare(wasm []byte) (*binaryModule, error) {
	if len(wasm) > MaxModuleBytes {
		return nil, fmt.Errorf("has %d bytes, past the limit of %s", len(wasm), size(MaxModuleBytes))
	}
	sections, ok := bytes.CutPrefix(wasm, []byte(wasmHeader))
	if !ok {
		return nil, fmt.Errorf("is not a WebAssembly core module: it starts with %.8q", wasm)
	}

	module := &binaryModule{bytes: append(make([]byte, 0, len(wasm)+len(wasm)/64), wasmHeader...)}
	var exports []string
	numberedData := false // only then can code refer to a segment
	for file := (&reader{rest: sections}); len(file.rest) > 0; {
		id, content := file.byte(), file.vector()
		section := &reader{rest: content, err: file.err}
		if id == sectionCustom && file.err == nil {
			continue
		}
		// The size is filled in below, padded to a fixed five bytes.
		module.bytes = append(module.bytes, id, 0, 0, 0, 0, 0)
		start := len(module.bytes)
		switch {
		case id == sectionTable:
			module.bytes = appendTables(module.bytes, section)
		case id == sectionCode:
			module.bytes = appendCode(module.bytes, section)
		case id == sectionData && !numberedData:
			module.bytes = appendData(module.bytes, content)
		default:
			module.bytes = append(module.bytes, content...)
		}
		putNumber(module.bytes[start-5:start], len(module.bytes)-start)

		switch id {
		case sectionImport:
			readImports(section)
		case sectionExport:
			exports = readExports(section)
		case sectionMemory:
			module.initialMemory = readMemory(section)
		case sectionDataCount:
			numberedData = true
		case sectionTable, sectionCode, sectionStart:
		default:
			section.count()
		}
		if section.err != nil {
			return nil, section.err
		}
	}
	return module, checkExports(exports)
}

func readImports(r *reader) {
	for n := r.count(); n > 0 && r.err == nil; n-- {
		module, name, kind := r.vector(), r.vector(), r.byte()
		r.number()
		if err := checkImport(string(module), string(name), kind == externFunction); err != nil {
			r.fail(err)
		}
	}
}

func readExports(r *reader) (functions []string) {
	for n := r.count(); n > 0 && r.err == nil; n-- {
		name, kind := r.vector(), r.byte()
		r.number()
		if kind == externFunction {
			functions = append(functions, string(name))
		}
	}
	return functions
}

// readMemory returns the bytes with which the memory starts.
func readMemory(r *reader) int {
	if r.count() == 0 {
		return 0
	}
	pages, _ := r.limits()
	return min(pages, math.MaxInt/2/pageBytes) * pageBytes
}

func appendTables(out []byte, r *reader) []byte {
	count := r.count()
	if count > maxTables {
		r.fail(fmt.Errorf("declares %d tables, past the limit of %d", count, maxTables))
	}
	out = appendNumber(out, count)
	for ; count > 0 && r.err == nil; count-- {
		kind := r.valueType()
		minimum, maximum := r.limits()
		if minimum > maxTableEntries {
			r.fail(fmt.Errorf("declares a table of %d entries, past the limit of %d", minimum, maxTableEntries))
		}
		out = append(out, kind, limitsWithMax)
		out = appendNumber(appendNumber(out, minimum), min(maximum, maxTableEntries))
	}
	r.end()
	return out
}

// appendCode starts with an empty loop each function that might recurse
// unwatched. wazero looks at the deadline only at the head of a loop, so a tree
// of calls with no loop in it, like a naive Fibonacci, could not be stopped.
func appendCode(out []byte, r *reader) []byte {
	count, moduleLocals := r.count(), 0
	out = appendNumber(out, count)
	for ; count > 0 && r.err == nil; count-- {
		function := bytes.Clone(r.vector())
		body, locals := reader{rest: function}, 0
		for n := body.count(); n > 0 && body.err == nil && locals <= maxLocals; n-- {
			locals += min(body.number(), maxLocals+1)
			body.valueType()
		}
		if moduleLocals += locals; locals > maxLocals || moduleLocals > maxModuleLocals {
			r.fail(fmt.Errorf("declares more than %d locals in a function, or %d in all", maxLocals, maxModuleLocals))
		}
		r.fail(body.err)

		shortenJumps(body.rest)
		var check []byte
		if mayCall(body.rest) && !startsWithLoop(body.rest) {
			check = []byte{opLoop, typeEmpty, opEnd}
		}
		out = appendNumber(out, len(function)+len(check))
		out = append(out, function[:len(function)-len(body.rest)]...)
		out = append(append(out, check...), body.rest...)
	}
	r.end()
	return out
}

// mayCall errs on the safe side: the bytes may be operands.
func mayCall(code []byte) bool {
	return bytes.IndexByte(code, opCall) >= 0 || bytes.IndexByte(code, opCallIndirect) >= 0
}

// startsWithLoop recognizes a function that needs no second check.
func startsWithLoop(code []byte) bool { return (&reader{rest: code}).seekLoop() }

func appendNumber(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

// putNumber writes n, padded to fill the field.
func putNumber(field []byte, n int) {
	for i := range field {
		field[i] = byte(n>>(7*i)) | 0x80
	}
	field[len(field)-1] &^= 0x80
}
