package confedit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
)

const (
	blanks     = " \t"
	whiteSpace = " \t\r\n"
)

// tree is a JSONC document. It finds places with hujson and changes the text only
// there, so that [tree.remove] undoes [tree.insert] to the byte. Each change
// outdates the values and items that were read before it.
type tree struct {
	*document
	root hujson.Value
}

// item is a member of an object or an element of an array.
type item struct {
	key   string // of an element, its index
	start int    // of the key, if there is one
	value *hujson.Value
}

func checkJSON(name, text string) error {
	// An agent may keep its history in the file that holds its settings.
	_, err := jsonc.Limits{Bytes: 16 << 20, Brackets: 300_000}.Parse(name, []byte(text), fault.Invalid)
	return err
}

// openTree gives a file with no more than comments an empty object.
func (d *document) openTree() (*tree, error) {
	if err := d.checkEncoding(); err != nil {
		return nil, err
	}
	if err := checkJSON(d.name, d.text); err != nil {
		if checkJSON(d.name, d.text+"\n{}") != nil {
			return nil, err
		}
		d.extend("{}\n")
	}
	t := &tree{document: d}
	return t, t.parse()
}

func (t *tree) parse() (err error) {
	// hujson refuses a last line that is a comment with no line feed.
	if t.root, err = hujson.Parse([]byte(t.text + "\n")); err != nil {
		return fault.Invalid.New("%s: %w", t.name, err).WithHint("Correct the file and save it as UTF-8.")
	}
	return nil
}

func items(container *hujson.Value) (all []item) {
	switch v := container.Value.(type) {
	case *hujson.Object:
		for i := range v.Members {
			member := &v.Members[i]
			all = append(all, item{member.Name.Value.(hujson.Literal).String(), member.Name.StartOffset, &member.Value})
		}
	case *hujson.Array:
		for i := range v.Elements {
			all = append(all, item{strconv.Itoa(i), v.Elements[i].StartOffset, &v.Elements[i]})
		}
	}
	return all
}

// member returns a container's value for a key, or nil.
func member(container *hujson.Value, key string) *hujson.Value {
	if container != nil {
		for _, each := range items(container) {
			if each.key == key {
				return each.value
			}
		}
	}
	return nil
}

func isObject(v *hujson.Value) bool { return v != nil && v.Value.Kind() == '{' }
func isArray(v *hujson.Value) bool  { return v != nil && v.Value.Kind() == '[' }

// find returns the value under a path, or nil.
func (t *tree) find(path []string) *hujson.Value {
	v := &t.root
	for _, key := range path {
		v = member(v, key)
	}
	return v
}

// inside returns the text between a container's brackets.
func (t *tree) inside(container *hujson.Value) string {
	return t.text[container.StartOffset+1 : container.EndOffset-1]
}

// comma returns the offset of the comma that follows a value, if one does.
func (t *tree) comma(v *hujson.Value) (offset int, found bool) {
	offset = v.EndOffset + len(v.AfterExtra)
	return offset, t.text[offset] == ','
}

// indentAt returns the indentation of the line that holds an offset.
func (t *tree) indentAt(offset int) string {
	line := t.text[t.lineStart(offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, blanks))]
}

// step returns one level of the file's indentation.
func (t *tree) step() string {
	if all := items(&t.root); len(all) > 0 {
		return cmp.Or(t.indentAt(all[0].start), "  ")
	}
	return "  "
}

// oneLine reports whether the file's author keeps all of it on one line.
func (t *tree) oneLine() bool {
	return len(items(&t.root)) > 0 && !strings.Contains(t.inside(&t.root), "\n")
}

// render lays out compact JSON for a line with the given indentation.
func (t *tree) render(value []byte, indent string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, value, indent, t.step()) // addValue has checked it
	return t.native(out.String())
}

