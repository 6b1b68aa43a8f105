package runtime

import (
	"errors"
	"slices"
)

// Machine code can be neither stopped nor preempted, so a guest has to come back to the
// host now and then. wazero can have it do so at each turn of a loop, but that takes most
// of the guest's time. Instead the module is rewritten to burn fuel, which it keeps in a
// global, and to call the host for more when that runs out:
//
//	fuel -= cost
//	if fuel < 0 { fuel = refuel() }
//
// To enter a function, to turn one of its loops, or to leave one that calls others costs the
// function's size in bytes, and to copy or fill costs the length. Fuel limits nothing: the [clock] does.
const (
	// tank is the fuel that the host gives, which lasts well under a millisecond in real code.
	tank = 1 << 21
	// petty is the most that is not worth a charge, in a function that calls no other
	// or a copy of constant length.
	petty = 512
)

// meter rewrites the sections of one module, in their order. It puts refuel before
// all other functions, and its types and globals after the module's own.
type meter struct {
	refuelType int
	types      []functionType
	// fuel is the index of a global. The one after it holds a length for a moment.
	fuel int
}

// functionType is what the rewriting needs of a function's signature.
type functionType struct {
	parameters int
	// block is the type of a block that yields the function's results.
	block []byte
}

func (m *meter) appendTypes(out []byte, r *reader) []byte {
	m.refuelType = r.count()
	own, added, count := r.rest, []byte{typeFunction, 0, 1, typeI64}, m.refuelType+1
	for n := m.refuelType; n > 0 && r.err == nil; n-- {
		r.expect(typeFunction)
		t := functionType{parameters: len(r.vector()), block: r.vector()}
		if results := t.block; len(results) == 0 {
			t.block = []byte{typeEmpty}
		} else if len(results) > 1 {
			added = append(appendNumber(append(added, typeFunction, 0), len(results)), results...)
			t.block = appendPadded(nil, count)
			count++
		}
		m.types = append(m.types, t)
	}
	r.end()
	return append(append(appendNumber(out, count), own...), added...)
}

// typeOf reads a function's entry in the function section.
func (m *meter) typeOf(r *reader) functionType {
	index := r.number()
	if index >= len(m.types) {
		r.malformed()
		return functionType{}
	}
	return m.types[index]
}

func (m *meter) appendImports(out []byte, r *reader) []byte {
	out = appendNumber(out, r.count()+1)
	for _, name := range []string{meterModule, refuelImport} {
		out = append(appendNumber(out, len(name)), name...)
	}
	return append(appendNumber(append(out, externFunction), m.refuelType), r.rest...)
}

func (m *meter) appendGlobals(out []byte, r *reader) []byte {
	const mutable = 1
	m.fuel = r.count()
	out = appendNumber(out, m.fuel+2)
	for n := m.fuel; n > 0 && r.err == nil; n-- {
		out = appendConstant(append(out, r.valueType(), r.byte()), r)
	}
	r.end()
	return append(out, typeI64, mutable, opI64Const, 0, opEnd, typeI32, mutable, opI32Const, 0, opEnd)
}

// appendFunctionIndex copies one, which refuel has moved up. So no module can name that.
func appendFunctionIndex(out []byte, r *reader) []byte { return appendNumber(out, r.number()+1) }

func appendExports(out []byte, r *reader) []byte {
	count := r.count()
	out = appendNumber(out, count)
	for ; count > 0 && r.err == nil; count-- {
		name, kind := r.vector(), r.byte()
		out = append(append(appendNumber(out, len(name)), name...), kind)
		if kind == externFunction {
			out = appendFunctionIndex(out, r)
		} else {
			out = appendNumber(out, r.number())
		}
	}
	r.end()
	return out
}

