// Package meaning embeds notes through the policy's endpoint, and finds those that are near a
// query. Whatever the endpoint does, a search by words goes on without it.
//
// It is not a public API; only sdk/... is.
package meaning

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/store"
)

const (
	// With the witness, a batch is 32 texts, which few servers refuse.
	batch = 31
	// After a failure, searches leave the endpoint alone for as long as it has been failing, within these.
	leastRest, mostRest = 30 * time.Second, 5 * time.Minute
)

var errNewModel = fault.Unavailable.New("the embeddings endpoint has changed its model").WithHint("Run `sluice note embed` to embed the notes again.")

// Index is the embeddings of a store's notes. Any number of processes may use and extend it at once.
type Index struct{ DB *store.DB }

// view is the index as one transaction saw it. Its endpoint has no URL if the policy names none.
type view struct {
	policy   int64
	settings policy.Embeddings
	now      store.Time
	// notes is the id of the last.
	notes  int64
	outage store.EmbedFailure
	store.Embedded
	calibration store.Calibration
}

func viewOf(tx *store.Tx, version int64, rules *policy.Policy) (v view, err error) {
	if v = (view{policy: version, settings: rules.Notes.Embeddings, now: tx.Now()}); v.off() {
		return v, nil
	}
	var notesErr, outageErr error
	v.notes, notesErr = tx.LastNoteID()
	if v.outage, outageErr = tx.EmbedFailure(); v.outage.Policy != v.policy { // another version may have mended it
		v.outage = store.EmbedFailure{}
	}
	if v.Embedded, err = tx.Embedded(); v.Model != modelOf(v.settings) {
		v.Embedded = store.Embedded{Epoch: v.Epoch}
	}
	return v, cmp.Or(notesErr, outageErr, err)
}

func (v view) off() bool        { return v.settings.URL == "" }
func (v view) calibrated() bool { return v.Model != "" }
func (v view) missing() int64   { return v.notes - v.UpTo }

func (x Index) look(ctx context.Context) (view, error) {
	return store.Read(ctx, x.DB, func(tx *store.Tx) (view, error) {
		rules, err := policy.Active(tx)
		if errors.Is(err, fault.NotInitialized) {
			return view{}, nil
		} else if err != nil {
			return view{}, err
		}
		v, err := viewOf(tx, rules.Version, rules.Policy)
		if err == nil && v.calibrated() {
			v.calibration, err = tx.Calibration()
		}
		return v, err
	})
}

// CatchUp embeds the notes that have no vector yet, and tries an endpoint that has failed. With
// nothing to do it makes no request and writes nothing. After each batch it tells how many are left.
func (x Index) CatchUp(ctx context.Context, progress func(left int64)) error {
	for restarted := false; ; {
		v, err := x.look(ctx)
		if err != nil || v.off() {
			return err
		}
		if v.calibrated() && v.missing() == 0 && v.outage.Since == 0 {
			return x.indexAll(ctx)
		}
		e, err := openEndpoint(v.settings)
		if err != nil {
			return err
		}
		err = x.advance(ctx, e, &v, batch)
		if x.remember(ctx, v, err); errors.Is(err, errNewModel) && !restarted {
			restarted = true
		} else if err != nil {
			return err
		}
		progress(v.missing())
	}
}

// indexAll fills pgvector's index, after a restore or once the extension has come.
func (x Index) indexAll(ctx context.Context) error {
	due, err := store.Read(ctx, x.DB, func(tx *store.Tx) (bool, error) {
		_, due, err := tx.VectorIndex()
		return due, err
	})
	for due && err == nil {
		due, err = store.Write(ctx, x.DB, (*store.Tx).IndexVectors)
	}
	return err
}

