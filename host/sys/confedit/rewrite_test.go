//nolint:testifylint // JSON is compared as text, since its layout is what is tested.
package confedit_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/confedit"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/soak"
)

// spell writes a decoded table as some program might: each table in it under a header,
// in dotted keys or inline, in any order, and with no comment.
func (a *author) spell(path []string, table map[string]any) string {
	var keys, tables string
	names := slices.Sorted(maps.Keys(table))
	for _, i := range a.Perm(len(names)) {
		within, isTable := table[names[i]].(map[string]any)
		if key := append(slices.Clip(path), fmt.Sprintf("%q", names[i])); isTable && a.IntN(2) == 0 {
			tables += a.pick("", "\n", "\n  ") + "[" + strings.Join(key, a.pick(".", " . ")) + a.pick("]\n", " ] \n") + a.spell(key, within)
		} else {
			keys += a.pick("", "  ") + strings.Join(a.assign(names[i], table[names[i]]), "\n") + "\n"
		}
	}
	return keys + tables
}

func (a *author) assign(name string, value any) (assignments []string) {
	key := fmt.Sprintf("%q", name)
	switch value := value.(type) {
	case map[string]any:
		for _, member := range slices.Sorted(maps.Keys(value)) {
			assignments = append(assignments, a.assign(member, value[member])...)
		}
		if len(value) == 0 || a.IntN(2) == 0 {
			return []string{key + " = { " + strings.Join(assignments, a.pick(",", " , ")) + " }"}
		}
		for i := range assignments {
			assignments[i] = key + "." + assignments[i]
		}
		return assignments
	case []any:
		return []string{fmt.Sprintf("%s = [\n  %q,\n]", key, value[0])}
	}
	return []string{fmt.Sprintf("%s = '%s'", key, value)}
}

func TestApply_TOMLTablesAreKnownInAnySpelling(t *testing.T) {
	const mine = "model = 'm'\n[mcp.notes]\ncommand = 'notes'\n[hooks.state.'a.json:0']\nhash = 'mine'\n"
	server := func(command, more string) string {
		return "[mcp.sluice]\ncommand = '" + command + "'\nargs = ['serve']\n" + more
	}
	const trust, added = "[hooks.state.'a.json:1']\nhash = 'ours'\n", "wait = 'long'\n[mcp.sluice.tools.claim]\nask = 'no'\n"
	blocks := func(command string) []confedit.Edit {
		return []confedit.Edit{confedit.Block{Name: "b", Text: server(command, "")}, confedit.Block{Name: "b-trust", Text: trust}}
	}
	meaning := func(text string) (value map[string]any) {
		require.NoError(t, toml.Unmarshal([]byte(text), &value))
		return value
	}
	for seed := range soak.Rounds[uint64](40, 300) {
		a := newAuthor(seed)
		s, more := start(t, "f.toml", mine, blocks("old")...), a.pick("", added)
		rewritten := strings.ReplaceAll(a.spell(nil, meaning(mine+trust+server("old", more))), "\n", a.pick("\n", "\r\n")) + a.pick("", "# sluice:end b\n")
		s.file = file("f.toml", rewritten)
		require.Equal(t, rewritten, s.apply(blocks("old")...), "seed %d", seed)
		if a.IntN(2) == 0 {
			require.Equal(t, meaning(mine+trust+server("new", more)), meaning(s.apply(blocks("new")...)), "seed %d", seed)
		}
		require.Empty(t, s.warnings)
		left := s.apply()
		require.Equal(t, meaning(mine), meaning(left), "seed %d", seed)
		require.NotContains(t, left, "sluice")
		require.Equal(t, more != "", len(s.warnings) > 0, "seed %d", seed)
		require.Equal(t, meaning(mine+trust+server("new", "")), meaning(s.apply(blocks("new")...)), "seed %d", seed)
	}
}

