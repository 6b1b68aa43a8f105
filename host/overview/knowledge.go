package overview

import (
	"context"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/store"
)

const resultsShown = 5

// Knowledge returns how far its drawing has come, or nil if no job does that.
func (s *Service) Knowledge(ctx context.Context) (*extract.Progress, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (*extract.Progress, error) { return extract.ReadProgress(tx, 0, resultsShown) })
}

func (v *survey) readKnowledge() (err error) {
	v.Knowledge, err = extract.ReadProgress(v.tx, 0, resultsShown)
	return err
}
