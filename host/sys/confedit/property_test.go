package confedit_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/confedit"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/internal/soak"
)

// author writes files in every layout, and edits for them.
type author struct {
	*rand.Rand
	comments []string
}

func newAuthor(seed uint64) *author { return &author{Rand: rand.New(rand.NewPCG(seed, 5))} }

func (a *author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a *author) gap() string {
	gap := a.pick("", "", "", " ", "\n", "\n  ", "\n\t", " \n\n    ", " // #\n", "/* # */", "\n  /* #,\n} */ ")
	if strings.Contains(gap, "#") {
		a.comments = append(a.comments, fmt.Sprintf("<%d>", len(a.comments)))
		gap = strings.Replace(gap, "#", a.comments[len(a.comments)-1], 1)
	}
	return gap
}

func (a *author) container(opener, closer string, items []string) string {
	for i := range items {
		items[i] = a.gap() + items[i] + a.gap()
	}
	text := strings.Join(items, ",")
	if len(items) > 0 {
		text += a.pick("", "", ",")
	}
	return opener + text + a.gap() + closer
}

// object has objects under "a" and "b", and an array under "list".
func (a *author) object(depth int) string {
	var members []string
	for _, i := range a.Perm(4)[:a.IntN(5)] {
		key, value := []string{"a", "b", "list", "model"}[i], a.pick(`"x // y"`, "1.50", "null")
		switch {
		case key == "list":
			value = a.container("[", "]", []string{`"mine"`, `{"n": 1}`}[:a.IntN(3)])
		case key != "model" && depth == 0:
			continue
		case key != "model":
			value = a.object(depth - 1)
		}
		members = append(members, `"`+key+`"`+a.gap()+":"+a.gap()+value)
	}
	return a.container("{", "}", members)
}

func (a *author) save(name, text string) confedit.File {
	if a.IntN(12) == 0 {
		a.comments = nil
		return confedit.File{Name: name}
	}
	return file(name, a.pick("", "", "\uFEFF")+strings.ReplaceAll(text, "\n", a.pick("\n", "\r\n")))
}

func (a *author) jsonEdits() (edits []confedit.Edit) {
	for _, parent := range []string{"", "a.", "a.b.", "b.", "new.er."} {
		if a.IntN(3) == 0 {
			edits = append(edits, set(parent+"sluice", a.pick(`1`, `{}`, `{"c":["x"],"e":{}}`, `{"e":{"k":"<v>"},"f":2}`, `{"c":["y","z"]}`)))
		}
		for _, n := range a.Perm(4)[:a.IntN(3)] {
			edits = append(edits, push(parent+"list", fmt.Sprintf(`{"run":"sluice %d"}`, n)))
		}
	}
	return edits
}

func (a *author) blocks() (edits []confedit.Edit) {
	for _, n := range a.Perm(3)[:a.IntN(4)] {
		edits = append(edits, confedit.Block{Name: fmt.Sprint("b", n), Text: fmt.Sprintf("[servers.s%d]\nv = %d", n, a.IntN(2)) + a.pick("", "\n")})
	}
	return edits
}

func decode(t *testing.T, f confedit.File) (value any) {
	t.Helper()
	if !f.Exists {
		return map[string]any{}
	}
	if strings.HasSuffix(f.Name, ".toml") {
		require.NoError(t, toml.Unmarshal([]byte(jsonc.Text(f.Data)), &value))
		return value
	}
	root, err := jsonc.Parse(f.Name, f.Data, fault.Invalid)
	require.NoError(t, err, "%s", f.Data)
	require.NoError(t, json.Unmarshal(root.JSON(), &value))
	return value
}

// expect makes edits true of decoded JSON, with no regard for layout.
func expect(t *testing.T, root any, edits []confedit.Edit) any {
	t.Helper()
	put := func(path []string, text []byte, combine func(old, value any) any) {
		object := root.(map[string]any)
		for _, key := range path[:len(path)-1] {
			if object[key] == nil {
				object[key] = map[string]any{}
			}
			object = object[key].(map[string]any)
		}
		var value any
		require.NoError(t, json.Unmarshal(text, &value))
		object[path[len(path)-1]] = combine(object[path[len(path)-1]], value)
	}
	for _, each := range edits {
		switch each := each.(type) {
		case confedit.Value:
			put(each.Path, each.JSON, func(_, value any) any { return value })
		case confedit.Element:
			put(each.Path, each.JSON, func(old, value any) any { list, _ := old.([]any); return append(list, value) })
		}
	}
	return root
}

