package store

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inNewStore(t *testing.T, test func(*Tx)) {
	t.Helper()
	db, err := Create(t.Context(), filepath.Join(t.TempDir(), "sluice.db"))
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.Update(t.Context(), func(tx *Tx) error {
		for _, board := range []string{"x", "y"} {
			_, err := tx.AddBoard(board, board)
			require.NoError(t, err)
		}
		test(tx)
		return nil
	}))
}

func TestTallies_AgreeWithTheTasks(t *testing.T) {
	inNewStore(t, func(tx *Tx) {
		random, statuses := rand.New(rand.NewPCG(1, 0)), []Status{Backlog, Ready, InProgress, InReview, Done}
		for range 200 {
			id := fmt.Sprint(random.IntN(20))
			task, missing := tx.Task(id)
			task.ID, task.Board, task.Status, task.ExpiresAt = id, []string{"x", "y"}[random.IntN(2)], statuses[random.IntN(len(statuses))], 0
			if task.Status == InProgress {
				task.ExpiresAt = tx.Now().Add(time.Duration(random.IntN(2)) * time.Hour)
			}
			require.NoError(t, map[bool]func(*Task) error{true: tx.AddTask, false: tx.SaveTask}[missing != nil](&task))

			want, got := map[Tally]int{}, map[Tally]int{}
			for task, err := range tx.Tasks(Filter{}) {
				require.NoError(t, err)
				want[Tally{Board: task.Board, Status: task.Status}]++
			}
			tallies, err := tx.Tallies()
			require.NoError(t, err)
			for _, tally := range tallies {
				column, err := tx.Foremost(Filter{Board: tally.Board, Status: tally.Status})
				require.NoError(t, err)
				require.Len(t, column, tally.Tasks)
				got[Tally{Board: tally.Board, Status: tally.Status}] = tally.Tasks
			}
			require.Equal(t, want, got)
		}
	})
}

func TestTasks_TakeAFilterAsText(t *testing.T) {
	inNewStore(t, func(tx *Tx) {
		for _, spec := range []Spec{
			{ID: "a", Title: "Été at 100% off", Labels: []string{"R&D"}}, {ID: "b", Title: "snake_case!", Labels: []string{"R&D ops"}}, {ID: "c", Title: "snakeXcase 支払い"},
		} {
			spec.Board = "x"
			require.NoError(t, tx.AddTask(&Task{Spec: spec, Status: Ready}))
		}
		for _, c := range []struct {
			Filter
			want string
		}{
			{Filter{Search: "OFF éTÉ"}, "a"}, {Filter{Search: "%"}, "a"}, {Filter{Search: "e_c"}, "b"}, {Filter{Search: "!"}, "b"},
			{Filter{Search: "支払"}, "c"}, {Filter{Search: "' OR 1 --"}, ""}, {Filter{Label: "r&d"}, "a"}, {Filter{After: "a", Limit: 1}, "b"},
		} {
			var got []string
			for task, err := range tx.Tasks(c.Filter) {
				require.NoError(t, err)
				got = append(got, task.ID)
			}
			assert.Equal(t, c.want, strings.Join(got, ""), "%+v", c.Filter)
		}
	})
}
