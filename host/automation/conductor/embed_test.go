package conductor

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/embedtest"
	"github.com/sluice/sluice/internal/forgetest"
	"github.com/sluice/sluice/store"
)

func TestOnce_EmbedsTheNotesAfterAnOutage(t *testing.T) {
	t.Parallel()
	s := newStage(t, forgetest.GitHub(t))
	endpoint := embedtest.Start(embedtest.Options{Handler: http.NotFound})
	defer endpoint.Close()
	db := s.Clone.Review.DB
	require.NoError(t, db.Update(t.Context(), func(tx *store.Tx) error {
		require.NoError(t, tx.AddNote(&store.Note{Kind: "bug", Text: "Uploads hang"}, nil))
		return tx.AddPolicy(&store.Policy{Source: fmt.Appendf(nil, `{"notes": {"embeddings": {"url": "%s/v1", "model": "m"}}}`, endpoint.URL)})
	}))
	_, err := s.conductor(0).Once(t.Context())
	require.ErrorIs(t, err, fault.Unavailable)

	endpoint.Set(embedtest.Options{})
	s.once()
	embedded, err := store.Read(t.Context(), db, (*store.Tx).Embedded)
	require.NoError(t, err)
	assert.EqualValues(t, 1, embedded.UpTo)
}