// insert adds a last item to a container. Key is empty for an array, and else is
// quoted and ends in a colon.
func (t *tree) insert(container *hujson.Value, key string, value []byte) error {
	closer := container.EndOffset - 1
	at := len(strings.TrimRight(t.text[:closer], whiteSpace))
	lineEnd := strings.IndexAny(t.text[at:closer], "\r\n")
	all := items(container)
	outer := t.indentAt(container.StartOffset)
	indent := outer + t.step()
	if len(all) > 0 && t.lineStart(all[len(all)-1].start) > container.StartOffset {
		indent = t.indentAt(all[len(all)-1].start)
	}
	ownLine := t.ending + indent + key
	if key != "" {
		ownLine += " "
	}
	ownLine += t.render(value, indent)

	text := key + string(value)
	switch {
	case lineEnd >= 0:
		at, text = at+lineEnd, ownLine
	case len(all) > 0:
		text = " " + text
	case !t.oneLine():
		at, text = closer, ownLine+t.ending+outer
	}
	if len(all) == 0 {
		t.replace(at, at, text)
	} else if last := all[len(all)-1].value; last.AfterExtra != nil { // as hujson notes a trailing comma
		t.replace(at, at, text+",")
	} else {
		t.replace(at, at, text)
		t.replace(last.EndOffset, last.EndOffset, ",")
	}
	return t.parse()
}

// remove takes a value out of its container, and leaves any comments.
func (t *tree) remove(container, v *hujson.Value) error {
	all := items(container)
	i := slices.IndexFunc(all, func(each item) bool { return each.value == v })
	start, end := all[i].start, v.EndOffset
	comma, followed := t.comma(v)
	if followed {
		end = comma + 1
	}
	kept := t.comments(start, end)
	before := strings.TrimRight(t.text[:start], blanks)
	after := strings.TrimLeft(t.text[end:], blanks)
	startsLine, endsLine := strings.HasSuffix(before, "\n"), strings.IndexAny(after, "\r\n") == 0
	switch {
	case kept != "" && endsLine:
		kept = strings.TrimRight(kept, whiteSpace)
	case kept != "":
	case startsLine && endsLine:
		start = len(strings.TrimSuffix(before[:len(before)-1], "\r"))
	case startsLine || i == 0 && followed:
		end = len(t.text) - len(after)
	default:
		start = len(before)
	}
	t.replace(start, end, kept)
	if !followed && i > 0 {
		comma, _ = t.comma(all[i-1].value)
		t.replace(comma, comma+1, "")
	}
	return t.parse()
}

// overwrite gives a value new content, and moves the comments in it before it.
func (t *tree) overwrite(v *hujson.Value, value []byte) error {
	text := string(value)
	if old := t.text[v.StartOffset:v.EndOffset]; strings.Contains(old, "\n") {
		text = t.render(value, t.indentAt(v.StartOffset))
	}
	t.replace(v.StartOffset, v.EndOffset, t.comments(v.StartOffset, v.EndOffset)+text)
	return t.parse()
}

// comments returns those in a range, each run of them followed by a new line.
func (t *tree) comments(start, end int) string {
	var found []string
	note := func(offset int, extra hujson.Extra) {
		if text := bytes.TrimSpace(extra); len(text) > 0 && start <= offset && offset < end {
			found = append(found, string(text)+t.ending+t.indentAt(start))
		}
	}
	var visit func(v *hujson.Value)
	visit = func(v *hujson.Value) {
		note(v.StartOffset-len(v.BeforeExtra), v.BeforeExtra)
		switch container := v.Value.(type) {
		case *hujson.Object:
			for i := range container.Members {
				visit(&container.Members[i].Name)
				visit(&container.Members[i].Value)
			}
			note(v.EndOffset-1, container.AfterExtra)
		case *hujson.Array:
			for i := range container.Elements {
				visit(&container.Elements[i])
			}
			note(v.EndOffset-1, container.AfterExtra)
		}
		note(v.EndOffset, v.AfterExtra)
	}
	visit(&t.root)
	return strings.Join(found, "")
}

// compact returns a value as standard JSON with no white space.
func compact(v *hujson.Value) []byte {
	clone := v.Clone()
	clone.Minimize()
	return clone.Pack()
}

// decoded returns nil for a value with a number that is out of range.
func decoded(v *hujson.Value) (value any) {
	if v == nil || json.Unmarshal(compact(v), &value) != nil {
		return nil
	}
	return value
}

// canonical spells equal values alike, whatever their layout and order of keys.
// An absent value is "".
func canonical(v *hujson.Value) string {
	if v == nil {
		return ""
	}
	text := compact(v)
	if value := decoded(v); value != nil {
		text, _ = json.Marshal(value)
	}
	return string(text)
}
