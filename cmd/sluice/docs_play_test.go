package main

// The ```console blocks of the manual run as tests. Each page gets one sh, in a repository
// with one commit (a README.md) on main, where sluice init has not run. Variables and cd last
// for the page. The page is played from top to bottom:
//
//   - "$ " starts a command, which goes on past a final backslash and through a <<'EOF' text.
//     It must exit 0, or end in a comment such as "# exits 4".
//   - The lines up to the next command are what it prints, on stdout and stderr. A line of "..."
//     stands for any lines, and "..." within a line for any text. Blank lines and the width of
//     spaces are ignored.
//   - Ids and tokens (show them in hexadecimal), times and durations may differ.
//     When a later command uses an id or a token that the page showed, it gets the real one.
//   - The repository is shown as /home/you/shop, and the scratch home as /home/you.
//   - A comment that starts with the line "<!-- setup" holds commands that readers do not see.
//   - The comment "<!-- file NAME -->" saves the fenced block below it as NAME.
//
// Play one page with: go test ./cmd/sluice -run 'Docs_Play/work.md'

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/gittest"
)

var (
	playable     = regexp.MustCompile("(?ms)^```console\n(.*?)^```|^<!-- setup\n(.*?)^-->|^<!-- file (\\S+) -->\n+```\\w*\n(.*?)^```")
	shownCommand = regexp.MustCompile(`(?m)^\$ (.*<<'EOF'.*\n(?s:.*?)^EOF|(?:.*\\\n)*.*)\n`)
	shownStatus  = regexp.MustCompile(`# exits (\d+)`)
)

const (
	anID      = `\b[0-9a-f]{7,}\b`
	aTime     = `\b(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::[\d.]+)?(?:Z|[+-]\d\d:\d\d)?)?|\d\d:\d\d(?::\d\d)?)`
	aDuration = `\b(?:\d[\d.]* ?(?:ms|µs|s|m|h))+\b`
)

var varying = regexp.MustCompile(`(\.\.\.)|(` + aTime + `)|(` + aDuration + `)|(` + anID + `)`)

func TestDocs_Play(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		text := readFile(t, page)
		if !strings.Contains(text, "\n```console\n") {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			sh := newShell(t)
			for _, block := range playable.FindAllStringSubmatch(text, -1) {
				switch session, setup, name, content := block[1], block[2], block[3], block[4]; {
				case session != "":
					sh.play(session)
				case name != "":
					sh.setUp(fmt.Sprintf("mkdir -p %s\ncat >%s <<'END OF FILE'\n%sEND OF FILE\n", filepath.Dir(name), name, content))
				default:
					sh.setUp(setup)
				}
			}
		})
	}
}

func TestDocs_ShownOutputIsCompared(t *testing.T) {
	const printed = "Claimed  login\n\nToken 0123abcd, for 30m0s\nNext: submit\n"
	for shown, want := range map[string]bool{
		"Claimed login\nToken 9999999f, for 5s\nNext: submit\n": true,
		"Claimed ...\n...\n":            true,
		"...\nNext: submit\n...\n":      true,
		"Claimed login\nNext: submit\n": false,
		"Claimed api\n...\n":            false,
		"...\nToken none...\n...\n":     false,
		"":                              false,
	} {
		pattern, _ := outputPattern(shown)
		assert.Equal(t, want, pattern.MatchString(squeeze(printed)), shown)
	}
}

// shell is one running sh.
type shell struct {
	t     *testing.T
	in    io.Writer
	out   *bufio.Reader
	paths *strings.Replacer
	ids   map[string]string // from the one shown to the real one
}

func newShell(t *testing.T) *shell {
	t.Helper()
	repo, home := gittest.New(t), t.TempDir()
	repo.Write("README.md", "# Shop\n")
	repo.Commit("Start")
	cmd := exec.CommandContext(t.Context(), "sh")
	cmd.Dir, cmd.Env = repo.Dir, append(environment(t, home), "USER=you")
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	return &shell{t, in, bufio.NewReader(out), strings.NewReplacer(repo.Dir, "/home/you/shop", home, "/home/you"), map[string]string{}}
}

func (sh *shell) run(command string) (printed, status string) {
	command = regexp.MustCompile(anID).ReplaceAllStringFunc(command, func(id string) string { return cmp.Or(sh.ids[id], id) })
	_, err := fmt.Fprintf(sh.in, "{ %s\n} </dev/null 2>&1; printf '\\000%%s\\n' $?\n", command)
	require.NoError(sh.t, err)
	printed, err = sh.out.ReadString(0)
	require.NoError(sh.t, err, "sh ended at: %s\n%s", command, printed)
	status, err = sh.out.ReadString('\n')
	require.NoError(sh.t, err)
	return sh.paths.Replace(strings.TrimSuffix(printed, "\x00")), strings.TrimSpace(status)
}

// setUp ends the shell, and so the test, at the first command that fails.
func (sh *shell) setUp(script string) { sh.run("set -e\n" + script + "set +e") }

func (sh *shell) play(session string) {
	require.True(sh.t, strings.HasPrefix(session, "$ "), "a console block starts with a command:\n%s", session)
	outputs := shownCommand.Split(session, -1)[1:]
	for i, match := range shownCommand.FindAllStringSubmatch(session, -1) {
		command, want := match[1], "0"
		if shown := shownStatus.FindStringSubmatch(command); shown != nil {
			want = shown[1]
		}
		printed, status := sh.run(command)
		pattern, ids := outputPattern(outputs[i])
		found := pattern.FindStringSubmatch(squeeze(printed))
		if found == nil || status != want {
			sh.t.Errorf("$ %s\nexits %s and prints:\n%s\nbut the page has %s and:\n%s", command, status, printed, want, outputs[i])
			continue
		}
		for j, id := range ids {
			sh.ids[id] = found[j+1]
		}
	}
}

// outputPattern matches squeezed output, with a group for each of the ids shown.
func outputPattern(shown string) (pattern *regexp.Regexp, ids []string) {
	var expr strings.Builder
	for line := range strings.Lines(squeeze(shown)) {
		if line == "...\n" {
			expr.WriteString(`(?:.*\n)*?`)
			continue
		}
		literals := varying.Split(line, -1)
		for i, part := range varying.FindAllStringSubmatch(line, -1) {
			expr.WriteString(regexp.QuoteMeta(literals[i]))
			switch part[0] {
			case part[1]:
				expr.WriteString(`.*`)
			case part[2]:
				expr.WriteString(aTime)
			case part[3]:
				expr.WriteString(aDuration)
			default:
				expr.WriteString(`([0-9a-z]{7,})`) // a run's id is not hexadecimal
				ids = append(ids, part[0])
			}
		}
		expr.WriteString(regexp.QuoteMeta(literals[len(literals)-1]))
	}
	return regexp.MustCompile(`^` + expr.String() + `$`), ids
}

// squeeze drops blank lines, and leaves one space between words.
func squeeze(text string) string {
	var squeezed strings.Builder
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			squeezed.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return squeezed.String()
}
