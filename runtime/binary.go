package runtime

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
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
	sectionType      = 1
	sectionImport    = 2
	sectionFunction  = 3
	sectionTable     = 4
	sectionMemory    = 5
	sectionGlobal    = 6
	sectionExport    = 7
	sectionStart     = 8
	sectionElement   = 9
	sectionCode      = 10
	sectionData      = 11
	sectionDataCount = 12

	externFunction = 0
	limitsWithMax  = 1
	typeEmpty      = 0x40
	typeFunction   = 0x60
	typeI64        = 0x7e
	typeI32        = 0x7f
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

// binaryModule is a module that is fit to be compiled.
type binaryModule struct {
	bytes         []byte
	initialMemory int
	// memory is how the linear memory starts, if bytes has no data section.
	memory []byte
}

// prepare checks a module's imports, exports and declarations, and copies it
// with six changes: tables get a maximum, code is metered, jumps are shortened,
// checks of bounds are shared, data is laid out as memory and custom sections are dropped.
// Validation is left to wazero. The result is cached: see [preparation].
func prepare(wasm []byte) (*binaryModule, error) {
	if len(wasm) > MaxModuleBytes {
		return nil, fmt.Errorf("has %d bytes, past the limit of %s", len(wasm), size(MaxModuleBytes))
	}
	file, ok := bytes.CutPrefix(wasm, []byte(wasmHeader))
	if !ok {
		return nil, fmt.Errorf("is not a WebAssembly core module: it starts with %.8q", wasm)
	}
	sections, err := readSections(&reader{rest: file})
	if err != nil {
		return nil, err
	}

	module := &binaryModule{bytes: append(make([]byte, 0, len(wasm)+len(wasm)/16), wasmHeader...)}
	var exports []string
	var meter meter
	for _, id := range sectionOrder {
		content, present := sections[id]
		// Code can refer to a segment only if they are counted.
		if _, counted := sections[sectionDataCount]; id == sectionData && present && !counted {
			var flattened bool
			module.memory, flattened = flattenData(content, module.initialMemory)
			present = !flattened
		}
		if !present {
			continue
		}
		section := &reader{rest: content}
		// The size is filled in below.
		out := appendPadded(append(module.bytes, id), 0)
		start := len(out)
		switch id {
		case sectionType:
			out = meter.appendTypes(out, section)
		case sectionImport:
			out = meter.appendImports(out, &reader{rest: content})
			readImports(section)
		case sectionTable:
			out = appendTables(out, section)
		case sectionMemory:
			out, module.initialMemory = append(out, content...), readMemory(section)
		case sectionGlobal:
			out = meter.appendGlobals(out, section)
		case sectionExport:
			out, exports = appendExports(out, section), readExports(&reader{rest: content})
		case sectionStart:
			out = appendFunctionIndex(out, section)
			section.end()
		case sectionElement:
			out = appendElements(out, section)
		case sectionCode:
			out = appendCode(out, section, &reader{rest: sections[sectionFunction]}, &meter)
		case sectionDataCount:
			out = append(out, content...)
		default:
			out = append(out, content...)
			section.count()
		}
		if section.err != nil {
			return nil, section.err
		}
		putNumber(out[start-paddedBytes:start], len(out)-start)
		module.bytes = out
	}
	return module, checkExports(exports)
}

// readSections returns all but the custom ones. Those that the meter adds to are never absent.
func readSections(r *reader) (map[byte][]byte, error) {
	sections := map[byte][]byte{sectionType: {0}, sectionImport: {0}, sectionGlobal: {0}}
	for allowed := sectionOrder; len(r.rest) > 0; {
		id, content := r.byte(), r.vector()
		if place := slices.Index(allowed, id); place >= 0 {
			sections[id], allowed = content, allowed[place+1:]
		} else if id != sectionCustom {
			r.fail(fmt.Errorf("is not valid WebAssembly 2.0: section %d is unknown or out of place", id))
		}
	}
	return sections, r.err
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

func appendCode(out []byte, r, functions *reader, meter *meter) []byte {
	count, moduleLocals := r.count(), 0
	out = appendNumber(out, count)
	if count > 0 && count != functions.count() {
		r.malformed()
	}
	for i := 0; i < count && r.err == nil; i++ {
		body, kind := &reader{rest: bytes.Clone(r.vector())}, meter.typeOf(functions)
		r.fail(functions.err)
		groups, locals := body.count(), 0
		declarations := body.rest
		for n := groups; n > 0 && body.err == nil && locals <= maxLocals; n-- {
			locals += min(body.number(), maxLocals+1)
			body.valueType()
		}
		if moduleLocals += locals; locals > maxLocals || moduleLocals > maxModuleLocals {
			r.fail(fmt.Errorf("declares more than %d locals in a function, or %d in all", maxLocals, maxModuleLocals))
		}

		out = appendPadded(out, 0)
		start := len(out)
		out = append(append(appendNumber(out, groups+1), body.since(declarations)...), spareLocals, typeI32)
		shortenJumps(body.rest)
		body.rest = shareChecks(body.rest, kind.parameters+locals)
		out = meter.appendBody(out, body, kind)
		putNumber(out[start-paddedBytes:start], len(out)-start)
		r.fail(body.err)
	}
	r.end()
	return out
}

func appendNumber(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

// paddedBytes is the most that a 32-bit number takes.
const paddedBytes = 5

// appendPadded appends a number that can be overwritten, and that is also read as signed.
func appendPadded(out []byte, n int) []byte {
	out = append(out, make([]byte, paddedBytes)...)
	putNumber(out[len(out)-paddedBytes:], n)
	return out
}

// putNumber writes n, padded to fill the field.
func putNumber(field []byte, n int) {
	for i := range field {
		field[i] = byte(n>>(7*i)) | 0x80
	}
	field[len(field)-1] &^= 0x80
}
