package confedit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/sluice/sluice/host/sys/fault"
)

// The parser recurses into brackets and has no limit of its own.
const (
	maxTOMLBytes    = 1 << 20
	maxTOMLBrackets = 50_000
)

// statement is a table's header or an assignment.
type statement struct {
	kind       unstable.Kind
	key        []string // from the top of the file
	start, end int      // a header starts with its line
	// inline is set for a member of an inline table, and brace is where one that is assigned opens.
	inline bool
	brace  int
}

func (s statement) isHeader() bool { return s.kind != unstable.KeyValue }

// isUnder reports whether a statement has the key, or one beneath it.
func (s statement) isUnder(key []string) bool { return sharedKeys(s.key, key) == len(key) }

// statements lists those of valid TOML, in order.
func statements(text string) (all []statement) {
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			all = appendAssignment(all, node, table, false)
			continue
		}
		s := statement{kind: node.Kind}
		for parts := node.Key(); parts.Next(); {
			part := parts.Node()
			s.key, s.end = append(s.key, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
		}
		s.start = strings.LastIndexByte(text[:s.end], '\n') + 1
		s.end = len(text) - len(strings.TrimLeft(strings.TrimLeft(text[s.end:], blanks), "]"))
		all, table = append(all, s), s.key
	}
	return all
}

// appendAssignment adds an assignment in a table and, if it is of an inline table, its members.
func appendAssignment(all []statement, node *unstable.Node, table []string, inline bool) []statement {
	s := statement{kind: node.Kind, key: slices.Clone(table), start: int(node.Raw.Offset), end: int(node.Raw.Offset + node.Raw.Length), inline: inline}
	for parts := node.Key(); parts.Next(); {
		s.key = append(s.key, string(parts.Node().Data))
	}
	value := node.Value()
	if value.Kind != unstable.InlineTable {
		return append(all, s)
	}
	s.brace = int(value.Raw.Offset)
	all = append(all, s)
	for members := value.Children(); members.Next(); {
		all = appendAssignment(all, members.Node(), s.key, true)
	}
	return all
}

func parseTOML(text string) (any, error) {
	if len(text) > maxTOMLBytes || strings.Count(text, "[")+strings.Count(text, "{") > maxTOMLBrackets {
		return nil, fmt.Errorf("it is past the limit of %d bytes or %d brackets", maxTOMLBytes, maxTOMLBrackets)
	}
	var value any
	err := toml.Unmarshal([]byte(text), &value)
	return value, err
}

// checkTOML refuses a TOML file, or a block for it, that is not valid by itself.
func (d *document) checkTOML(want []Block) error {
	if !d.isTOML() {
		return nil
	}
	for _, block := range want {
		if _, err := parseTOML(block.Text); err != nil {
			return badEdit(d.name, fmt.Errorf("block %q: %w", block.Name, err))
		}
		if all := statements(block.Text); len(all) > 0 && !all[0].isHeader() {
			return badEdit(d.name, fmt.Errorf("block %q starts with a key, which would join the table above it", block.Name))
		}
	}
	_, err := parseTOML(d.text)
	if err == nil {
		return nil
	}
	place := d.name
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		place = fmt.Sprintf("%s:%d", d.name, line)
	}
	return fault.Invalid.New("%s: %w", place, err).WithHint("Correct the file, then run the command again.")
}

func (d *document) tomlAsJSON() ([]byte, error) {
	if err := cmp.Or(d.checkEncoding(), d.checkTOML(nil)); err != nil {
		return nil, err
	}
	value, _ := parseTOML(d.text)
	text, err := json.Marshal(value)
	if err != nil {
		return nil, fault.Invalid.New("%s: %w", d.name, err).WithHint("Write a finite number in place of inf or nan.")
	}
	return text, nil
}

// checkClash refuses to replace a range of a TOML file with text that holds the
// block, if the block would redefine something or land in the user's array of tables.
func (d *document) checkClash(block Block, start, end int, text string) error {
	if !d.isTOML() {
		return nil
	}
	_, broken := parseTOML(d.text[:start] + text + d.text[end:])
	ours := statements(block.Text)
	var rival statement
	nearest := 0
	for _, theirs := range statements(d.text) {
		if start <= theirs.start && theirs.start < end {
			continue
		}
		reopened := false
		for _, our := range ours {
			shared := sharedKeys(our.key, theirs.key)
			reopened = reopened || our.kind == unstable.ArrayTable && slices.Equal(our.key, theirs.key)
			if theirs.kind == unstable.ArrayTable && shared == len(theirs.key) && !reopened {
				return d.taken(theirs.start, keyName(theirs.key))
			}
			// An assignment closes all beneath it, which a header does not.
			if !theirs.isHeader() && shared == len(theirs.key) {
				shared++
			}
			if our.isHeader() && shared > nearest {
				rival, nearest = theirs, shared
			}
		}
	}
	switch {
	case broken == nil:
		return nil
	case nearest == 0:
		return fault.Invalid.New("%s cannot take block %q: %w", d.name, block.Name, broken).
			WithHint("Delete the block's lines or shorten the file, then run the command again.")
	}
	return fault.Conflict.New("%s: %s clashes with Sluice's block %q: %w", d.place(rival.start), keyName(rival.key), block.Name, broken).
		WithHint("Remove it if it is an older entry for the same thing, or else write it as a [table] of its own. Then run the command again.")
}

// sharedKeys returns the length of the start that two paths have in common.
func sharedKeys(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func keyName(path []string) string { return fmt.Sprintf("%.200q", strings.Join(path, ".")) }
