package sdktest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const contextLines = 3

// edit replaces the lines before[oldStart:oldEnd] with after[newStart:newEnd].
type edit struct{ oldStart, oldEnd, newStart, newEnd int }

// diff returns the hunks of a shortest unified diff. Where there are several,
// git may choose another.
func diff(beforeText, afterText string) (patch string, additions, deletions int) {
	before, after := slices.Collect(strings.Lines(beforeText)), slices.Collect(strings.Lines(afterText))
	var out strings.Builder
	write := func(mark string, lines []string) {
		for _, line := range lines {
			out.WriteString(mark + line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	for edits := editsBetween(before, after); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].oldStart-edits[n-1].oldEnd <= 2*contextLines {
			n++
		}
		first, last := edits[0], edits[n-1]
		lead, trail := min(contextLines, first.oldStart), min(contextLines, len(before)-last.oldEnd)
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", span(first.oldStart-lead, last.oldEnd+trail), span(first.newStart-lead, last.newEnd+trail))
		at := first.oldStart - lead
		for _, e := range edits[:n] {
			write(" ", before[at:e.oldStart])
			write("-", before[e.oldStart:e.oldEnd])
			write("+", after[e.newStart:e.newEnd])
			at = e.oldEnd
			deletions += e.oldEnd - e.oldStart
			additions += e.newEnd - e.newStart
		}
		write(" ", before[at:at+trail])
		edits = edits[n:]
	}
	return out.String(), additions, deletions
}

// span writes a range of indices as a hunk's header does.
func span(start, end int) string {
	switch end - start {
	case 0:
		return strconv.Itoa(start) + ",0"
	case 1:
		return strconv.Itoa(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

// editsBetween returns the gaps in a longest common subsequence.
func editsBetween(before, after []string) []edit {
	head, tail := 0, 0
	shorter := min(len(before), len(after))
	for head < shorter && before[head] == after[head] {
		head++
	}
	for head+tail < shorter && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	before, after = before[head:len(before)-tail], after[head:len(after)-tail]

	var edits []edit
	for m := (&match{len(before), len(after), lastMatch(before, after)}); m != nil; m = m.previous {
		e := edit{head, head + m.before, head, head + m.after}
		if m.previous != nil {
			e.oldStart, e.newStart = head+m.previous.before+1, head+m.previous.after+1
		}
		if e.oldStart < e.oldEnd || e.newStart < e.newEnd {
			edits = append(edits, e)
		}
	}
	slices.Reverse(edits)
	return edits
}

// match is a line that both sides keep, by its index on each.
type match struct {
	before, after int
	previous      *match
}

// lastMatch returns the end of a longest common subsequence, or nil if no line
// is common. The method is Hunt and Szymanski's.
func lastMatch(before, after []string) *match {
	places := map[string][]int{}
	for j, line := range slices.Backward(after) {
		places[line] = append(places[line], j)
	}
	// ends[n] ends the subsequence of n lines that leaves the most of after.
	ends := []*match{nil}
	for i, line := range before {
		for _, j := range places[line] {
			n, found := slices.BinarySearchFunc(ends[1:], j, func(m *match, j int) int { return m.after - j })
			switch {
			case n+1 == len(ends):
				ends = append(ends, &match{i, j, ends[n]})
			case !found:
				ends[n+1] = &match{i, j, ends[n]}
			}
		}
	}
	return ends[len(ends)-1]
}
