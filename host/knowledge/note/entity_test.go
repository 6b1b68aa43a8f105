package note

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/entity"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/store"
)

func TestEntities(t *testing.T) {
	repo := gittest.New(t)
	s := serviceIn(t, repo)
	publish := func(manifest string) {
		repo.Write(entity.Path, manifest)
		repo.Commit("List the entities")
		repo.Write(entity.Path, "{}") // which counts for nothing until it is committed
	}
	apply(t, s, `{"target": "main"}`)
	resolve := func(anchor string) ([]store.Anchor, error) {
		seen, err := s.worktree().ReadAnchors(t.Context(), []string{anchor, anchor})
		require.NoError(t, err)
		return s.resolveEntities(t.Context(), seen.Anchors)
	}
	_, err := resolve("service:billing")
	require.ErrorContains(t, err, "lists no entities")

	publish(`{"services": {"billing": {"aliases": ["payments"], "paths": ["billing"], "runs_in": ["staging"]}}, "environments": {"staging": {}}}`)
	_, err = resolve("service:biling")
	require.ErrorContains(t, err, `did you mean "service:billing"`)
	anchors, err := resolve("service:Payments")
	require.NoError(t, err)
	require.Equal(t, []store.Anchor{{Entity: "service:billing"}}, anchors)

	onService := keep(t, s, store.Note{Text: "It restarts at night", Anchors: anchors})
	onFile := keep(t, s, store.Note{Text: "Rounding restarts here", Anchors: []store.Anchor{{Path: "billing/tax.go"}}})
	onStaging := keep(t, s, store.Note{Text: "The invoices are wiped when it restarts", Anchors: []store.Anchor{{Entity: "environment:staging"}}})
	assert.Equal(t, []int64{onService}, recalled(t, s, work.Spec{ID: "t", Title: "Speed up payments"}))
	assert.ElementsMatch(t, []int64{onService, onStaging}, recalled(t, s, work.Spec{ID: "t", Title: "Number the invoices", Files: []string{"billing/new.go"}}))
	assert.Empty(t, recalled(t, s, work.Spec{ID: "t", Title: "Number the invoices"}))
	assert.Equal(t, []int64{onFile, onService}, paged(t, s, Listing{Entity: "service:billing"}))
	assert.Equal(t, []int64{onFile, onService}, paged(t, s, Listing{Entity: "service:billing", Search: "restart"}))
	found, err := s.Search(t.Context(), Query{Text: "restart", Entity: "environment:staging", Limit: 5})
	require.NoError(t, err)
	require.Len(t, found.Notes, 1)
	assert.Equal(t, onStaging, found.Notes[0].ID)

	isStale := func(id int64) bool {
		n, err := s.Note(t.Context(), id)
		require.NoError(t, err)
		return n.PossiblyStale
	}
	publish(`{"services": {"money": {"aliases": ["billing"]}}}`)
	assert.False(t, isStale(onService), "it has only been renamed")
	assert.True(t, isStale(onStaging))
	assert.Equal(t, []int64{onService}, recalled(t, s, work.Spec{ID: "t", Title: "Count the money"}))

	publish("{\n\"services\": []}")
	_, err = resolve("service:money")
	require.ErrorContains(t, err, entity.Path+":2: services: want an object")
	assert.False(t, isStale(onStaging))
	assert.Len(t, searched(t, s, "restart"), 3)
	assert.Equal(t, []int64{onFile}, recalled(t, s, work.Spec{ID: "t", Files: []string{"billing/tax.go"}}))
}