// sorted puts the arrays in a value in order, as an update keeps elements in place.
func sorted(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			sorted(member)
		}
	case []any:
		slices.SortFunc(value, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	return value
}

func TestApply_AnyJSONLayoutSurvivesAnyRunOfEdits(t *testing.T) {
	for seed := range soak.Rounds[uint64](30, 200) {
		a := newAuthor(seed)
		original := a.save("f.json", a.gap()+a.object(2)+a.gap())
		s := &session{t: t, file: original}
		for range 3 {
			edits := a.jsonEdits()
			text := s.apply(edits...)
			require.Equal(t, sorted(expect(t, decode(t, original), edits)), sorted(decode(t, s.file)), "seed %d", seed)
			for _, comment := range a.comments {
				require.Contains(t, text, comment, "seed %d", seed)
			}
			if strings.Contains(string(original.Data), "\r\n") {
				require.Equal(t, strings.Count(text, "\n"), strings.Count(text, "\r\n"), "seed %d", seed)
			}
		}
		require.Equal(t, string(original.Data), s.apply(), "seed %d", seed)
		require.Equal(t, original.Exists, s.file.Exists, "seed %d", seed)
	}
}

// The user's later edits are made by a second owner, who never takes them back.
func TestApply_LaterEditsSurviveRemoval(t *testing.T) {
	for seed := range soak.Rounds[uint64](30, 200) {
		a := newAuthor(seed)
		original := a.save("f.json", a.object(2))
		s := &session{t: t, file: original}
		s.apply(a.jsonEdits()...)
		later := []confedit.Edit{set(a.pick("", "a.", "new.er.")+"theme", `"dark"`), push(a.pick("", "a.b.")+"list", `"later"`)}
		user := &session{t: t, file: s.file}
		user.apply(later...)
		s.file = user.file
		s.apply(a.jsonEdits()...)
		s.apply()
		require.Equal(t, expect(t, decode(t, original), later), decode(t, s.file), "seed %d", seed)
	}
}

func TestApply_AnyRunOfBlocksIsTakenBack(t *testing.T) {
	for seed := range soak.Rounds[uint64](30, 150) {
		a := newAuthor(seed)
		text := a.pick("", "# note\n", "model = 'm'\n\n") + a.pick("", "[servers.mine]\nv = '''\n[x]\n'''") + a.pick("", "\n", "\n\n", "  ")
		original := a.save(a.pick("f.toml", "f.md"), text)
		s := &session{t: t, file: original}
		for range 4 {
			blocks := a.blocks()
			text := jsonc.Text([]byte(s.apply(blocks...)))
			require.Equal(t, len(blocks), strings.Count(text, "sluice:begin"), "seed %d", seed)
			for _, block := range blocks {
				require.Contains(t, text, block.(confedit.Block).Text, "seed %d", seed)
			}
			if original.Name == "f.toml" {
				decode(t, s.file)
			}
		}
		require.Equal(t, string(original.Data), s.apply(), "seed %d", seed)
		require.Equal(t, original.Exists, s.file.Exists, "seed %d", seed)
	}
}

// Whatever a file holds, it is refused for a stated reason or can be restored.
func FuzzApply(f *testing.F) {
	for seed, text := range []string{"", "// c", "{}", `{"a":{ },"list":[1,],}`, "\uFEFF{\r\n}", "[a]\nb = 1", "[[servers]]\n", "# T\n<!-- sluice:end b0 -->"} {
		for kind := range uint8(3) {
			f.Add(text, kind, uint64(seed))
		}
	}
	f.Fuzz(func(t *testing.T, text string, kind uint8, seed uint64) {
		a := newAuthor(seed)
		original, edits := file("f.json", text), a.jsonEdits()
		if kind%3 > 0 {
			original.Name, edits = []string{"f.toml", "f.md"}[kind%3-1], a.blocks()
		}
		if _, err := confedit.Apply(original, confedit.Record{}, edits); err != nil {
			require.True(t, errors.Is(err, fault.Conflict) || errors.Is(err, fault.Invalid), err)
			return
		}
		s := &session{t: t, file: original}
		s.apply(edits...)
		require.Equal(t, text, s.apply())
	})
}
