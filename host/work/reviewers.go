package work

import (
	"slices"

	"github.com/sluice/sluice/sdk/abi"
)

// CountedReviews returns what gates are told of reviews, which come oldest
// first: the last word of each reviewer and its kin, and none by an author or
// its kin. It is never nil.
func CountedReviews(reviews []abi.Review, authors []string) []abi.Review {
	counted := []abi.Review{}
	for _, review := range reviews {
		counted = slices.DeleteFunc(counted, func(earlier abi.Review) bool { return Related(earlier.Reviewer, review.Reviewer) })
		if RelatedAuthor(authors, review.Reviewer) == "" {
			counted = append(counted, review)
		}
	}
	return counted
}
