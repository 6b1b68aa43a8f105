package api

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/knowledge/entity"
	"github.com/sluice/sluice/host/knowledge/meaning"
)

// Entities lists those of the target's manifest.
var Entities = noRequest(declare("note/entities", anyone, func(ctx context.Context, h *host.Host, _ none) ([]entity.Entity, error) {
	manifest, err := h.Memory.Entities(ctx)
	return manifest.Entities, err
}))

// EmbedNotes embeds those that have no vector yet.
var EmbedNotes = noRequest(declare("note/embed", operators, func(ctx context.Context, h *host.Host, _ none) (*meaning.State, error) {
	told := time.Now()
	return h.Memory.Embed(ctx, func(left int64) {
		if time.Since(told) > 5*time.Second {
			told = time.Now()
			h.Env.Progress(fmt.Sprintf("embedding the notes, of which %d are left", left))
		}
	})
}))

// SearchState returns how search by meaning stands, or nil if the policy does not ask for it.
func (l Local) SearchState(ctx context.Context) (*meaning.State, error) {
	return l.host.Memory.Embeddings().State(ctx)
}
