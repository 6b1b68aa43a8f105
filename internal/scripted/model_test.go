package scripted_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/scripted"
)

// api has the messages of one format, with %q for their text.
type api struct {
	path, streamPath, list string
	user, result           string
	// call is how an answer calls write with {"path":"a"}.
	call string
}

var (
	chat = api{
		"/v1/chat/completions", "/v1/chat/completions", "messages",
		`{"role":"user","content":%q}`, `{"role":"tool","content":%q}`,
		`"function":{"name":"write","arguments":"{\"path\":\"a\"}"}`,
	}
	responses = api{
		"/v1/responses", "/v1/responses", "input",
		`{"role":"user","content":[{"type":"input_text","text":%q}]}`, `{"type":"function_call_output","output":%q}`,
		`"name":"write","type":"function_call","arguments":"{\"path\":\"a\"}"`,
	}
	messages = api{
		"/v1/messages", "/v1/messages", "messages",
		`{"role":"user","content":%q}`, `{"role":"user","content":[{"type":"tool_result","content":%q}]}`,
		`"name":"write","input":{"path":"a"}`,
	}
	gemini = api{
		"/v1beta/models/m:generateContent", "/v1beta/models/m:streamGenerateContent", "contents",
		`{"role":"user","parts":[{"text":%q}]}`, `{"role":"user","parts":[{"functionResponse":{"response":{"output":%q}}}]}`,
		`"functionCall":{"name":"write","args":{"path":"a"}}`,
	}
	apis = map[string]api{"chat": chat, "responses": responses, "messages": messages, "gemini": gemini}
)

func (a api) says(text string) string    { return fmt.Sprintf(a.user, text) }
func (a api) returns(text string) string { return fmt.Sprintf(a.result, text) }

func (a api) body(stream bool, history ...string) string {
	return fmt.Sprintf(`{"stream":%t,"tools":[{}],%q:[%s]}`, stream, a.list, strings.Join(history, ","))
}

func (a api) ask(t *testing.T, model *scripted.Model, history ...string) string {
	t.Helper()
	status, answer := post(t, model.URL+a.path, a.body(false, history...))
	require.Equal(t, http.StatusOK, status, answer)
	require.True(t, json.Valid([]byte(answer)), answer)
	return answer
}

func post(t *testing.T, url, body string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func TestResultsChooseTheStep(t *testing.T) {
	for name, api := range apis {
		t.Run(name, func(t *testing.T) {
			model := scripted.New(t)
			cue := model.Script("go", scripted.Call("write", map[string]string{"path": "a"}), scripted.Step{Text: "It is \"written\"."})

			assert.Contains(t, api.ask(t, model, api.says("Now go.")), api.call)
			assert.Contains(t, api.ask(t, model, api.says("Now go."), api.returns("first")), `"It is \"written\"."`)
			assert.Contains(t, api.ask(t, model, api.says("Now go."), api.returns("first"), api.returns("go on")), scripted.Done)

			results := model.Results(cue)
			require.Len(t, results, 2, "a cue in a tool's result starts nothing")
			assert.Contains(t, results[0], "first")
			assert.Equal(t, "Now go.", model.Requests()[2].Prompt)
		})
	}
}

func TestStreamsAreJSONEvents(t *testing.T) {
	for name, api := range apis {
		t.Run(name, func(t *testing.T) {
			model := scripted.New(t)
			cue := model.Script("go", scripted.Step{Text: "two\n\nlines", Tool: "write"})
			_, stream := post(t, model.URL+api.streamPath, api.body(true, api.says(cue)))

			assert.Contains(t, stream, `"two\n\nlines"`)
			assert.Contains(t, stream, `"name":"write"`)
			for event := range strings.SplitSeq(strings.TrimSuffix(stream, "\n\n"), "\n\n") {
				_, data, _ := strings.Cut(event, "data: ")
				assert.True(t, data == "[DONE]" || json.Valid([]byte(data)), event)
			}
		})
	}
}

func TestNewestAndLongestCueWins(t *testing.T) {
	model := scripted.New(t)
	model.Script("plan", scripted.Step{Text: "short"})
	model.Script("plan again", scripted.Step{Text: "long"})

	assert.Contains(t, chat.ask(t, model, chat.says("plan again")), `"long"`)
	assert.Contains(t, chat.ask(t, model, chat.says("plan again"), chat.returns("old"), chat.says("plan"), chat.says("a reminder")), `"short"`)
	assert.Contains(t, chat.ask(t, model, chat.says("no cue")), scripted.Done)

	_, title := post(t, model.URL+chat.path, `{"messages":[`+chat.says("plan")+`]}`)
	assert.Contains(t, title, scripted.Done, "a request without tools is no turn of the agent's")
}

func TestErrors(t *testing.T) {
	model := scripted.New(t)
	attempts := 0
	model.Script("busy", scripted.Step{Status: http.StatusTooManyRequests, Times: 2, Before: func() { attempts++ }})
	model.Script("broken", scripted.Step{Status: http.StatusInternalServerError})
	thrice := func(path, cue string) (statuses []int) {
		for range 3 {
			status, _ := post(t, model.URL+path, chat.body(false, chat.says(cue)))
			statuses = append(statuses, status)
		}
		return statuses
	}

	assert.Equal(t, []int{429, 429, 200}, thrice(chat.path, "busy"))
	assert.Equal(t, 3, attempts)
	assert.Equal(t, []int{500, 500, 500}, thrice(chat.path, "broken"))
	assert.Equal(t, []int{404, 404, 404}, thrice("/v1/models", "busy"))
}
