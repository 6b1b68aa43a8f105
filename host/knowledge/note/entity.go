package note

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sluice/sluice/host/knowledge/entity"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

// maxOfEntity is how many of an entity's notes, the newest, a search goes through.
const maxOfEntity = 2000

// Entities returns the manifest of the target branch, which no change can alter before it lands.
func (s *Service) Entities(ctx context.Context) (entity.Manifest, error) {
	rules, err := store.Read(ctx, s.DB, policy.Active)
	if errors.Is(err, fault.NotInitialized) {
		return entity.Manifest{}, nil
	} else if err != nil {
		return entity.Manifest{}, err
	}
	var tip string
	if remote := rules.Policy.Remote; remote != "" { // as it was last fetched, since a search must not wait for the network
		if tip, err = s.Repo.Resolve(ctx, "refs/remotes/"+remote+"/"+rules.Target); err != nil {
			return entity.Manifest{}, err
		}
	}
	return entity.Read(ctx, s.Repo, cmp.Or(tip, "refs/heads/"+rules.Target))
}

func isEntity(a store.Anchor) bool { return a.Entity != "" }

// resolveEntities checks the anchors to entities, and spells them as the manifest does.
func (s *Service) resolveEntities(ctx context.Context, given []store.Anchor) ([]store.Anchor, error) {
	anchors := []store.Anchor{}
	if !slices.ContainsFunc(given, isEntity) {
		return append(anchors, given...), nil
	}
	manifest, err := s.Entities(ctx)
	if err != nil {
		return nil, err
	}
	for _, anchor := range given {
		if isEntity(anchor) {
			e, err := manifest.Find(anchor.Entity)
			if err != nil {
				return nil, err
			}
			anchor = store.Anchor{Entity: e.Anchor}
		}
		if !slices.Contains(anchors, anchor) {
			anchors = append(anchors, anchor)
		}
	}
	return anchors, nil
}

// hold compares notes with the manifest and the worktree. A manifest that cannot be read makes none stale.
func (s *Service) hold(ctx context.Context, notes []Note) []Note {
	if slices.ContainsFunc(notes, func(n Note) bool { return slices.ContainsFunc(n.Anchors, isEntity) }) {
		manifest, err := s.Entities(ctx)
		for i := 0; err == nil && i < len(notes); i++ {
			for _, anchor := range notes[i].Anchors {
				if _, known := manifest.Lookup(anchor.Entity); isEntity(anchor) && !known {
					notes[i].Gone = append(notes[i].Gone, anchor.Entity)
				}
			}
		}
	}
	return s.worktree().Hold(notes)
}

// notedEntities lists the anchors to entities that notes have.
func notedEntities(tx *store.Tx) (anchors []string, _ error) {
	for _, kind := range entity.Kinds {
		for place, err := range tx.NotedPlaces(kind + ":") {
			if err != nil {
				return nil, err
			}
			anchors = append(anchors, place)
		}
	}
	return anchors, nil
}

// entitiesNear scores the noted entities that a task touches, and those that they are related to.
// Work goes on without them if the manifest is bad.
func (s *Service) entitiesNear(ctx context.Context, text string, patterns []string) (map[string]float64, error) {
	noted, err := store.Read(ctx, s.DB, notedEntities)
	if len(noted) == 0 {
		return nil, err
	}
	manifest, _ := s.Entities(ctx)
	scores, places := map[string]float64{}, map[string]float64{}
	for _, e := range manifest.Touched(text[:min(len(text), maxQueryBytes)], patterns[:min(len(patterns), maxPlaces)]) {
		scores[e.Anchor] = onEntity
		for _, r := range e.Relations {
			scores[r.To] = max(scores[r.To], inVicinity)
		}
	}
	for _, place := range noted { // which may be under a name that is now an alias
		if e, _ := manifest.Lookup(place); scores[e.Anchor] > 0 && len(places) < maxPlaces {
			places[place] = scores[e.Anchor]
		}
	}
	return places, nil
}

// notesOf returns the last notes, up to an id, that are anchored to an entity or to its files,
// newest first. They are nil only if no entity is named.
func (s *Service) notesOf(ctx context.Context, anchor string, upTo int64) ([]int64, error) {
	if anchor == "" {
		return nil, nil
	}
	manifest, err := s.Entities(ctx)
	wanted, findErr := manifest.Find(anchor)
	if err := cmp.Or(err, findErr); err != nil {
		return nil, err
	}
	return store.Read(ctx, s.DB, func(tx *store.Tx) ([]int64, error) {
		places, err := placesOf(tx, manifest, wanted)
		ids := []int64{}
		for i := 0; err == nil && i < len(places); i++ {
			var more []int64
			more, err = tx.NotesAtUpTo(places[i], upTo, maxOfEntity)
			ids = append(ids, more...)
		}
		slices.SortFunc(ids, func(a, b int64) int { return cmp.Compare(b, a) })
		ids = slices.Compact(ids)
		return ids[:min(len(ids), maxOfEntity)], err
	})
}

// placesOf returns the noted places that stand for an entity.
func placesOf(tx *store.Tx, manifest entity.Manifest, wanted entity.Entity) ([]string, error) {
	noted, err := notedEntities(tx)
	places := map[string]bool{}
	for _, place := range noted {
		if e, _ := manifest.Lookup(place); e.Anchor == wanted.Anchor {
			places[place] = true
		}
	}
	for _, pattern := range wanted.Paths {
		for place, err := range tx.NotedPlaces(entity.Stem(pattern)) {
			if err != nil {
				return nil, err
			}
			if isFile(place) && wanted.Owns(place) {
				places[place] = true
			}
		}
	}
	return slices.Collect(maps.Keys(places)), err
}
