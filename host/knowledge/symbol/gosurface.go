package symbol

import (
	"go/scanner"
	"go/token"
	"hash/fnv"
	"strings"
)

// GoSurface is a digest of a Go file but for its comments and the bodies of its
// functions. While it stays the same, so does all that the file's importers link to.
func GoSurface(src []byte) uint64 {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(src)), src, nil, scanner.ScanComments)
	hash, previous := fnv.New64a(), token.SEMICOLON
	var depth int
	var inFunction, inBody bool
	for _, next, text := s.Scan(); next != token.EOF; _, next, text = s.Scan() {
		switch next {
		case token.COMMENT:
			if strings.HasPrefix(text, "//go:build") {
				hash.Write([]byte(text))
			}
			continue
		case token.LBRACE, token.LPAREN, token.LBRACK:
			inBody = inBody || inFunction && depth == 0 && next == token.LBRACE && previous != token.STRUCT && previous != token.INTERFACE
			depth++
		case token.RBRACE, token.RPAREN, token.RBRACK:
			depth--
		}
		if depth == 0 && previous == token.SEMICOLON {
			inFunction, inBody = next == token.FUNC, false
		}
		if previous = next; !inBody {
			hash.Write(append([]byte{byte(next)}, text...))
		}
	}
	return hash.Sum64()
}
