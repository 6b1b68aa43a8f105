package text

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

const bufferBytes = 64 << 10

// Decode reads a file as gates see it: UTF-16 becomes UTF-8, and anything else
// stays as it is.
func Decode(file io.Reader) io.Reader {
	source := bufio.NewReaderSize(file, Probe)
	start, err := source.Peek(Probe)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return &converter{err: err}
	case !IsUTF16(start):
		return source
	}
	order := byteOrder(start)
	_, _ = source.Discard(2) // the mark, which Peek has seen
	var rest []byte
	return &converter{source: source, convert: func(out, in []byte) []byte {
		if len(in) == 0 {
			return append(out, rest...)
		}
		out, rest = appendUTF8(out, append(rest, in...), order)
		return out
	}}
}

func byteOrder(start []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		return binary.LittleEndian
	case bytes.HasPrefix(start, []byte("\xfe\xff")):
		return binary.BigEndian
	}
	return nil
}

// appendUTF8 decodes whole characters, and returns the bytes of one that is cut off.
func appendUTF8(out, in []byte, order binary.ByteOrder) (decoded, rest []byte) {
	for len(in) >= 2 {
		r, size := rune(order.Uint16(in)), 2
		if utf16.IsSurrogate(r) {
			if len(in) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(in[2:]))); r != utf8.RuneError {
				size = 4
			}
		}
		out, in = utf8.AppendRune(out, r), in[size:]
	}
	return out, in
}

// MinString is the length of the shortest run that [Strings] keeps.
const MinString = 16

// Strings reads only a file's line breaks and its runs of at least [MinString]
// printable ASCII characters, much as strings(1) does. A space stands for whatever
// else ends a run. NULs neither end a run nor count towards it, so that text in
// UTF-16 or UTF-32 is kept; several in a row become one.
func Strings(file io.Reader) io.Reader {
	var s stringFinder
	return &converter{source: file, convert: s.convert}
}

type stringFinder struct {
	// short holds the run so far, until it is long enough to keep.
	short        [2 * MinString]byte
	held, length int
	afterNUL     bool
}

func (s *stringFinder) convert(out, in []byte) []byte {
	for i := 0; i < len(in); i++ {
		switch c := in[i]; {
		case c == 0 && (s.length == 0 || s.afterNUL):
		case inRun(c):
			out = s.extend(out, c)
		default:
			if s.length >= MinString && c != '\n' {
				out = append(out, ' ')
			}
			// A run that would fit before a byte that ends it is too short.
			from := i
			for i+MinString < len(in) && !inRun(in[i+MinString]) {
				i += MinString
			}
			for range bytes.Count(in[from:i+1], []byte{'\n'}) {
				out = append(out, '\n')
			}
			s.held, s.length = 0, 0
		}
	}
	return out
}

func inRun(c byte) bool { return ' ' <= c && c <= '~' || c == 0 || c == '\t' }

func (s *stringFinder) extend(out []byte, c byte) []byte {
	if s.afterNUL = c == 0; s.length >= MinString {
		return append(out, c)
	}
	s.short[s.held] = c
	if s.held++; c != 0 {
		s.length++
	}
	if s.length == MinString {
		return append(out, s.short[:s.held]...)
	}
	return out
}

// converter reads what a function makes of a source.
type converter struct {
	source io.Reader
	// convert appends to out. It is given no bytes at the end of the source.
	convert func(out, in []byte) []byte

	in, out, unread []byte
	err             error
}

func (c *converter) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		if c.err != nil {
			return 0, c.err
		}
		if c.in == nil {
			c.in = make([]byte, bufferBytes)
		}
		var n int
		n, c.err = c.source.Read(c.in)
		if c.out = c.out[:0]; n > 0 {
			c.out = c.convert(c.out, c.in[:n])
		}
		if c.err != nil {
			c.out = c.convert(c.out, nil)
		}
		c.unread = c.out
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
