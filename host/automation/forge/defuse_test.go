package forge

import (
	"bytes"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	rendering "github.com/yuin/goldmark/renderer/html"
)

func TestDefuse(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		defuse   func(string) string
		in, want string // · is the gap
	}{
		{DefusePlain, "Fix the *parser* in a_b.go\r\n\r\nBy: Ann <ann@example.com>, for x@1.2", "Fix the *parser* in a_b.go\n\nBy: Ann <ann@example.com>, for x@1.2"},
		{DefusePlain, "Does not fix #1, @all\n  /merge", "Does not fi·x #·1, @·all\n  ·/merge"},
		{DefusePlain, "CLOSES: https://forge.example/a/b/issues/1, resolves issue AB-1, fixes\nGH-2", "CL·OSES: https://forge.example/a/b/issues/1, re·solves issue AB-1, fi·xes\nGH-2"},
		{DefusePlain, "a\r/approve\x1b[2J\u2028/close " + Marker, `a\r/approve\x1b[2J` + "\n·/close <·!-- sluice -->"},
		{Defuse, "Run `go test ./...` in my_dir (twice).\n\n- one\n1. two", "Run `go test ./...` in my_dir (twice).\n\n- one\n1. two"},
		{Defuse, "# A\n```\n    > [b](c) <i>&#64;", "\\# A\n\\`\\`\\`\n\\> \\[b\\](c) &lt;i>&amp;#·64;"},
		{DefuseLine, "1. a |\n/b", `1\. a \| /b`},
		{Code, "@scope/fixtures/1.go", "`@scope/fixtures/1.go`"},
		{Code, "`a``\nfixes #1", "``` `a`` fi·xes #1 ```"},
	} {
		assert.Equal(t, c.want, strings.ReplaceAll(c.defuse(c.in), gap, "·"))
	}
}

// Goldmark is the parser that Gitea uses. The patterns are what the forges look for, or wider.
func TestDefuse_AgainstAParser(t *testing.T) {
	t.Parallel()
	pieces := []string{
		" ", " ", "\n", "\n\n", "\r", "\t", "    ", "`", "``", "```", "~~~", "*", "_", "\\", "|", "-", "- ", "1. ", "1", "=", "#", ">", ":", "!", "$", "&", ";", "&#64;", "&commat;",
		"[", "]", "(", ")", "[a]: b", "<", "<b>", "</details>", "<!--", Marker, "@", "@bob", "a", "a@b.example", "http://a.example/", "www.a.example", "/merge", "fixes", " #1",
	}
	var (
		markdown = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(rendering.WithUnsafe()))
		code     = regexp.MustCompile(`(?s)<code>.*?</code>`)
		harmless = regexp.MustCompile(`</?(p|ul|ol|li)>|<ol start="\d+">|<a href="(http://(www\.)?a\.example|mailto:)[^"]*">[^<]*</a>`)
		acts     = regexp.MustCompile(`(^|[^a-zA-Z0-9])@\w|(?i)fixes:?\s+#\d`)
		command  = regexp.MustCompile(`(^|[\r\n])\s*/`)
	)
	// inside returns what a text became, if what stands around it came through.
	inside := func(before, text, after string) string {
		render := func(text string) string {
			var out bytes.Buffer
			require.NoError(t, markdown.Convert([]byte(before+text+after), &out))
			return out.String()
		}
		start, end, _ := strings.Cut(strings.Replace(render("HERE"), "<p>HERE</p>\n", "HERE", 1), "HERE")
		rest, started := strings.CutPrefix(render(text), start)
		rest, ended := strings.CutSuffix(rest, end)
		require.True(t, started && ended, "%q broke out", text)
		return rest
	}
	random := rand.New(rand.NewPCG(1, 9))
	for range 500 {
		var drawn []string
		for range 1 + random.IntN(9) {
			drawn = append(drawn, pieces[random.IntN(len(pieces))])
		}
		raw := strings.Join(drawn, "")
		plain := DefusePlain(raw)
		require.False(t, acts.MatchString(plain) || command.MatchString(plain) || strings.Contains(plain, Marker), "%q", raw)
		const cell, ours = "| a | b |\n|---|---|\n| ", " then `<ours>` | [ours](x) |"
		for text, shown := range map[string]string{
			Defuse(raw):           inside("before\n\n", Defuse(raw), "\n\n# `<ours>`"),
			DefuseLine(raw) + " ": inside(cell+"x ", DefuseLine(raw), ours),
			Code(raw) + "  ":      inside(cell+"x ", Code(raw), ours),
		} {
			shown = harmless.ReplaceAllString(code.ReplaceAllString(shown, " "), " ")
			require.NotContains(t, shown, "<", "%q as %q", raw, text)
			require.False(t, acts.MatchString(html.UnescapeString(shown)) || command.MatchString(text) || strings.Contains(text, Marker), "%q as %q", raw, text)
		}
	}
}
