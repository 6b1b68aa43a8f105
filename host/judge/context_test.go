package judge_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/judge"
	"github.com/sluice/sluice/sdk/abi"
)

const head = "abcdefabcdefabcdefabcdefabcdefabcdefabcd"

func readContext(text string) (judge.Context, error) {
	text = strings.NewReplacer("HEAD", strings.ToUpper(head), "OLD", strings.Repeat("1", 40), "\n", "\r\n").Replace(text)
	return judge.ReadContext("pr.json", strings.NewReader("\ufeff"+text))
}

func TestContext_Facts(t *testing.T) {
	c, err := readContext(`{"author": "al", "title": "T", "body": "B", "labels": ["l"], // a comment
		"reviews": [
			{"reviewer": "kept", "verdict": "approved", "commit": "HEAD"}, {"reviewer": "kept", "verdict": "COMMENTED", "commit": "HEAD"},
			{"reviewer": "gone", "verdict": "PASS", "commit": "HEAD"}, {"reviewer": "Gone", "verdict": "DISMISSED", "commit": "HEAD"},
			{"reviewer": "late", "verdict": "PASS", "commit": "OLD"},
			{"reviewer": "app[bot]", "verdict": "CHANGES_REQUESTED", "commit": "HEAD"},
			{"reviewer": "agent", "verdict": "PASS", "commit": "HEAD", "bot": true},
		],
		"checks": [{"name": "old", "status": "success", "commit": "OLD"}, {"name": "test", "status": "cancelled"}]}`)
	require.NoError(t, err)
	facts, ignored := c.Facts(head)
	assert.Equal(t, judge.Facts{
		Task: abi.Task{Title: "T", Objective: "B", Labels: []string{"l"}, Authors: []string{"al"}},
		Reviews: []abi.Review{
			{Reviewer: "kept", Verdict: abi.ReviewPass, Human: true},
			{Reviewer: "app[bot]", Verdict: abi.ReviewFail},
			{Reviewer: "agent", Verdict: abi.ReviewPass},
		},
		Checks: []abi.Check{{Name: "test", Status: abi.CheckFailed}},
	}, facts)
	assert.Len(t, ignored, 1)
}

func TestReadContext_Refuses(t *testing.T) {
	for text, cause := range map[string]string{
		`{"owner": "al"}`: "owner",
		`{"reviews": [{"reviewer": "b", "verdict": "PASS", "commit": "HEAD"}]}`:                   `no "author"`,
		`{"author": "a", "reviews": [{"reviewer": "b", "verdict": "PASS"}]}`:                      `"commit" is missing`,
		`{"author": "a", "reviews": [{"reviewer": " ", "verdict": "PASS", "commit": "HEAD"}]}`:    "some text",
		`{"author": "a", "reviews": [{"reviewer": "b", "verdict": "PASS", "commit": "abcdefa"}]}`: "full id",
		`{"checks": [{"name": "test", "status": "green"}]}`:                                       "green",
		`{"overrides": [{"gate": "size", "by": "a", "commit": "HEAD"}]}`:                          `"reason" is missing`,
	} {
		_, err := readContext(text)
		require.ErrorIs(t, err, fault.Invalid, text)
		assert.ErrorContains(t, err, cause)
	}
}
