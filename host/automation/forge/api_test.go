package forge

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/sys/fault"
)

// script answers with each line in turn, and then with 200. A line is a status, with headers and
// a body after semicolons. Status 0 is an answer that breaks off.
func script(lines ...string) http.HandlerFunc {
	var count atomic.Int64
	return func(w http.ResponseWriter, _ *http.Request) {
		i := int(count.Add(1)) - 1
		if i >= len(lines) {
			return
		}
		parts, body := strings.Split(lines[i], "; "), ""
		for _, part := range parts[1:] {
			if name, value, isHeader := strings.Cut(part, ": "); isHeader {
				w.Header().Set(name, value)
			} else {
				body = part
			}
		}
		if status, _ := strconv.Atoi(parts[0]); status == 0 {
			w.Header().Set("Content-Length", "9")
		} else {
			w.WriteHeader(status)
		}
		_, _ = io.WriteString(w, body)
	}
}

func TestSend(t *testing.T) {
	t.Parallel()
	const date, s, ms = "Date: Thu, 01 Jan 1970 00:16:40 GMT", time.Second, time.Millisecond // second 1000
	for name, c := range map[string]struct {
		write  bool
		script []string
		sent   int
		slept  []time.Duration
		want   error
	}{
		"a read is repeated":         {script: []string{"502", "0"}, sent: 3, slept: []time.Duration{200 * ms, 800 * ms}},
		"but not for ever":           {script: []string{"500", "503", "504"}, sent: 3, slept: []time.Duration{200 * ms, 800 * ms}, want: fault.Unavailable},
		"a write is not":             {write: true, script: []string{"502"}, sent: 1, want: rest.ErrUnanswered},
		"nor if its answer is cut":   {write: true, script: []string{"0"}, sent: 1, want: rest.ErrUnanswered},
		"unless it was turned away":  {write: true, script: []string{"429; Retry-After: 7"}, sent: 2, slept: []time.Duration{7 * s}},
		"maintenance":                {script: []string{"503; Retry-After: 3"}, sent: 2, slept: []time.Duration{200 * ms, 2800 * ms}},
		"a date":                     {script: []string{"403; " + date + "; Retry-After: Thu, 01 Jan 1970 00:16:45 GMT"}, sent: 2, slept: []time.Duration{5 * s}},
		"GitHub's primary limit":     {script: []string{"403; " + date + "; X-RateLimit-Remaining: 0; X-RateLimit-Reset: 1030"}, sent: 2, slept: []time.Duration{30 * s}},
		"GitHub's secondary limit":   {script: []string{"403; X-RateLimit-Remaining: 9; X-RateLimit-Reset: 9999999999; a secondary rate limit"}, sent: 2, slept: []time.Duration{60 * s}},
		"GraphQL's limit":            {script: []string{"200; " + date + `; X-RateLimit-Remaining: 0; X-RateLimit-Reset: 1002; {"errors":[{"type":"RATE_LIMITED"}]}`}, sent: 2, slept: []time.Duration{2 * s}},
		"GitLab's limit":             {script: []string{"429; " + date + "; RateLimit-Reset: 1009"}, sent: 2, slept: []time.Duration{9 * s}},
		"too long a wait":            {script: []string{"429; Retry-After: 121"}, sent: 1, want: fault.RateLimited},
		"too long in all":            {script: []string{"429", "429"}, sent: 2, slept: []time.Duration{60 * s}, want: fault.RateLimited},
		"a plain no is the plugin's": {script: []string{"403; X-RateLimit-Remaining: 9"}, sent: 1},
		"a bad token":                {script: []string{"401"}, sent: 1, want: fault.Unauthenticated},
		"too large":                  {script: []string{"200; " + strings.Repeat("x", rest.MaxAnswerBytes+1)}, sent: 1, want: fault.TooLarge},
	} {
		r := newRelay(t, relayOptions{}, script(c.script...))
		send := r.get
		if c.write {
			send = r.post
		}
		_, err := send("/x")
		assert.ErrorIs(t, err, c.want, name)
		assert.Len(t, r.tap.Take(), c.sent, name)
		assert.Equal(t, c.slept, r.slept, name)
		if err != nil {
			assert.NotEmpty(t, fault.From(err).Hint, name)
		}
	}
}

func TestSend_ALimitHoldsForAllRequests(t *testing.T) {
	t.Parallel()
	var told []string
	r := newRelay(t, relayOptions{Options: Options{Progress: func(text string) { told = append(told, text) }}}, script("429; Retry-After: 600"))
	for range 2 {
		_, err := r.get("/x")
		assert.Equal(t, "Try again in 10m0s.", fault.From(err).Hint)
	}
	assert.EqualValues(t, 1, r.Requests())
	r.at = r.at.Add(9 * time.Minute)
	_, err := r.get("/x")
	require.NoError(t, err)
	assert.Equal(t, []string{"waiting 1m0s, as " + r.api.Root.Host + " asks"}, told)
}

func TestList_IsNeverShort(t *testing.T) {
	t.Parallel()
	const first = `200; X-Next-Page: 2; [1]`
	_, err := newRelay(t, relayOptions{}, script(first, "404", first, "404")).list("/x")
	assert.ErrorIs(t, err, fault.Unavailable)
	assert.ErrorContains(t, err, "page 2 has status 404")

	body, err := newRelay(t, relayOptions{}, script(first, "200; []", "200; [2]")).list("/x")
	assert.NoError(t, err)
	assert.Equal(t, "[2]", body, "a list that shrank is read again")
}

func TestCache(t *testing.T) {
	t.Parallel()
	var length, fresh atomic.Int64
	r := newRelay(t, relayOptions{Options: Options{Standing: true}}, func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		page = max(page, 1)
		var items []string
		for i := 2*page - 1; i <= min(2*page, int(length.Load())); i++ {
			items = append(items, strconv.Itoa(i))
		}
		body := "[" + strings.Join(items, ",") + "]"
		if w.Header().Set("ETag", strconv.Quote(body)); r.Header.Get("If-None-Match") == strconv.Quote(body) {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		if fresh.Add(1); int(length.Load()) > 2*page {
			w.Header().Set("Link", fmt.Sprintf(`<?per_page=2&page=%d>; rel="next"`, page+1))
		}
		_, _ = io.WriteString(w, body)
	})
	for _, step := range []struct {
		want  string
		fresh int
	}{{"[1]", 1}, {"[1]", 0}, {"[1,2]", 1}, {"[1,2,3]", 2}, {"[1,2,3]", 0}, {"[1,2,3,4]", 1}, {"[1,2,3,4,5]", 2}, {"[1,2]", 2}} {
		length.Store(int64(len(step.want) / 2))
		body, err := r.list("/x?per_page=2")
		require.NoError(t, err)
		assert.Equal(t, step.want, body)
		assert.EqualValues(t, step.fresh, fresh.Swap(0), step.want)
	}
}
