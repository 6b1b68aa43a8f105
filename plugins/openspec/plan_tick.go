package openspec

import (
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/sdk/abi"
)

// TickTasks marks tasks as done, by the ids that [PlanTasks] gives them. It changes only the
// one character in each box.
func TickTasks(t Tree, in abi.TickInput) (result abi.TickResult) {
	p, refusal := readTaskPlan(t, in.Change)
	if refusal != nil {
		return abi.TickResult{Outcome: abi.Outcome{Refusal: refusal}}
	}
	done := make(map[string]bool, len(in.Done))
	for _, id := range in.Done {
		done[id] = true
	}
	for i := range p.files {
		file := &p.files[i]
		var ticked []byte
		from := 0
		for _, s := range p.steps {
			if s.file != file || s.Done || !done[s.id] {
				continue
			}
			if after := file.Text[s.BoxEnd+1:]; !isCheckbox("x", after) {
				refusal := s.refuse("Put a space after the box.", "with a tick, the box and the %c after it would be a link", after[0])
				return abi.TickResult{Outcome: abi.Outcome{Refusal: refusal}}
			}
			start, end := boxSign(file.Text[s.BoxStart:s.BoxEnd])
			ticked = append(append(ticked, file.Text[from:s.BoxStart+start]...), 'x')
			from = s.BoxStart + end
			result.Ticked = append(result.Ticked, s.id)
		}
		if ticked != nil {
			result.Writes = append(result.Writes, abi.FileWrite{Path: Root + file.Name, Content: append(ticked, file.Text[from:]...)})
		}
	}
	return result
}

// boxSign returns the part of a box that a tick replaces: its sign, or else its first
// space, if it has one.
func boxSign(box string) (start, end int) {
	start = max(0, strings.IndexFunc(box, func(r rune) bool { return !isSpace(r) }))
	_, size := utf8.DecodeRuneInString(box[start:])
	return start, start + size
}
