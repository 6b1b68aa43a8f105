package note

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/knowledge/entity"
	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// What a claim brings is bounded, since it takes room from the work.
const (
	maxRecalled, maxRecalledBytes = 5, 4 << 10
	maxExcerptBytes               = 1000
	// So many places, and notes at each, are looked at.
	maxPlaces, notesAtPlace = 300, 20
)

// What nearness adds to a note's share of the task's text. From leastRecalled up, it is
// enough by itself.
const (
	onTask, onFile, onNeighbour = 1.0, 0.6, 0.4
	onEntity                    = 0.4
	leastRecalled               = 0.35
	inVicinity                  = 0.2
)

// Briefing is what the next agent on a task should know. All of it is others' words.
type Briefing struct {
	HandOvers []HandOver `json:"handovers,omitempty"`
	Notes     []abi.Note `json:"notes,omitempty"`
	// SearchedBy says how the notes were found, if the policy has an embeddings endpoint.
	SearchedBy string `json:"searched_by,omitempty"`
}

// Brief returns the hand-over of a task, and the few notes that bear on it, by its text
// and by the nearness of their anchors to its files and to paths.
func (s *Service) Brief(ctx context.Context, task work.Task, paths []string) (b Briefing, _ error) {
	text, patterns := strings.Join([]string{task.Title, task.Objective, task.Acceptance}, "\n"), slices.Concat(task.Files, paths)
	entities, err := s.entitiesNear(ctx, text, patterns)
	wanted, searchErr := s.prepare(ctx, text, "", 0)
	if err := cmp.Or(err, searchErr); err != nil {
		return b, err
	}
	b.SearchedBy = wanted.meaning.By
	notes, err := store.Read(ctx, s.DB, func(tx *store.Tx) (_ []Note, err error) {
		if b.HandOvers, err = handOvers(tx, task.ID); err != nil {
			return nil, err
		}
		if total, err := tx.LastNoteID(); err != nil || total == 0 {
			return nil, err
		}
		near, err := s.nearness(tx, task, patterns, entities)
		if err != nil {
			return nil, err
		}
		return wanted.recall(tx, task, near)
	})
	room := maxRecalledBytes
	for _, n := range s.hold(ctx, notes) {
		o := n.Observation()
		o.Text, o.Anchors = safetext.Excerpt(o.Text, maxExcerptBytes), o.Anchors[:min(len(o.Anchors), 4)]
		if encoded, _ := json.Marshal(o); len(encoded) < room { // it has only text and numbers
			b.Notes, room = append(b.Notes, o), room-len(encoded)-1
		}
	}
	return b, err
}

func (q search) recall(tx *store.Tx, task work.Task, near map[int64]float64) ([]Note, error) {
	hits, err := q.match(tx, 100)
	for i, h := range hits {
		if h.terms == 1 { // one word in common is as often chance
			hits[i].score = min(h.score, inVicinity)
		}
	}
	if err == nil {
		hits, err = q.fuse(tx, hits, leastRecalled)
	}
	if err != nil {
		return nil, err
	}
	for i, h := range hits {
		hits[i].score += near[h.note]
		delete(near, h.note)
	}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(near))) {
		hits = append(hits, hit{note: id, score: near[id]})
	}
	return best(tx, hits, leastRecalled, maxRecalled, func(n Note) bool { return n.Current && inScope(n, task.ID, task.Board) })
}

func inScope(n Note, task, board string) bool {
	return slices.Contains([]string{everywhere, "task:" + task, "board:" + board}, n.Scope)
}

// nearness scores the notes that are anchored at or about a task's work.
func (s *Service) nearness(tx *store.Tx, task work.Task, patterns []string, entities map[string]float64) (map[int64]float64, error) {
	places, err := placesIn(tx, patterns)
	maps.Copy(places, entities)
	places["task:"+task.ID] = onTask
	for _, id := range task.Dependencies[:min(len(task.Dependencies), maxPlaces)] {
		places["task:"+id] = inVicinity
	}
	neighbours, graphErr := s.Evidence.Neighbours(tx, patterns, maxPlaces)
	for neighbour := range neighbours {
		places[neighbour.Path] = max(places[neighbour.Path], inVicinity)
	}
	err = cmp.Or(err, graphErr)
	near := map[int64]float64{}
	for place, score := range places {
		ids, placeErr := tx.NotesAt(place, notesAtPlace)
		for _, id := range ids {
			near[id] = max(near[id], score)
			if near[id] < onNeighbour && len(neighbours) > 0 {
				n, noteErr := tx.Note(id)
				if slices.ContainsFunc(n.Anchors, func(a store.Anchor) bool { return neighbours[impact.Target{Path: a.Path, Symbol: a.Symbol}] }) {
					near[id] = onNeighbour
				}
				err = cmp.Or(err, noteErr)
			}
		}
		err = cmp.Or(err, placeErr)
	}
	return near, err
}

// placesIn scores the noted paths that patterns select, and the folders above them. To be
// allowed a whole folder says less of a task than to name a file.
func placesIn(tx *store.Tx, patterns []string) (map[string]float64, error) {
	places := map[string]float64{}
	for _, pattern := range patterns[:min(len(patterns), maxPlaces)] {
		literal := entity.Stem(pattern)
		for folder := path.Dir(literal); folder != "." && folder != "/"; folder = path.Dir(folder) {
			places[folder] = max(places[folder], inVicinity)
		}
		seen := 0
		for place, err := range tx.NotedPlaces(literal) {
			if err != nil {
				return places, err
			}
			if seen++; seen > maxPlaces {
				break
			}
			if place == pattern {
				places[place] = onFile
			} else if abi.MatchAny([]string{pattern}, place) && isFile(place) {
				places[place] = max(places[place], inVicinity)
			}
		}
	}
	return places, nil
}
