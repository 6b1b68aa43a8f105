package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

func TestSettle_DropsOnlyAJobsNeedlessTask(t *testing.T) {
	for _, c := range []struct {
		topic, note, told string
		dropped           bool
	}{
		{store.JobTopic("docs"), Unchanged, "", true},
		{store.JobTopic("docs"), "a gate has refused it", "", false},
		{store.JobTopic("docs"), Unchanged, "Change it", false},
		{"", Unchanged, "", false},
	} {
		r := Run{Budget: usd(20)}
		r.Topic = c.topic
		l := newLedger(t, "", r)
		a := l.reserve("best")
		if c.told != "" {
			l.update(func(tx *store.Tx) error { return Tell(tx, &Message{Run: "r", Author: "olga", Text: c.told}) })
		}
		l.settle(a, 0, Ending{Outcome: store.Fruitless, Note: c.note})
		task, err := store.Read(t.Context(), l.DB, func(tx *store.Tx) (work.Task, error) { return tx.Task(a.Task) })
		require.NoError(t, err)
		assert.Equal(t, c.dropped, task.Status == work.Cancelled, c)
	}
}
