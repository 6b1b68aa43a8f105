package sdk

import (
	"strings"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/scan"
)

const (
	// A line past maxLineBytes is cut into parts, which overlap so that no word is lost.
	maxLineBytes = 8 << 20
	overlapBytes = 8 << 10
	// requestItems is the most paths or versions that one request names.
	requestItems = 1000
)

// eachLine yields the lines of content that starts with a piece, and asks for the
// rest as it goes. A part of a long line is marked as continuing the one before. Empty
// lines in a row come as one text, since the strings of a binary file are little else.
func (in *Input) eachLine(piece abi.Content, method abi.HostMethod, params func(offset int64) any, yield func(text string, continues bool) bool) {
	var offset int64
	var open string // a line that the pieces so far do not end
	continues := false
	for {
		offset += int64(len(piece.Text))
		for rest := piece.Text; rest != ""; {
			var text string
			if rest[0] == '\n' && open == "" {
				text = rest[:scan.Blanks(rest)]
			} else {
				text = scan.FirstLine(rest)
			}
			if rest = rest[len(text):]; open != "" {
				text, open = open+text, ""
			}
			if piece.More && text[len(text)-1] != '\n' {
				if open = text; len(text) < maxLineBytes {
					break
				}
				open = text[len(text)-overlapBytes:]
			}
			if !yield(text, continues) {
				return
			}
			continues = open != ""
		}
		if !piece.More {
			return
		}
		piece = abi.Content{}
		in.failOn(in.host.Contents(method, func(int) any { return params(offset) }, func(next abi.Content) bool {
			piece = next
			return false
		}))
	}
}

// lineText takes off a line's ending and, from a file's first, a byte order mark.
func lineText(text string, first bool) string {
	if first {
		text = strings.TrimPrefix(text, "\ufeff")
	}
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
}
