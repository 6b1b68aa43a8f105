package symbol

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/sluice/sluice/host/sys/lazy"
)

// This file reads the few parts of SCIP that the graph needs. SCIP's own bindings would link
// the protobuf runtime, which is 2 MB that every process initialises. The tests compare the two.

type document struct {
	path            string
	occurrences     []occurrence
	implementations []implementation
}

type occurrence struct {
	symbol string
	roles  uint64
	// around is the whole of a definition, and at only its name. Either may be missing.
	at, around span
}

// The roles of an occurrence.
const (
	roleDefinition = 1 << iota
	roleImport
)

// span is a line and a column, counted from zero, then perhaps the last line, then the last column.
type span []int32

// bounds returns all four, or zeros if it is not a span.
func (s span) bounds() (all [4]int32, valid bool) {
	switch len(s) {
	case 3:
		return [4]int32{s[0], s[1], s[0], s[2]}, true
	case 4:
		return [4]int32(s), true
	}
	return all, false
}

// lines counts from one.
func (s span) lines() (first, last int, valid bool) {
	all, valid := s.bounds()
	return int(all[0]) + 1, int(all[2]) + 1, valid
}

type implementation struct{ of, by string }

// decoder reads protocol buffers, and keeps its first error. The numbers of the fields are
// those of scip.proto.
type decoder struct{ err error }

// field has either bytes or a number.
type field struct {
	id     protowire.Number
	bytes  []byte
	number uint64
}

func (d *decoder) fields(message []byte, visit func(field)) {
	for len(message) > 0 && d.err == nil {
		id, kind, size := protowire.ConsumeField(message)
		if d.err = protowire.ParseError(size); d.err != nil {
			return
		}
		_, _, tag := protowire.ConsumeTag(message)
		f := field{id: id}
		switch kind {
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(message[tag:])
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(message[tag:])
		}
		visit(f)
		message = message[size:]
	}
}

// get returns one field of a message, which is empty if it is missing.
func (d *decoder) get(message []byte, id protowire.Number) (last field) {
	d.fields(message, func(f field) {
		if f.id == id {
			last = f
		}
	})
	return last
}

func (f field) text() string { return strings.ToValidUTF8(string(f.bytes), "\ufffd") }

func (d *decoder) index(message []byte) *SCIP {
	metadata := d.get(message, 1).bytes
	index := &SCIP{Tool: d.get(d.get(metadata, 2).bytes, 1).text(), Root: d.get(metadata, 3).text()}
	d.fields(message, func(f field) {
		if f.id == 2 {
			index.documents = append(index.documents, d.document(f.bytes))
		}
	})
	return index
}

func (d *decoder) document(message []byte) (doc document) {
	d.fields(message, func(f field) {
		switch f.id {
		case 1:
			doc.path = f.text()
		case 2:
			doc.occurrences = append(doc.occurrences, d.occurrence(f.bytes))
		case 3:
			symbol := d.get(f.bytes, 1).text()
			d.fields(f.bytes, func(relationship field) {
				if relationship.id == 4 && d.get(relationship.bytes, 3).number != 0 {
					doc.implementations = append(doc.implementations, implementation{d.get(relationship.bytes, 1).text(), symbol})
				}
			})
		}
	})
	return doc
}

func (d *decoder) occurrence(message []byte) (o occurrence) {
	var at, around span // the newer form, which overrules the lists
	d.fields(message, func(f field) {
		switch f.id {
		case 1:
			o.at = d.extend(o.at, f)
		case 2:
			o.symbol = f.text()
		case 3:
			o.roles = f.number
		case 7:
			o.around = d.extend(o.around, f)
		case 8, 9: // of one line, and of several
			at = d.span(f.bytes, 3+int(f.id-8))
		case 10, 11:
			around = d.span(f.bytes, 3+int(f.id-10))
		}
	})
	if at != nil {
		o.at = at
	}
	if around != nil {
		o.around = around
	}
	return o
}

// extend adds a field of a list, which may or may not be packed.
func (d *decoder) extend(s span, f field) span {
	if f.bytes == nil {
		return append(s, int32(f.number))
	}
	for packed := f.bytes; len(packed) > 0; {
		number, size := protowire.ConsumeVarint(packed)
		if size < 0 {
			d.err = protowire.ParseError(size)
			break
		}
		s, packed = append(s, int32(number)), packed[size:]
	}
	return s
}

func (d *decoder) span(message []byte, size int) span {
	s := make(span, size)
	for i := range s {
		s[i] = int32(d.get(message, protowire.Number(i+1)).number)
	}
	return s
}

const identifier = "([\\pL\\pN_+$-]+|`(?:[^`]|``)*`)"

var (
	// origin is a symbol's scheme, manager, package and version, in which a space is doubled.
	origin = lazy.Regexp(`^(?:(?:[^ ]|  )* ){4}`)
	// descriptor is a name and its suffix, a parameter, or a type parameter.
	descriptor = lazy.Regexp(`^(?:` + identifier + `([/#.:!]|\(` + identifier + `?\)\.)|\(` + identifier + `\)|\[` + identifier + `\])`)
)

// parseSymbol returns a symbol's names, without those of namespaces, and the kind of the last
// if the graph has that kind.
func parseSymbol(symbol string) (names []string, kind string, valid bool) {
	head := origin().FindString(symbol)
	for rest := symbol[len(head):]; rest != ""; {
		match := descriptor().FindStringSubmatch(rest)
		if match == nil {
			return nil, "", false
		}
		name, suffix := match[1]+match[4]+match[5], match[2]
		if name[0] == '`' {
			name = strings.ReplaceAll(name[1:len(name)-1], "``", "`")
		}
		if suffix != "/" {
			names = append(names, name)
		}
		switch rest, kind = rest[len(match[0]):], ""; {
		case suffix == "#":
			kind = Type
		case suffix == ".":
			kind = Value
		case suffix == "!" || strings.HasPrefix(suffix, "("):
			kind = Function
		}
	}
	return names, kind, head != "" && head != symbol
}
