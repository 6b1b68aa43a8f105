package openspec

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// order gives each step its dependencies: those that its note names, or else the
// step before it, or for the first of a group, the whole group before.
func (p *taskPlan) order() *abi.Refusal {
	var groups [][]*planStep
	byNumber := map[string][]*planStep{}
	for i, s := range p.steps {
		if i == 0 || s.file != p.steps[i-1].file || s.Group != p.steps[i-1].Group {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], s)
		if s.ID != "" {
			byNumber[strings.ToLower(s.ID)] = append(byNumber[strings.ToLower(s.ID)], s)
		}
	}
	var previous []*planStep
	for _, group := range groups {
		for _, s := range group {
			if !s.ordered {
				s.waitsFor = previous
			} else if refusal := p.resolve(s, byNumber); refusal != nil {
				return refusal
			}
			previous = []*planStep{s}
		}
		previous = groupEnds(group)
	}
	return nil
}

// groupEnds returns the steps of a group that no other in it waits for.
func groupEnds(group []*planStep) []*planStep {
	awaited := map[*planStep]bool{}
	for _, s := range group {
		for _, other := range s.waitsFor {
			awaited[other] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(group), func(s *planStep) bool { return awaited[s] })
}

// resolve makes a step wait for the tasks and groups that its note names.
func (p *taskPlan) resolve(s *planStep, byNumber map[string][]*planStep) *abi.Refusal {
	for word := range strings.FieldsSeq(strings.ToLower(strings.Join(s.depends, " "))) {
		word = strings.Trim(word, ".`")
		if word == "none" || word == "and" {
			continue
		}
		if named := byNumber[word]; len(named) > 0 {
			s.waitsFor = append(s.waitsFor, p.nearest(s, named))
			continue
		}
		known := len(s.waitsFor)
		for _, other := range p.steps {
			if other != s && word != "" && other.Group.Number == word {
				s.waitsFor = append(s.waitsFor, other)
			}
		}
		if len(s.waitsFor) == known {
			return s.refuse("Name tasks such as 1.2 or groups such as 1, or write (depends: none).",
				"the task depends on %q, and no task or group has that number", word)
		}
	}
	return nil
}

// nearest chooses among tasks of one number the last before s, or else the first
// after it.
func (p *taskPlan) nearest(s *planStep, named []*planStep) *planStep {
	if len(named) == 1 {
		return named[0]
	}
	chosen := s
	for _, other := range named {
		if other.position < s.position || chosen == s {
			chosen = other
		}
	}
	p.warn(s, "several tasks are numbered %s, and this one waits for the one on line %d; renumber them to choose another", chosen.ID, chosen.Line)
	return chosen
}
