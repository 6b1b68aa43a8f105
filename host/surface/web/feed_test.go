package web

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
)

// stream returns a function that waits for the next event's lines.
func (s *site) stream(ctx context.Context, headers ...string) (next func() string) {
	response := s.open(ctx, "GET /api/events", headers...) //nolint:bodyclose // It ends with ctx.
	require.Equal(s.t, http.StatusOK, response.StatusCode)
	lines := bufio.NewScanner(response.Body)
	return func() string {
		var frame []string
		for lines.Scan() && (lines.Text() != "" || frame == nil) {
			if text := lines.Text(); text != "" && text[0] != ':' {
				frame = append(frame, text)
			}
		}
		return strings.Join(frame, "\n")
	}
}

func (s *site) addEvents(prefix string, n int) (last int64) {
	drafts := make([]work.Draft, n)
	for i := range drafts {
		drafts[i].Spec = work.Spec{ID: fmt.Sprint(prefix, i), Title: "Task"}
	}
	_, err := s.Work.Import(s.t.Context(), drafts, "")
	require.NoError(s.t, err)
	last, err = s.Overview.LastEventID(s.t.Context())
	require.NoError(s.t, err)
	return last
}

func TestEvents_HaveNoGap(t *testing.T) {
	s := newSite(t, needsReview)
	before := s.addEvents("a", 3)
	streams := map[int64]func() string{
		0: s.stream(t.Context(), "Last-Event-ID", "0"), 2: s.stream(t.Context(), "Last-Event-ID", "2"), before: s.stream(t.Context()),
	}
	s.addEvents("b", batchEvents*keptBatches+1) // more than the feed keeps
	last := s.addEvents("c", 1)
	streams[1] = s.stream(t.Context(), "Last-Event-ID", "1")

	for after, next := range streams {
		for id := after + 1; id <= last; id++ {
			require.Contains(t, next(), fmt.Sprintf("id: %d\ndata: {\"event_id\":%[1]d,", id))
		}
	}
}

func TestEvents_ResetAStreamThatIsBeyondTheLog(t *testing.T) {
	s := newSite(t, needsReview)
	last := s.addEvents("a", 1)
	next := s.stream(t.Context(), "Last-Event-ID", "1000")
	assert.Equal(t, fmt.Sprintf("event: reset\nid: %d\ndata: {}", last), next())
	s.addEvents("b", 1)
	assert.Contains(t, next(), `"task_id":"b0"`)
	s.ask(400, "GET /api/events", "Last-Event-ID", "-1")
}

func TestEvents_AreBoundedAndHoldNoPageUp(t *testing.T) {
	s := newSite(t, needsReview)
	for range maxStreams {
		s.stream(t.Context())
	}
	s.ask(503, "GET /api/events")
	s.ask(200, "GET /")
}

func TestEvents_TellOfARestore(t *testing.T) {
	s := newSite(t, needsReview)
	file := filepath.Join(t.TempDir(), "backup")
	_, err := s.local.Backup(t.Context(), file, nil)
	require.NoError(t, err)
	last := s.addEvents("undone", 5)
	next := s.stream(t.Context())

	_, err = s.env.Restore(t.Context(), file, func(string) error { return nil })
	require.NoError(t, err)
	s.addEvents("later", 9)

	assert.Regexp(t, fmt.Sprintf(`^id: %d\n.*"store.restored"`, last+1), next())
	assert.Contains(t, next(), `"task_id":"later0"`)
}

// impatient records its deadline for writing.
type impatient struct {
	*httptest.ResponseRecorder
	whileWriting, deadline time.Time
}

func (w *impatient) SetWriteDeadline(deadline time.Time) error {
	w.deadline = deadline
	return nil
}

func (w *impatient) Flush() { w.whileWriting = w.deadline }

func TestSend_BoundsASlowReaderButNotAnIdleStream(t *testing.T) {
	w := &impatient{ResponseRecorder: httptest.NewRecorder()}
	require.NoError(t, send(w, []byte(":\n\n")))
	assert.WithinDuration(t, time.Now().Add(clientTime), w.whileWriting, clientTime/2)
	assert.Zero(t, w.deadline)
}
