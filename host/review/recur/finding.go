package recur

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// maxTextBytes is how much of a finding is compared and kept, and maxPoints how many one review's evidence can have.
const maxTextBytes, maxPoints = 400, 20

// The gates read more than is kept, since they would not know a key that has been cut in two.
const maxScreenedBytes = 4 * maxTextBytes

// finding is one thing that a review has said, ready to be compared.
type finding struct {
	store.RaisedFinding
	// base and head are those of the change.
	base, head string
	// terms are those of its text, and names those of its line. Both are sorted.
	terms, names []string
}

var (
	// pointBreak parts the paragraphs of some evidence, and the items of its lists.
	pointBreak = lazy.Regexp(`\n\s*\n|(?m)^\s*(?:[-*•]|\d+[.)])\s+`)
	// place is a file and a line, as in "api/user.go:12" or "api/user.go, line 12".
	place = lazy.Regexp("(?i)(?:\\b(?:in|at) )?`?([\\w./@+-]*\\w\\.[a-z]\\w*)`?(?::|,? line )(\\d{1,7})(?:[-:]\\d+)?`?:?")
	// filler are the terms that say nothing of what is wrong.
	filler = sync.OnceValue(func() []string {
		return note.Terms("please pls nit fix mend use using instead rather line file code change need must also still never always " +
			"make looks good wrong bad see comment comments above below ditto fail review would could dont doesn isn let thanks lgtm")
	})
)

// findingsOf returns the last, newest first, of some reviews that come in that order.
func findingsOf(reviews []store.Criticism) (all []finding) {
	for _, r := range reviews {
		for i, said := range raisedBy(r) {
			said.Key, said.Task, said.Reviewer = fmt.Sprintf("%s.%d", r.ID, i), r.Task, r.Reviewer
			said.Text = safetext.Excerpt(safetext.Squeeze(said.Text), maxScreenedBytes)
			if f := newFinding(said); len(f.terms) > 0 {
				f.base, f.head = r.Base, r.Head
				all = append(all, f)
			}
		}
	}
	return all[:min(len(all), maxFindings)]
}

// raisedBy returns a review's comments and, if it is a FAIL, each point of its evidence.
func raisedBy(r store.Criticism) (said []store.RaisedFinding) {
	for _, c := range r.Comments {
		f := store.RaisedFinding{Text: c.Text}
		if c.Side != store.OldSide {
			f.Path, f.Line, f.LineText = c.Path, c.Line, c.LineText
		}
		said = append(said, f)
	}
	if r.Verdict != string(abi.ReviewFail) {
		return said
	}
	for _, point := range pointBreak().Split(r.Evidence, maxPoints) {
		f := store.RaisedFinding{Text: place().ReplaceAllString(point, "")}
		if at := place().FindStringSubmatch(point); at != nil {
			f.Path = strings.TrimPrefix(at[1], "./")
			f.Line, _ = strconv.Atoi(at[2]) // it has only a few digits
		}
		said = append(said, f)
	}
	return said
}

func newFinding(said store.RaisedFinding) finding {
	f := finding{RaisedFinding: said}
	f.terms = sorted(slices.DeleteFunc(note.Terms(safetext.Excerpt(said.Text, maxTextBytes)), func(term string) bool { return slices.Contains(filler(), term) }))
	f.names = sorted(slices.DeleteFunc(tokens(said.LineText), func(token string) bool { return !telling(token) }))
	return f
}

func sorted(words []string) []string {
	slices.Sort(words)
	return slices.Compact(words)
}

// common counts the words that two sorted lists share.
func common(a, b []string) (n int) {
	for len(a) > 0 && len(b) > 0 {
		order := strings.Compare(a[0], b[0])
		if order == 0 {
			n++
		}
		if order <= 0 {
			a = a[1:]
		}
		if order >= 0 {
			b = b[1:]
		}
	}
	return n
}

// alike reports whether two findings say the same. Their terms must have a cosine of a half, with
// at least two in common, or of a quarter if their lines share a name.
func alike(a, b *finding) bool {
	shared, product := common(a.terms, b.terms), len(a.terms)*len(b.terms)
	return shared >= 2 && 4*shared*shared >= product || shared > 0 && 16*shared*shared >= product && common(a.names, b.names) > 0
}

// likeAny returns a test of whether a finding says the same as one of some others.
func likeAny(raised []store.RaisedFinding) func(finding) bool {
	others := make([]finding, len(raised))
	for i, said := range raised {
		others[i] = newFinding(said)
	}
	return func(f finding) bool {
		return slices.ContainsFunc(others, func(other finding) bool { return other.Key == f.Key || alike(&f, &other) })
	}
}

// groups returns the findings that recur, in their order and the most frequent group first. All of a group are like one
// of them, so no chain of likenesses joins what has nothing in common.
func groups(findings []finding) (all [][]finding) {
	near := make([][]int, len(findings))
	for i := range findings {
		near[i] = append(near[i], i)
		for k := i + 1; k < len(findings); k++ {
			if alike(&findings[i], &findings[k]) {
				near[i], near[k] = append(near[i], k), append(near[k], i)
			}
		}
	}
	centres := make([]int, len(findings))
	for i := range centres {
		centres[i] = i
	}
	slices.SortStableFunc(centres, func(a, b int) int { return len(near[b]) - len(near[a]) })
	taken := make([]bool, len(findings))
	for _, centre := range centres {
		if taken[centre] {
			continue
		}
		var g []finding
		for _, i := range near[centre] {
			if !taken[i] {
				g = append(g, findings[i])
			}
		}
		if countTasks(g) < minTasks {
			continue
		}
		for _, i := range near[centre] {
			taken[i] = true
		}
		all = append(all, g)
	}
	return all
}

func countTasks(findings []finding) int {
	tasks := map[string]bool{}
	for _, f := range findings {
		tasks[f.Task] = true
	}
	return len(tasks)
}

// typical returns the text that has most in common with the others, for its length.
func typical(findings []finding) (text string) {
	best := -1.0
	for _, f := range findings {
		score := 0.0
		for _, other := range findings {
			shared := common(f.terms, other.terms)
			score += float64(shared*shared) / float64(len(f.terms)*len(other.terms))
		}
		if score > best {
			best, text = score, f.Text
		}
	}
	return text
}
