package pack

import (
	"bytes"
	"encoding/binary"
)

// Go's modules hold the same libraries, but at other addresses and with other numbers for their
// functions, which cuts every match short. So those operands are taken out of a module, into one
// stream for each opcode and length. A constant is stored as its distance from the one before.
//
// Nothing is parsed. A byte that only looks like an opcode is treated as one, and comes back all the same.
const (
	opCall, opI32Const, opI64Const = 0x10, 0x41, 0x42
	// more is the bit that continues a number. With a length added, it marks where one was.
	more       = 0x80
	maxOperand = 5
)

// kinds numbers those opcodes from 1.
var kinds = [256]int8{opCall: 1, opI32Const: 2, opI64Const: 3}

// operands holds one stream, and the last number that went through it.
type operands struct {
	stream []byte
	last   int64
}

type operandTable [3][maxOperand + 1]operands

// separate returns the streams of a module, as fields.
func separate(wasm []byte) []byte {
	var table operandTable
	rest := make([]byte, 0, len(wasm))
	for len(wasm) > 0 {
		op := wasm[0]
		rest, wasm = append(rest, op), wasm[1:]
		kind := kinds[op] - 1
		if kind < 0 || len(wasm) == 0 || wasm[0] < more {
			continue
		}
		number, length := binary.Uvarint(wasm[:min(len(wasm), maxOperand)])
		if rest, wasm = append(rest, more+byte(length)), wasm[length:]; length > 0 {
			o := &table[kind][length]
			o.stream = binary.AppendVarint(o.stream, int64(number)-o.last)
			if op != opCall {
				o.last = int64(number)
			}
		}
	}
	var fields []byte
	for kind := range table {
		for _, o := range table[kind] {
			fields = appendField(fields, o.stream)
		}
	}
	return append(fields, rest...)
}

// rejoin undoes [separate].
func rejoin(fields []byte) (wasm []byte, err error) {
	var table operandTable
	from := bytes.NewBuffer(fields)
	for kind := range table {
		for length := range table[kind] {
			if table[kind][length].stream, err = readField(from, nil); err != nil {
				return nil, err
			}
		}
	}
	wasm = make([]byte, 0, len(fields))
	for rest := from.Bytes(); len(rest) > 0; {
		op := rest[0]
		wasm, rest = append(wasm, op), rest[1:]
		kind := kinds[op] - 1
		if kind < 0 || len(rest) == 0 || rest[0] < more {
			continue
		}
		length := int(rest[0] - more)
		if rest = rest[1:]; length > 0 {
			o := &table[kind][length]
			distance, read := binary.Varint(o.stream)
			number := o.last + distance
			if o.stream = o.stream[read:]; op != opCall {
				o.last = number
			}
			for i := range length {
				wasm = append(wasm, byte(number>>(7*i))|more)
			}
			wasm[len(wasm)-1] &^= more
		}
	}
	return wasm, nil
}
