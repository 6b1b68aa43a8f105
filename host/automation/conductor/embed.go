package conductor

import (
	"context"
	"time"

	"github.com/sluice/sluice/host/knowledge/meaning"
)

const (
	embedNotes = "embed the notes"
	// embedInterval can be long, since a search first embeds the few notes that it lacks.
	embedInterval = 10 * time.Second
)

func (l *leader) embed(ctx context.Context) error {
	return meaning.Index{DB: l.options.DB}.CatchUp(ctx, func(int64) {})
}
