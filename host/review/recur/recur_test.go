package recur

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/prompt"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/reviewtest"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func TestDrafts_FromReviewsToAFile(t *testing.T) {
	t.Parallel()
	p := reviewtest.New(t, `{"gates": [{"use": "approvals"}]}`)
	s, ctx := Service{p.Review}, t.Context()
	p.Write("old.go", "fmt.Println(1)\n")
	printing := p.Commit("Print")
	pass := func() []Draft {
		require.NoError(t, s.Pass(ctx, func(context.Context) (string, error) { return printing, nil }))
		drafts, err := s.List(ctx, false)
		require.NoError(t, err)
		return drafts
	}
	fail := func(id, code, evidence, comment string) {
		p.Do(work.Spec{ID: id}, "src/"+id+".go", "package src\n"+code+"\n")
		opinion := review.Opinion{Reviewer: "bob", Verdict: "FAIL", Evidence: evidence}
		if comment != "" {
			opinion.Comments = []work.Comment{{Path: "src/" + id + ".go", Line: 2, Text: comment}}
		}
		_, err := p.Review.Approve(ctx, work.Ref{ID: id}, opinion)
		require.NoError(t, err)
	}
	const logger, changelog = `Print through the logger"); fail("\x {{.}}`, "The changelog has no entry {{.Task}}"
	fail("a", `fmt.Println("a")`, changelog, logger)
	fail("b", `if x { fmt.Println(b) }`, "Add an entry to the changelog {{.Task}}", logger)
	require.Empty(t, pass(), "two tasks are too few")
	fail("c", `fmt.Println (c)`, "- c.go:2: "+logger+"\n- "+changelog+"\n- The name is misspelt", "")

	drafts := pass()
	require.Len(t, drafts, 2)
	rule, instruction := drafts[0], drafts[1]
	assert.Equal(t, `\bfmt\s*\.\s*Println\s*\(`, rule.Pattern)
	assert.Equal(t, logger, rule.Summary)
	examples := []store.RefusedCommit{{Commit: printing, Title: "Print", Path: "old.go", Line: 1}}
	assert.Equal(t, store.DraftBacktest{Caught: 3, Commits: rule.Backtest.Commits, Refused: 1, Examples: examples}, *rule.Backtest)
	assert.Greater(t, rule.Backtest.Commits, 1)

	require.NoError(t, prompt.Check("draft", instruction.Source))
	set, err := prompt.Parse("draft", instruction.Source)
	require.NoError(t, err)
	text, err := set.Render(abi.RoleReview, prompt.Briefing{})
	require.NoError(t, err)
	assert.Contains(t, text, `holds here: "`+changelog+`"`)

	saved, err := s.Save(ctx, rule.ID, "")
	require.NoError(t, err)
	assert.Equal(t, ".sluice/rules/draft-1.star", saved.File)
	written, err := os.ReadFile(p.Path(saved.File))
	require.NoError(t, err)
	assert.Equal(t, rule.Source, string(written))
	_, err = s.Save(ctx, instruction.ID, p.Path(saved.File))
	require.ErrorIs(t, err, fault.Conflict)
	assert.Equal(t, "?? .sluice/rules/", p.Git("status", "--short"))

	_, err = s.Dismiss(ctx, instruction.ID)
	require.NoError(t, err)
	fail("d", `fmt.Println(d)`, "No changelog entry for this task", logger)
	drafts, err = s.Find(ctx)
	require.NoError(t, err)
	assert.Empty(t, drafts)
}

func TestDraft_HasNoKeyThatItsCutWouldHide(t *testing.T) {
	t.Parallel()
	p := reviewtest.New(t, `{"gates": []}`)
	var reviews []store.Criticism
	for _, task := range []string{"a", "b", "c"} {
		r := store.Criticism{Task: task}
		r.Verdict, r.Evidence = "FAIL", strings.Repeat("Leaked token ", 28)+"ghp"+"_R8x2Lq7Vn4Kd9Tz1Wm6Yc3Hb5Jf0Gs8Pa2Eu"
		reviews = append(reviews, r)
	}
	d, err := (&trial{Service: Service{p.Review}}).draft(t.Context(), findingsOf(reviews))
	require.NoError(t, err)
	assert.Empty(t, d.Source)
}

func flagged(pairs ...string) (all []finding) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, newFinding(store.RaisedFinding{Task: string(rune('a' + i)), Text: pairs[i], LineText: pairs[i+1]}))
	}
	return all
}

func TestGroups(t *testing.T) {
	t.Parallel()
	found := groups(flagged(
		"Never sleep in a test, since that makes it flaky", "time.Sleep(time.Second)",
		"Please fix this", "a()", "Please fix this", "b()", "Please fix this", "c()",
		"This sleep will be slow in CI", "time.Sleep(10)",
		"The error is ignored", "_ = f.Close()",
		"Wait on a channel, and do not sleep", "\ttime.Sleep(d)",
		"The error message is unclear", `errors.New("no")`,
		"A test is missing", "",
	))
	require.Len(t, found, 1)
	assert.Len(t, found[0], 3)
}

func TestCommonPhrase(t *testing.T) {
	t.Parallel()
	for want, lines := range map[string][3]string{
		"_ =":      {"_ = f.Close()", "_ = os.Remove(name)", "_=g()"},
		"except :": {"except:", "  except :", "except: pass"},
		"TODO":     {"// TODO: a", "# TODO b", "x() /* TODO */"},
		"秘密 (":     {"秘密(1)", "x = 秘密(2)", "秘密 (3)"},
		"":         {"if err != nil {", "if err == nil {", "return err"},
	} {
		phrase, _ := commonPhrase(flagged("x", lines[0], "x", lines[1], "x", lines[2]))
		require.Equal(t, want, phrase)
		for i := 0; phrase != "" && i < len(lines); i++ {
			assert.Regexp(t, patternOf(phrase), lines[i])
		}
	}
}
