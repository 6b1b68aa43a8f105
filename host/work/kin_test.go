package work_test

import (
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

func TestCountedReviews_CountsKinOnce(t *testing.T) {
	reviews := []abi.Review{{Reviewer: "author/child"}, {Reviewer: "judge"}, {Reviewer: "judge/child"}, {Reviewer: "other"}}
	assert.Equal(t, reviews[2:], work.CountedReviews(reviews, []string{"author"}))
}
