package openspec

// HasSections reports whether a spec has a Purpose and a Requirements section.
// Without them, nothing else in it is checked.
func (s *Spec) HasSections() bool {
	_, _, problem := s.mainSections()
	return problem == nil
}
