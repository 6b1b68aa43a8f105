package store

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

const (
	embeddedSetting, calibrationSetting, outageSetting Setting = "embedded notes", "embedding calibration", "embedding outage"

	// notesInBlock is how many notes have their signs in one row.
	notesInBlock = 256
	// maxSigns is how many dimensions, the first, pick the candidates of a search.
	maxSigns = 1024
)

// Embedded says which notes have vectors. All of those are of one model.
type Embedded struct {
	// Model is the host's name for the model and its settings. Epoch grows each time that the vectors are dropped.
	Model      string `json:"model"`
	Epoch      int64  `json:"epoch"`
	Dimensions int    `json:"dimensions"`
	// The notes up to UpTo have been seen to. Refused counts those that the model would not take.
	UpTo    int64 `json:"up_to"`
	Refused int   `json:"refused"`
}

// Calibration is what some fixed texts have shown of a model.
type Calibration struct {
	// Notes and Queries are the means of such texts' vectors. Witness is the vector of one.
	Notes   []float32 `json:"notes"`
	Queries []float32 `json:"queries"`
	Witness Vector    `json:"witness"`
	// These are the usual similarities of a query to a note.
	Unrelated float64 `json:"unrelated"`
	Related   float64 `json:"related"`
}

// EmbedFailure is a failure of the embeddings endpoint under one version of the policy. The zero value is none.
type EmbedFailure struct {
	Policy  int64  `json:"policy"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	Since   Time   `json:"since"`
	// No search asks the endpoint before Until.
	Until Time `json:"until"`
}

// Vector has one signed byte for each dimension.
type Vector []byte

// signBytes is the size of a vector's signs, in whole words.
func signBytes(dimensions int) int { return (min(dimensions, maxSigns) + 63) / 64 * 8 }

// appendSigns adds width bytes, with a bit for each dimension that is below zero.
func (v Vector) appendSigns(signs []byte, width int) []byte {
	start := len(signs)
	signs = append(signs, make([]byte, width)...)
	for i, component := range v[:min(len(v), maxSigns)] {
		signs[start+i/8] |= component >> 7 << (i % 8)
	}
	return signs
}

// Embedded returns how far the notes have been embedded.
func (tx *Tx) Embedded() (Embedded, error) { return readSetting[Embedded](tx, embeddedSetting) }

// Calibration returns that of the model of the vectors.
func (tx *Tx) Calibration() (Calibration, error) {
	return readSetting[Calibration](tx, calibrationSetting)
}

// EmbedFailure returns the last, unless it has ended.
func (tx *Tx) EmbedFailure() (EmbedFailure, error) {
	return readSetting[EmbedFailure](tx, outageSetting)
}

// SaveEmbedFailure replaces the last.
func (tx *Tx) SaveEmbedFailure(o EmbedFailure) error { return saveSetting(tx, outageSetting, o) }

// SaveEmbedded records progress, or with no Model that the vectors are of no use.
func (tx *Tx) SaveEmbedded(e Embedded) error { return saveSetting(tx, embeddedSetting, e) }

// ResetVectors drops all vectors, for those of another model.
func (tx *Tx) ResetVectors(e Embedded, c Calibration) error {
	for _, table := range []string{"note_vectors", "note_signs"} {
		if err := tx.exec(`DELETE FROM ` + table); err != nil {
			return err
		}
	}
	if err := tx.resetPoints(); err != nil {
		return err
	}
	if err := saveSetting(tx, calibrationSetting, c); err != nil {
		return err
	}
	return tx.SaveEmbedded(e)
}

// NotesAfter returns the next n after an id, in order.
func (tx *Tx) NotesAfter(id int64, n int) ([]Note, error) {
	return collect(each(tx, noteColumns, selectNotes+`WHERE id > $1 ORDER BY id LIMIT $2`, id, n))
}

// NoteVector is a note's embedding.
type NoteVector struct {
	Note   int64
	Vector Vector
}

// AddVectors stores those of the notes that follow e.UpTo, and moves that on. A nil vector passes a note over.
func (tx *Tx) AddVectors(e Embedded, vectors []Vector) error {
	var rows []NoteVector
	for width := signBytes(e.Dimensions); len(vectors) > 0; {
		block, room := e.UpTo/notesInBlock, notesInBlock-int(e.UpTo%notesInBlock)
		signs, err := orZero(first(each(tx, scalar[[]byte], `SELECT signs FROM note_signs WHERE block = $1`, block)))
		if err != nil {
			return err
		}
		for ; room > 0 && len(vectors) > 0; room, vectors = room-1, vectors[1:] {
			if e.UpTo++; vectors[0] != nil {
				rows = append(rows, NoteVector{e.UpTo, vectors[0]})
			}
			signs = vectors[0].appendSigns(signs, width)
		}
		if err := tx.exec(`INSERT INTO note_signs (block, signs) VALUES ($1, $2) ON CONFLICT (block) DO UPDATE SET signs = $2`, block, signs); err != nil {
			return err
		}
	}
	if err := insertAll(tx, "note_vectors (note_id, vector)", rows, func(v NoteVector) []any { return []any{v.Note, []byte(v.Vector)} }); err != nil {
		return err
	}
	if err := tx.SaveEmbedded(e); err != nil {
		return err
	}
	_, err := tx.IndexVectors()
	return err
}

// Vectors returns those that some notes have.
func (tx *Tx) Vectors(notes []int64) ([]NoteVector, error) {
	into := func(v *NoteVector) []any { return []any{&v.Note, (*[]byte)(&v.Vector)} }
	return collect(each(tx, into, `SELECT note_id, vector FROM note_vectors WHERE note_id `+tx.amongNotes(), joinIDs(notes)))
}

// amongNotes follows a note's id, and takes [joinIDs] as $1.
func (tx *Tx) amongNotes() string { return strings.Replace(tx.db.dialect.inKeys, "?", "$1", 1) }

func joinIDs(ids []int64) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.FormatInt(id, 10)
	}
	return strings.Join(texts, ",")
}

// NearestBySigns returns the n notes whose vectors differ from one in the fewest signs, in no order. With
// pgvector they are approximate, and without it they may include some that have no vector.
func (tx *Tx) NearestBySigns(v Vector, n int) ([]int64, error) {
	signs := v.appendSigns(nil, signBytes(len(v)))
	if p, err := tx.points(); err != nil {
		return nil, err
	} else if p.usable() {
		return tx.nearestPoints(p, signs, n)
	}
	type block struct {
		number int64
		signs  []byte
	}
	best := nearest{most: n, bound: maxSigns}
	for b, err := range stream(tx, func(b *block) []any { return []any{&b.number, &b.signs} }, `SELECT block, signs FROM note_signs`) {
		if err != nil {
			return nil, err
		}
		note := b.number * notesInBlock
		for other := range slices.Chunk(b.signs, len(signs)) {
			note++
			best.offer(note, hamming(signs, other))
		}
	}
	return best.notes(), nil
}

func hamming(a, b []byte) (distance int) {
	for ; len(a) >= 8 && len(b) >= 8; a, b = a[8:], b[8:] {
		distance += bits.OnesCount64(binary.LittleEndian.Uint64(a) ^ binary.LittleEndian.Uint64(b))
	}
	return distance
}

// nearest keeps the closest notes that it is offered, and of equals the newest.
type nearest struct {
	// No note beyond bound can be among the most that it keeps.
	most, bound int
	kept        []neighbour
}

type neighbour struct {
	note     int64
	distance int
}

func (s *nearest) offer(note int64, distance int) {
	if distance <= s.bound {
		if s.kept = append(s.kept, neighbour{note, distance}); len(s.kept) == 2*s.most {
			s.trim()
			s.bound = s.kept[s.most-1].distance
		}
	}
}

func (s *nearest) trim() {
	slices.SortFunc(s.kept, func(a, b neighbour) int { return cmp.Or(a.distance-b.distance, cmp.Compare(b.note, a.note)) })
	s.kept = s.kept[:min(len(s.kept), s.most)]
}

func (s *nearest) notes() (ids []int64) {
	s.trim()
	for _, c := range s.kept {
		ids = append(ids, c.note)
	}
	return ids
}
