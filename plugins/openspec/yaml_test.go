package openspec

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func showYAML(n yamlNode) string {
	var parts []string
	for _, item := range n.items {
		parts = append(parts, showYAML(item))
	}
	for _, key := range slices.Sorted(maps.Keys(n.fields)) {
		parts = append(parts, key+"="+showYAML(n.fields[key]))
	}
	inner := strings.Join(parts, " ")
	return map[yamlKind]string{
		yamlNull: "null", yamlString: strconv.Quote(n.text), yamlBool: n.text, yamlNumber: n.text, yamlList: "[" + inner + "]", yamlMap: "{" + inner + "}",
	}[n.kind]
}

func TestParseYAML(t *testing.T) {
	for text, want := range map[string]string{
		"a: x\n\t\n\t# c\nb: 2026_01 # caf\xe9":                `{a="x" b="2026_01"}`,
		"# nothing":                                            "null",
		"%YAML 1.2\n--- # c\na: 1\nb:\nc: ~\n...\n":            "{a=1 b=null c=null}",
		"a: TRUE\nb: yes\nc: 2026-01-02\nd: 1.5e3\ne: 1.2.3":   `{a=true b="yes" c="2026-01-02" d=1.5e3 e="1.2.3"}`,
		"a: x#y # z\nb : http://h/p\n'c d':\tit's":             `{a="x#y" b="http://h/p" c d="it's"}`,
		"a: one\n\n  two\nb:\n  three":                         `{a="one\ntwo" b="three"}`,
		`a: ['it''s', "\u00e9\n/", {k: v, "q":1}, k: v,]`:      `{a=["it's" "é\n/" {k="v" q=1} {k="v"}]}`,
		"a:\n- x\n- k: 1\n  l: 2\n- - y\n-\nb: [\n  z # c\n]":  `{a=["x" {k=1 l=2} ["y"] null] b=["z"]}`,
		"a: |-\n  k: v\n\n  # kept\n# c\nb: >\nc: |1\n  x\n y": `{a="k: v\n\n# kept" b="" c=" x\ny"}`,
		"a: &n\n  k: 1\nb: *n\nc: !!str 2":                     `{a={k=1} b={k=1} c="2"}`,
	} {
		node, problem := parseYAML(text)
		assert.Nil(t, problem, text)
		assert.Equal(t, want, showYAML(node), text)
	}
}

func TestParseYAML_RefusesEndlessNesting(t *testing.T) {
	_, problem := parseYAML("a: " + strings.Repeat("[", 20_000))
	if assert.NotNil(t, problem) {
		assert.Contains(t, problem.Message, "depth")
	}
}

func TestParseYAML_NamesTheLineAndTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"a: 1": "repeated", "b: c: d": "not allowed", "b:c": "expected ':'", "b: 'c\nd": "end of stream", "\tb: 1": "tab",
		"---\nb: 1": "second document", `b: "C:\dir"`: "escape", "b: `c`": "cannot start",
	} {
		if _, problem := parseYAML("a: 0\n" + text); assert.NotNil(t, problem, text) {
			assert.Equal(t, 2, problem.Line, text)
			assert.Contains(t, problem.Message, cause, text)
		}
	}
}

func TestReaders_TakeAnyText(t *testing.T) {
	pieces := strings.Split("\n,\n,\n, , ,\t,\r,-,- ,:,: ,[,],{,},#,## ,### ,#### ,',\",\\,|,>,&a,*a,!,a,1.,x,---,```,Requirement:,Requirements,Purpose,\u00a0,\xff", ",")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var drawn strings.Builder
		for range random.IntN(24) {
			drawn.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := drawn.String()
		if node, problem := parseYAML(text); problem == nil && node.kind == yamlAbsent {
			t.Fatalf("%q gives neither a value nor a problem", text)
		}
		if doc := ParseDocument(text); doc.Join(0, len(doc.Lines)) != doc.Text || indexByte(text, ':') != strings.IndexByte(text, ':') {
			t.Fatalf("%q is split wrongly", text)
		}
		for _, task := range ParseTasks(text) {
			assert.Equal(t, "[]", text[task.BoxStart-1:task.BoxStart]+text[task.BoxEnd:task.BoxEnd+1])
		}
		ValidateSpec("any", ParseSpec("# Purpose\nx\n## Requirements\n"+text))
	}
}
