package review

import "github.com/sluice/sluice/host/gate"

// Present returns a subject with no change, whose tasks, state and evidence are the store's.
func (s *Service) Present() gate.Subject {
	return gate.Subject{Tasks: s.readTasks, State: s.readState, Evidence: s.Memory.ForGates()}
}