// advance embeds the next notes, after a calibration if the model is new, and updates the view.
func (x Index) advance(ctx context.Context, e endpoint, v *view, most int) error {
	if !v.calibrated() {
		c, err := e.calibrate(ctx)
		if err == nil {
			err = x.change(ctx, v, func(tx *store.Tx) error {
				return tx.ResetVectors(store.Embedded{Model: modelOf(v.settings), Epoch: v.Epoch + 1, Dimensions: len(c.Notes)}, c)
			})
		}
		if err != nil || !v.calibrated() {
			return err
		}
	}
	notes, err := store.Read(ctx, x.DB, func(tx *store.Tx) ([]store.Note, error) { return tx.NotesAfter(v.UpTo, most) })
	if err != nil {
		return err
	}
	texts, sent := []string{e.witness()}, []int{}
	for i, n := range notes {
		if n.Kind != store.Distress {
			texts, sent = append(texts, e.document(n.Text)), append(sent, i)
		}
	}
	vectors, err := x.embed(ctx, e, v, texts)
	if err != nil {
		return err
	}
	directions, next := make([]store.Vector, len(notes)), v.Embedded
	for i, vector := range vectors {
		if len(vector) == v.Dimensions {
			directions[sent[i]] = vector.from(v.calibration.Notes)
		} else {
			next.Refused++
		}
	}
	return x.change(ctx, v, func(tx *store.Tx) error { return tx.AddVectors(next, directions) })
}

// embed returns the vectors of the texts that follow the witness. If the model is no longer that of
// the index, it marks the index to be made again.
func (x Index) embed(ctx context.Context, e endpoint, v *view, texts []string) ([]vector, error) {
	vectors, err := e.embedAll(ctx, texts)
	switch {
	case err != nil:
		return nil, err
	case vectors[0] == nil:
		return nil, fault.Unavailable.New("the embeddings endpoint fails from time to time").WithHint(checkEndpoint)
	case !isWitness(v.calibration, vectors[0]):
		return nil, cmp.Or(x.change(ctx, v, func(tx *store.Tx) error { return tx.SaveEmbedded(store.Embedded{Epoch: v.Epoch + 1}) }), error(errNewModel))
	}
	return vectors[1:], nil
}

// change writes to the index unless another process has done so since the view, which it then updates.
func (x Index) change(ctx context.Context, v *view, write func(*store.Tx) error) error {
	next := *v
	err := x.DB.Update(ctx, func(tx *store.Tx) error {
		now, err := tx.Embedded()
		if err == nil && now.Epoch == v.Epoch && (!v.calibrated() || now.UpTo == v.UpTo) {
			if err = write(tx); err == nil {
				now, err = tx.Embedded()
			}
		}
		if next.Embedded = now; now.Model != modelOf(v.settings) {
			next.Embedded = store.Embedded{Epoch: now.Epoch}
		} else if err == nil && now.Epoch != v.Epoch {
			next.calibration, err = tx.Calibration()
		}
		return err
	})
	if err == nil {
		*v = next
	}
	return err
}

// remember records that the endpoint has failed, or works again. That only saves time, so it waits
// little for the store, and may fail. A key that is refused is this process's own, and holds up no other.
func (x Index) remember(ctx context.Context, v view, failure error) {
	var outage store.EmbedFailure
	switch refused := errors.Is(failure, fault.Unauthenticated); {
	case ctx.Err() != nil, failure == nil && v.outage.Since == 0:
		return
	case refused || errors.Is(failure, fault.Unavailable):
		cause := fault.From(failure)
		outage = store.EmbedFailure{Policy: v.policy, Message: cause.Message, Hint: cause.Hint, Since: cmp.Or(v.outage.Since, v.now)}
	case failure != nil:
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = x.DB.Update(ctx, func(tx *store.Tx) error {
		if errors.Is(failure, fault.Unavailable) {
			answer, _ := errors.AsType[statusError](failure)
			outage.Until = tx.Now().Add(min(max(tx.Now().Std().Sub(outage.Since.Std()), answer.wait, leastRest), mostRest))
		}
		return tx.SaveEmbedFailure(outage)
	})
}
