package chattest_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/chattest"
)

// The plugins' tests prove nothing unless the fakes catch a careless bot, which this plays.
func poster(t *testing.T, s chattest.Service, path, scheme string) func(body string) string {
	t.Helper()
	return func(body string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.API()+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Header = http.Header{"Authorization": {scheme + s.Token()}, "Content-Type": {"application/json"}, "User-Agent": {"DiscordBot (test, 1)"}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(answer)
	}
}

func TestDiscordIsStrict(t *testing.T) {
	s := chattest.Discord(t)
	post := poster(t, s, "/channels/800/messages", "Bot ")
	post(`{"content": "# *a* \\@everyone <@1> <@&2> [b](https://b.example)"}`)
	post(`{"content": "@here <@3> <@4>", "allowed_mentions": {"users": ["4"]}}`)
	assert.Equal(t, []string{"everyone", "1", "2", "4"}, s.Pinged())
	seen := s.Messages()[0]
	assert.Equal(t, chattest.Message{ID: seen.ID, Text: "a @everyone   b", Links: []string{"https://b.example"}, Unfurls: true}, seen)

	button := `{"type": 2, "style": 2, "label": "a", "custom_id": "a"}`
	for _, body := range []string{
		`{"content": "` + strings.Repeat("😀", 1001) + `"}`,
		`{"content": "a", "nonce": "` + strings.Repeat("n", 26) + `"}`,
		`{"components": [{"type": 1, "components": [` + button + `,` + button + `]}]}`,
		`{"components": [{"type": 1, "components": [` + strings.Replace(button, `"a"`, `"`+strings.Repeat("a", 81)+`"`, 1) + `]}]}`,
	} {
		assert.Contains(t, post(body), "50035")
	}
	assert.Contains(t, post(`{"content": " "}`), "50006")
	assert.Len(t, s.Messages(), 2)
}

func TestSlackIsStrict(t *testing.T) {
	s := chattest.Slack(t)
	post := poster(t, s, "/chat.postMessage", "Bearer ")
	post(`{"channel": "C0800", "text": "<!channel> @nobody", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "*a* @here <https://b.example|b>"}}]}`)
	post(`{"channel": "C0800", "text": "@ann <@U1> &lt;!here&gt;", "link_names": true}`)
	assert.Equal(t, []string{"channel", "here", "ann", "U1"}, s.Pinged())
	seen := s.Messages()[0]
	assert.Equal(t, chattest.Message{ID: seen.ID, Opens: seen.Opens, Text: "a @here b", Links: []string{"https://b.example"}, Unfurls: true}, seen)

	for _, block := range []string{
		`{"type": "header", "text": {"type": "plain_text", "text": "` + strings.Repeat("a", 151) + `"}}`,
		`{"type": "section", "text": {"type": "plain_text", "text": "` + strings.Repeat("&amp;", 601) + `"}}`,
		`{"type": "section", "text": {"type": "plain_text", "text": ""}}`,
		`{"type": "actions", "elements": []}`,
		`{"type": "actions", "elements": [{"type": "button", "text": {"type": "mrkdwn", "text": "a"}}]}`,
	} {
		assert.JSONEq(t, `{"ok": false, "error": "invalid_blocks"}`, post(`{"channel": "C0800", "blocks": [`+block+`]}`))
	}
	assert.Len(t, s.Messages(), 2)
}
