package conductor

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/forgetest"
	"github.com/sluice/sluice/internal/pulltest"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func TestReceive_StoresEachSignedHintOnce(t *testing.T) {
	t.Parallel()
	s := newStage(t, forgetest.GitHub(t))
	c := s.conductor(0)
	send := func(key, id, event, body string) error {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(body))
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/webhook", strings.NewReader(body))
		r.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
		r.Header.Set("X-GitHub-Delivery", id)
		r.Header.Set("X-GitHub-Event", event)
		return c.Receive(r)
	}
	unread := func() []store.Webhook {
		hooks, err := store.Read(t.Context(), c.options.DB, func(tx *store.Tx) ([]store.Webhook, error) { return tx.UnreadWebhooks(10) })
		require.NoError(t, err)
		return hooks
	}
	const opened = `{"action": "opened", "number": 99, "pull_request": {"number": 99}, "repository": {"full_name": "acme/app"}}`
	assert.ErrorIs(t, send("another secret", "a", "pull_request", opened), fault.Unauthenticated)
	assert.ErrorIs(t, send(pulltest.Secret, "b", "pull_request", opened+strings.Repeat(" ", 6<<20)), fault.TooLarge)
	assert.NoError(t, send(pulltest.Secret, "c", "star", `{}`))
	assert.NoError(t, send(pulltest.Secret, "d", "pull_request", `payload=%7B`))
	assert.Empty(t, unread())

	require.NoError(t, send(pulltest.Secret, "e", "pull_request", opened))
	require.NoError(t, send(pulltest.Secret, "e", "pull_request", opened))
	assert.Len(t, unread(), 1)
	assert.Empty(t, s.Tap().Take(), "the answer waits for no request")

	report, err := s.conductor(0).Once(t.Context())
	require.NoError(t, err, "a hint is not believed")
	assert.Zero(t, report.Open)
	require.NoError(t, send(pulltest.Secret, "e", "pull_request", opened))
	assert.Empty(t, unread())

	l, err := c.newLeader(t.Context(), true)
	require.NoError(t, err)
	woken := func() bool {
		changed, err := l.feel(t.Context())
		require.NoError(t, err)
		return changed
	}
	assert.False(t, woken())
	require.NoError(t, send(pulltest.Secret, "f", "issues", `{"action": "labeled", "issue": {"number": 7}, "repository": {"full_name": "acme/app"}}`))
	assert.True(t, woken(), "news of an issue calls for a pass")
}

func TestRun_FollowsHintsThatAnotherHostReceives(t *testing.T) {
	t.Parallel()
	s := newStage(t, forgetest.GitHub(t))
	follower := s.conductor(0)
	door := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_ = follower.Receive(r) // the last may come as the test ends
	}))
	defer door.Close()
	s.Hook(door.URL, pulltest.Secret)
	stop := s.run(s.conductor(time.Hour))
	s.Until("it has polled", func() bool { return len(s.Tap().Take()) > 0 })

	number, head := s.Propose("login")
	s.Review(number, forgetest.Bob, abi.Approved, "")
	s.Until("it is judged", func() bool { return s.Shows(head) == abi.CheckPending })
	s.Report(head, "test", abi.CheckPassed, "")
	s.Until("it passes", func() bool { return s.Shows(head) == abi.CheckPassed })

	// Another bot never reported on the queue's commits, and then passed them unchecked.
	group := s.Enqueue(number)
	s.Until("the queue's commit waits for its own CI", func() bool { return s.Shows(group.Head) == abi.CheckPending })
	s.Report(group.Head, "test", abi.CheckPassed, "")
	s.Until("that passes", func() bool { return strings.Contains(s.Log.String(), "head="+group.Head+" verdict=pass") })

	stop()
	assert.Empty(t, s.once(), "the webhooks of our own writes lead to nothing")
}