func TestApply_RewrittenTOML(t *testing.T) {
	const table = "[mcp.sluice]\nrun = 'a'\nv = 1\n"
	one := confedit.Block{Name: "b", Text: table}
	rewritten := func(text string) *session {
		s := start(t, "f.toml", "", one)
		s.file = file("f.toml", text)
		return s
	}
	t.Run("the user's comments and layout stay", func(t *testing.T) {
		assert.Equal(t, "a = 1\n# why\n# one\n\n[b]\n", rewritten("a = 1\n\n[mcp.sluice]\n# why\nrun = 'a'\nv = 1 # one\n\n[b]\n").apply())
	})
	t.Run("a table outside the markers goes with its entry", func(t *testing.T) {
		s := start(t, "f.toml", "a = 1\n", one)
		s.userReplaces("end b\n", "end b\n[mcp.sluice.env]\nKEY = 'secret'\n")
		assert.Equal(t, "a = 1\n", s.apply())
		assert.Equal(t, []string{`f.toml:4: "mcp.sluice" goes with the keys that were added to it: "env". The backup keeps them.`}, s.warnings)
	})
	t.Run("a dropped key is put back", func(t *testing.T) {
		assert.Contains(t, rewritten("[mcp.sluice]\nrun = 'a'\n").apply(one), table)
	})
	t.Run("a key that another has replaced is not put back", func(t *testing.T) {
		assert.NotContains(t, rewritten("[mcp.sluice]\nurl = 'u'\nv = 1\n").apply(one), "run")
	})
	t.Run("a changed value stays", func(t *testing.T) {
		s := rewritten("\n[mcp.sluice]\nrun = 'mine'\nv = 1\n")
		assert.Contains(t, s.apply(one), "mine")
		s.refuses(fault.Conflict, `f.toml:2: "mcp.sluice" was edited`)
		s.refuses(fault.Conflict, `f.toml:2: "mcp.sluice" was edited`, confedit.Block{Name: "b", Text: "[mcp.sluice]\nrun = 'b'\n"})
		assert.Contains(t, s.apply(confedit.Block{Name: "b", Text: "[mcp.sluice]\nrun = 'a'\nv = 2\n"}), "run = 'mine'\nv = 2\n")
	})
	t.Run("a table that someone else has taken over stays", func(t *testing.T) {
		s := rewritten("[mcp.sluice]\nrun = 'mine'\n")
		assert.Equal(t, "[mcp.sluice]\nrun = 'mine'\n", s.apply())
		assert.Len(t, s.warnings, 1)
	})
	t.Run("a table that was there first stays", func(t *testing.T) {
		s := start(t, "f.toml", table, confedit.Block{Name: "b", Text: table + "[mcp.more]\nv = 1\n"})
		assert.Equal(t, table, s.apply())
	})
	t.Run("a section keeps the user's keys", func(t *testing.T) {
		s := start(t, "f.toml", "", confedit.Block{Name: "b", Text: "[features]\nhooks = true\n"})
		s.userReplaces("# sluice:end", "mine = true\n# sluice:end")
		s.refuses(fault.Conflict, `f.toml:2: "features" was edited`)
	})
	t.Run("an array keeps the user's tables", func(t *testing.T) {
		s := start(t, "f.toml", "[[a.b]]\nv = 0\n", confedit.Block{Name: "b", Text: "[[a.b]]\nv = 1\n"})
		stripped := *s
		assert.Equal(t, "[[a.b]]\nv = 0\n", s.apply())
		stripped.userReplaces("# sluice:end b\n", "")
		stripped.refuses(fault.Conflict, `"a.b" was edited`)
	})
}

func TestApply_RewrittenMarkdown(t *testing.T) {
	const text = "## Rules\n\n- Claim a task\n  before you edit.\n- Say \"done\" once_only.\n"
	one, two := confedit.Block{Name: "b", Text: text}, confedit.Block{Name: "b", Text: "Two.\n"}
	strip := func(pattern string) func(string) string {
		return func(text string) string { return regexp.MustCompile(pattern+`.*\n`).ReplaceAllString(text, "") }
	}
	reformat := strings.NewReplacer("\n- ", "\n* ", "task\n  before", "task before", `"done"`, "“done”", "_", `\_`).Replace
	for name, rewrite := range map[string]func(string) string{
		"no markers": strip("<!--"), "no begin": strip("<!-- sluice:begin"), "no end": strip("<!-- sluice:end"),
		"reformatted": reformat, "both": func(text string) string { return reformat(strip("<!--")(text)) },
	} {
		s := start(t, "f.md", "# Mine\n", one)
		rewritten := rewrite(string(s.file.Data)) + "\nLater.\n"
		s.file = file("f.md", rewritten)
		assert.Equal(t, rewritten, s.apply(one), name)
		updated := *s
		assert.Equal(t, "# Mine\n\n<!-- sluice:begin b -->\nTwo.\n<!-- sluice:end b -->\n\nLater.\n", updated.apply(two), name)
		assert.Equal(t, "# Mine\n\nLater.\n", s.apply(), name)
	}

	s := start(t, "f.md", "# Mine\n", one)
	s.file = file("f.md", "# Mine\n\n"+strings.Replace(text, "before", "after", 1))
	assert.Equal(t, 1, strings.Count(s.apply(one), "Rules"), "an edited copy is not added twice")
	s.refuses(fault.Conflict, `f.md:3: block "b" was edited`)

	whole := &session{t: t, file: confedit.File{Name: "f.md"}}
	whole.apply(confedit.Whole{Text: text})
	whole.file = file("f.md", reformat(text))
	whole.apply()
	assert.False(t, whole.file.Exists)
}

func TestApply_KeysAddedToJSON(t *testing.T) {
	group := func(run string) confedit.Edit { return push("hooks", `{"hooks":[{"run":"`+run+`"}]}`) }
	edits := func(program string) []confedit.Edit {
		return []confedit.Edit{set("s", `{"run":"`+program+`","type":"stdio"}`), group(program + " a"), group(program + " b")}
	}
	s := start(t, "f", `{"own":1}`, edits("sluice")...)
	s.file = file("f", `{"hooks":[{"hooks":[{"run":"sluice b","note":"B"}]},{"hooks":[{"run":"sluice a","note":"A"}]}],"own":1,"s":{"env":{},"wait":9,"type":"stdio","run":"sluice"}}`)
	assert.Equal(t, `{"hooks":[{"hooks":[{"run":"/sluice b","note":"B"}]},{"hooks":[{"run":"/sluice a","note":"A"}]}],"own":1,"s":{"env":{},"wait":9,"type":"stdio","run":"/sluice"}}`,
		s.apply(edits("/sluice")...))

	dropped := *s
	dropped.userReplaces(`"wait":9,"type":"stdio",`, "")
	assert.Contains(t, dropped.apply(edits("/sluice")...), `"type":"stdio"`)

	joined := *s
	joined.userReplaces(`"note":"A"}`, `"note":"A"},{"run":"mine"}`)
	joined.refuses(fault.Conflict, `an element of "hooks" was edited`)

	assert.Equal(t, `{"own":1}`, s.apply())
	assert.Contains(t, s.warnings, `f:1: "s" goes with the keys that were added to it: "wait". The backup keeps them.`)
}
