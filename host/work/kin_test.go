package work_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

func TestRelated(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a:1", "A:1"}:         true,
		{"a:1", "a:1/x"}:       true,
		{"a:1", "a:1/x/y"}:     true,
		{"a:1/x", "a:1/x/y"}:   true,
		{"a:1/x", "a:1/y"}:     false,
		{"a:1/x/y", "a:1/z/y"}: false,
		{"a:1", "a:12"}:        false,
		{"a:1/x", "a:2/x"}:     false,
	} {
		assert.Equal(t, want, work.Related(pair[0], pair[1]), pair)
		assert.Equal(t, want, work.Related(pair[1], pair[0]), pair)
	}
}

func TestCountedReviews(t *testing.T) {
	// A minus requests changes, a star marks an agent, and a question mark a review that has lapsed.
	for given, want := range map[string]string{
		"author/child @Author judge judge/child other": "judge/child other",
		"writer writer/child author@example.com":       "",
		"ana @ANA":                                     "@ANA",
		"ana ana@example.com *ana@run.1 *ana@run.2":    "ana@example.com ana@run.1 ana@run.2",
		"-ana ben":         "-ana ben",
		"-ana ?ana":        "",
		"ana ?ana":         "ana",
		"-writer":          "-writer",
		"-writer writer":   "",
		"-ana *ana -*?ana": "-ana",
		"*bot -*?bot":      "",
	} {
		var reviews []work.GivenReview
		for word := range strings.FieldsSeq(given) {
			review := abi.Review{Reviewer: strings.TrimLeft(word, "-*?"), Verdict: abi.ReviewPass, Human: !strings.Contains(word, "*")}
			if word[0] == '-' {
				review.Verdict = abi.ReviewFail
			}
			reviews = append(reviews, work.GivenReview{Review: review, Lapsed: strings.Contains(word, "?")})
		}
		var got []string
		for _, review := range work.CountedReviews(reviews, []string{"author"}, []abi.Writer{{Names: []string{"writer"}}}) {
			got = append(got, map[abi.ReviewVerdict]string{abi.ReviewFail: "-"}[review.Verdict]+review.Reviewer)
		}
		assert.Equal(t, want, strings.Join(got, " "), given)
	}
}

func TestCountedReviews_Accepts(t *testing.T) {
	pass := func(reviewer, text string, human bool) work.GivenReview {
		return work.GivenReview{Review: abi.Review{Reviewer: reviewer, Verdict: abi.ReviewPass, Evidence: text, Human: human}}
	}
	counted := work.CountedReviews([]work.GivenReview{
		pass("ana", "Fine.\r\n  /Sluice Accept ./a b.sh \r\n> /sluice accept quoted\r\ndo not /sluice accept this\n/sluice accepted", true),
		pass("ana", "`/sluice accept c`\n/sluice accept `d`", true),
		pass("bot", "/sluice accept e", false),
	}, nil, nil)
	assert.Equal(t, []string{"a b.sh", "c", "d"}, counted[0].Accepts)
	assert.Empty(t, counted[1].Accepts)
}