func appendElements(out []byte, r *reader) []byte {
	const inactive, namesTable, hasExpressions = 1, 2, 4
	count := r.count()
	out = appendNumber(out, count)
	for ; count > 0 && r.err == nil; count-- {
		flags := r.number()
		out = appendNumber(out, flags)
		if flags&(inactive|namesTable) == namesTable {
			out = appendNumber(out, r.number())
		}
		if flags&inactive == 0 {
			out = appendConstant(out, r)
		}
		if flags&(inactive|namesTable) != 0 {
			out = append(out, r.byte()) // the type
		}
		appendItem := appendFunctionIndex
		if flags&hasExpressions != 0 {
			appendItem = appendConstant
		}
		items := r.count()
		out = appendNumber(out, items)
		for ; items > 0 && r.err == nil; items-- {
			out = appendItem(out, r)
		}
	}
	r.end()
	return out
}

// appendConstant copies a constant expression.
func appendConstant(out []byte, r *reader) []byte {
	for op := byte(opNop); op != opEnd && r.err == nil; {
		if r.skip(opRefFunc) {
			out = appendFunctionIndex(append(out, opRefFunc), r)
			continue
		}
		from := r.rest
		op, _ = r.instruction()
		out = append(out, r.since(from)...)
	}
	return out
}

// appendBody copies a function's instructions, with their charges. It puts them in a block,
// so that there is one way out.
func (m *meter) appendBody(out []byte, r *reader, t functionType) []byte {
	start, size := len(out), len(r.rest)
	charge := m.charge(appendPadded([]byte{opI64Const}, size))
	chargedAtOnce := startsWithLoop(r.rest)
	var calls, pettyLength bool
	out = append(append(out, opBlock), t.block...)
	for depth := 0; depth >= 0 && r.err == nil; {
		from := r.rest
		op, operand := r.instruction()
		switch op {
		case opBlock, opLoop, opIf:
			depth++
		case opEnd:
			depth--
		}
		switch {
		case op == opReturn:
			out = appendNumber(append(out, opBr), depth)
		case (op == opBr || op == opBrIf || op == opBrTable) && operand > depth:
			r.fail(errors.New("is not valid WebAssembly: it branches to a label that it does not have"))
		case op == opCall, op == opRefFunc:
			out = appendNumber(append(out, op), operand+1)
		case op == opLoop:
			out = append(append(out, r.since(from)...), charge...)
		case (op == opGlobalGet || op == opGlobalSet) && operand >= m.fuel:
			r.fail(errors.New("is not valid WebAssembly: it uses a global that it does not declare"))
		case op == opMisc && takesLength(operand) && !pettyLength:
			length := appendNumber([]byte{opGlobalGet}, m.fuel+1)
			out = appendNumber(append(out, opGlobalSet), m.fuel+1)
			out = append(append(out, length...), r.since(from)...)
			out = append(out, m.charge(append(length, opI64ExtendU))...)
		default:
			out = append(out, r.since(from)...)
		}
		calls = calls || op == opCall || op == opCallIndirect
		if pettyLength = op == opI32Const; pettyLength {
			n, ok := (&reader{rest: from[1:]}).natural()
			pettyLength = ok && n <= petty
		}
	}
	r.end()
	// A deep recursion may do all its work on the way back.
	if calls {
		out = append(out, charge...)
	}
	out = append(out, opEnd)
	// A tree of calls with no loop in it, like a naive Fibonacci, must be stopped too.
	if (calls || size > petty) && !chargedAtOnce {
		out = slices.Insert(out, start, charge...)
	}
	return out
}

// charge returns code that burns as much fuel as the given code yields.
func (m *meter) charge(cost []byte) []byte {
	get, set := appendNumber([]byte{opGlobalGet}, m.fuel), appendNumber([]byte{opGlobalSet}, m.fuel)
	return slices.Concat(
		get, cost, []byte{opI64Sub}, set,
		get, []byte{opI64Const, 0, opI64LtS, opIf, typeEmpty, opCall, 0}, set, []byte{opEnd})
}

// takesLength reports whether an instruction takes time in proportion to its last argument.
func takesLength(misc int) bool {
	switch misc {
	case miscMemoryInit, miscMemoryCopy, miscMemoryFill, miscTableInit, miscTableCopy, miscTableFill:
		return true
	}
	return false
}

func startsWithLoop(code []byte) bool { return (&reader{rest: code}).seekLoop() }
