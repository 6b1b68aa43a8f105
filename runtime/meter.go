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
// To enter a function or to turn one of its loops costs the function's size in bytes, and
// to copy or fill costs the length. Fuel limits nothing: the [clock] does.
const (
	// tank is the fuel that the host gives, which lasts well under a millisecond in real code.
	tank = 1 << 21
	// petty is the most that is not worth a charge, in a function that calls no other
	// or a copy of constant length.
	petty = 512
)

// meter rewrites the sections of one module, in their order. It puts refuel before
// all other functions, and its type and globals after the module's own.
type meter struct {
	refuelType int
	// fuel is the index of a global. The one after it holds a length for a moment.
	fuel int
}

func (m *meter) appendTypes(out []byte, r *reader) []byte {
	m.refuelType = r.count()
	out = append(appendNumber(out, m.refuelType+1), r.rest...)
	return append(out, typeFunction, 0, 1, typeI64)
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

// appendBody copies a function's instructions, with their charges.
func (m *meter) appendBody(out []byte, r *reader) []byte {
	start, size := len(out), len(r.rest)
	charge := m.charge(appendPadded([]byte{opI64Const}, size))
	chargedAtOnce := startsWithLoop(r.rest)
	var calls, pettyLength bool
	for len(r.rest) > 0 {
		from := r.rest
		op, operand := r.instruction()
		switch {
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
