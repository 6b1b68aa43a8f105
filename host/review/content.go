package review

import (
	"context"

	"github.com/sluice/sluice/host/change"
)

// open returns a hearing's change as its gates read it.
func (s *Service) open(ctx context.Context, h *hearing) (*change.Reader, error) {
	return h.rules.Depot(s.Repo).Open(ctx, h.submission.Base, h.submission.Head)
}
