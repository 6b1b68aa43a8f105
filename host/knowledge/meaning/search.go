package meaning

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/store"
)

const (
	// A search first embeds up to fewNotes that are missing, unless more than manyNotes are.
	fewNotes, manyNotes = 16, 256
	// So many notes are picked by their signs, and then compared in full.
	shortlisted = 400
	// So many notes show how near an unrelated one is to a query. Fewer than leastSampled show nothing.
	sampled, leastSampled = 64, 20
)

// These were chosen on the tuning half of the labelled queries. The first two are shares of the way from
// a model's similarity of unrelated texts to that of related ones. A note counts in full from leastRelated
// up, and in part within ramp below that.
const (
	leastRelated, ramp = 0.75, 0.25
	// It must also be so many deviations nearer than chance would bring the nearest of all the notes.
	margin = 0.5
)

// Method says how a search was made. It is zero if the policy names no endpoint.
type Method struct {
	// By is [Words] or [Hybrid].
	By string `json:"by,omitempty"`
	// Remark says, for a person, what was lacking and what to do about it.
	Remark string `json:"remark,omitempty"`
}

// The values of [Method.By].
const (
	Words  = "words alone"
	Hybrid = "words and meaning"
)

func (m Method) String() string {
	if m.By == "" {
		return ""
	}
	return strings.TrimSpace("Searched by " + m.By + ". " + m.Remark)
}

func byWords(message, hint string) Method {
	return Method{Words, safetext.Sentence(message) + " " + hint}
}

// Query is a text that is ready to be compared with the notes. One that could not be embedded is near none.
type Query struct {
	Method
	direction store.Vector
	view      view
}

// Ask embeds a text, within the policy's timeout. It fails only if the store does.
func (x Index) Ask(ctx context.Context, text string) (Query, error) {
	v, err := x.look(ctx)
	switch {
	case err != nil || v.off() || v.notes == 0 || strings.TrimSpace(text) == "":
		return Query{}, err
	case v.now < v.outage.Until:
		return Query{Method: byWords(v.outage.Message, v.outage.Hint)}, nil
	}
	var direction store.Vector
	e, err := openEndpoint(v.settings)
	if err == nil {
		direction, err = x.ask(ctx, e, &v, text)
		x.remember(ctx, v, err)
	}
	switch {
	case err != nil:
		cause := fault.From(err)
		return Query{Method: byWords(cause.Message, cause.Hint)}, ctx.Err()
	case direction == nil:
		return Query{Method: byWords("the embeddings endpoint refuses this text", "Reword it.")}, nil
	case v.missing() > 0:
		return Query{Method{Hybrid, describeMissing(v.missing())}, direction, v}, nil
	}
	return Query{Method{By: Hybrid}, direction, v}, nil
}

func describeMissing(count int64) string {
	return fmt.Sprintf("Only words can find %s until a conductor or `sluice note embed` has run.", english.Plural(int(count), "note", ""))
}

func (x Index) ask(ctx context.Context, e endpoint, v *view, text string) (store.Vector, error) {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout.Duration)
	defer cancel()
	if !v.calibrated() || v.missing() > 0 && v.missing() <= manyNotes {
		if err := x.advance(ctx, e, v, fewNotes); err != nil {
			return nil, err
		} else if !v.calibrated() { // another process has found it so
			return nil, errNewModel
		}
	}
	vectors, err := x.embed(ctx, e, v, []string{e.witness(), e.query(text)})
	if err != nil || len(vectors[0]) != v.Dimensions {
		return nil, err
	}
	return vectors[0].from(v.calibration.Queries), nil
}

// Knows reports whether a note was compared with the query, so that it says something if it is not near.
func (q Query) Knows(note int64) bool { return q.direction != nil && note <= q.view.UpTo }

// Match is a note that is near a query.
type Match struct {
	Note int64
	// Weight is between 0 and 3, and from 1 up if the note is relevant by its meaning alone.
	Weight float64
}

// Nearest returns the notes that are near enough to count, the nearest first. Unless among is nil, it looks only at those.
func (q Query) Nearest(tx *store.Tx, among []int64) (matches []Match, err error) {
	if q.direction == nil {
		return nil, nil
	}
	if now, err := tx.Embedded(); err != nil || now.Epoch != q.view.Epoch {
		return nil, err
	}
	if among == nil {
		among, err = tx.NearestBySigns(q.direction, shortlisted)
	}
	if err != nil {
		return nil, err
	}
	floor, floorErr := q.floor(tx)
	vectors, err := tx.Vectors(among)
	span := q.view.calibration.Related - q.view.calibration.Unrelated
	for _, v := range vectors {
		if weight := 1 + (cosine(q.direction, v.Vector)-floor)/span/ramp; weight > 0 {
			matches = append(matches, Match{v.Note, min(weight, max(3-2/weight, 1))})
		}
	}
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(b.Note, a.Note)) })
	return matches, cmp.Or(floorErr, err)
}

// floor is the similarity from which a note is relevant. The more notes there are, and the more alike,
// the nearer one comes by chance: the largest of n normal values is about √(2 ln n) deviations out.
func (q Query) floor(tx *store.Tx) (float64, error) {
	c, notes := q.view.calibration, q.view.UpTo
	floor := c.Unrelated + leastRelated*(c.Related-c.Unrelated)
	ids := make([]int64, min(notes, sampled))
	for i := range ids {
		ids[i] = 1 + int64(i)*notes/int64(len(ids))
	}
	sample, err := tx.Vectors(ids)
	if len(sample) < leastSampled {
		return floor, err
	}
	similarities := make([]float64, len(sample))
	for i, v := range sample {
		similarities[i] = cosine(q.direction, v.Vector)
	}
	// Quartiles, unlike a mean, are not moved by the few that are relevant.
	slices.Sort(similarities)
	quartile := func(n int) float64 { return similarities[n*len(similarities)/4] }
	const deviationsBetweenQuartiles = 1.349
	deviation := (quartile(3) - quartile(1)) / deviationsBetweenQuartiles
	return max(floor, quartile(2)+deviation*(math.Sqrt(2*math.Log(float64(notes)))+margin)), nil
}
