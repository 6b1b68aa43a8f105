package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

const geminiStream = ":streamGenerateContent"

// answer is a step that is ready to be written.
type answer struct {
	Step
	args, id, model string
}

// event is a server-sent event. Only some formats name theirs.
type event struct{ name, data string }

// A format writes an answer both as one JSON document and as a stream.
type format func(answer) (whole string, events []event)

func formatOf(path string) (format, bool) {
	for suffix, f := range map[string]format{
		"/chat/completions": chatCompletion,
		"/responses":        response,
		"/messages":         anthropicMessage,
		":generateContent":  geminiContent,
		geminiStream:        geminiContent,
	} {
		if strings.HasSuffix(path, suffix) {
			return f, true
		}
	}
	return nil, false
}

func chatCompletion(a answer) (string, []event) {
	message, reason := `"role":"assistant","content":`+quote(a.Text), "stop"
	if a.Tool != "" {
		reason = "tool_calls"
		message += fmt.Sprintf(`,"tool_calls":[{"index":0,"id":"call_%s","type":"function","function":{"name":%s,"arguments":%s}}]`,
			a.id, quote(a.Tool), quote(a.args))
	}
	document := func(object, choice, more string) string {
		return fmt.Sprintf(`{"id":"chatcmpl-%s","object":%q,"created":1,"model":%s,"choices":[{"index":0,%s}]%s}`,
			a.id, object, quote(a.model), choice, more)
	}
	finish := `"finish_reason":` + quote(reason)
	usage := `,"usage":` + usageAs("prompt_tokens", "completion_tokens", "total_tokens")
	return document("chat.completion", `"message":{`+message+`},`+finish, usage), []event{
		{data: document("chat.completion.chunk", `"delta":{`+message+`}`, "")},
		{data: document("chat.completion.chunk", `"delta":{},`+finish, usage)},
		{data: "[DONE]"},
	}
}

func response(a answer) (string, []event) {
	var items []string
	if a.Text != "" {
		items = append(items, fmt.Sprintf(`{"type":"message","id":"msg_%s","role":"assistant","content":[{"type":"output_text","text":%s,"annotations":[]}]}`,
			a.id, quote(a.Text)))
	}
	if a.Tool != "" {
		call := `"type":"function_call","arguments":` + quote(a.args)
		if a.Input != "" {
			call = `"type":"custom_tool_call","input":` + quote(a.Input)
		}
		if a.Namespace != "" {
			call += `,"namespace":` + quote(a.Namespace)
		}
		items = append(items, fmt.Sprintf(`{"id":"fc_%s","call_id":"call_%[1]s","name":%s,%s}`, a.id, quote(a.Tool), call))
	}
	head := fmt.Sprintf(`"id":"resp_%s","object":"response","created_at":1,"model":%s`, a.id, quote(a.model))
	whole := fmt.Sprintf(`{%s,"status":"completed","output":[%s],"usage":%s}`,
		head, strings.Join(items, ","), usageAs("input_tokens", "output_tokens", "total_tokens"))
	events := []event{typed("response.created", `,"response":{%s}`, head)}
	for i, item := range items {
		events = append(events,
			typed("response.output_item.added", `,"output_index":%d,"item":%s`, i, item),
			typed("response.output_item.done", `,"output_index":%d,"item":%s`, i, item))
	}
	return whole, append(events, typed("response.completed", `,"response":%s`, whole))
}

func anthropicMessage(a answer) (string, []event) {
	head := fmt.Sprintf(`"id":"msg_%s","type":"message","role":"assistant","model":%s`, a.id, quote(a.model))
	events := []event{typed("message_start", `,"message":{%s,"content":[],"usage":{"input_tokens":%d,"output_tokens":1}}`, head, InputTokens)}
	var blocks []string
	add := func(whole, empty, delta string) {
		events = append(events,
			typed("content_block_start", `,"index":%d,"content_block":{%s}`, len(blocks), empty),
			typed("content_block_delta", `,"index":%d,"delta":{%s}`, len(blocks), delta),
			typed("content_block_stop", `,"index":%d`, len(blocks)))
		blocks = append(blocks, "{"+whole+"}")
	}
	if a.Text != "" {
		add(`"type":"text","text":`+quote(a.Text), `"type":"text","text":""`, `"type":"text_delta","text":`+quote(a.Text))
	}
	stop := `"stop_reason":"end_turn"`
	if a.Tool != "" {
		stop = `"stop_reason":"tool_use"`
		call := fmt.Sprintf(`"type":"tool_use","id":"toolu_%s","name":%s,"input":`, a.id, quote(a.Tool))
		add(call+a.args, call+"{}", `"type":"input_json_delta","partial_json":`+quote(a.args))
	}
	whole := fmt.Sprintf(`{%s,%s,"content":[%s],"usage":{"input_tokens":%d,"output_tokens":%d}}`,
		head, stop, strings.Join(blocks, ","), InputTokens, OutputTokens)
	return whole, append(events,
		typed("message_delta", `,"delta":{%s},"usage":{"output_tokens":%d}`, stop, OutputTokens),
		typed("message_stop", ""))
}

func geminiContent(a answer) (string, []event) {
	var parts []string
	if a.Text != "" {
		parts = append(parts, `{"text":`+quote(a.Text)+`}`)
	}
	if a.Tool != "" {
		parts = append(parts, fmt.Sprintf(`{"functionCall":{"name":%s,"args":%s}}`, quote(a.Tool), a.args))
	}
	whole := fmt.Sprintf(`{"candidates":[{"index":0,"finishReason":"STOP","content":{"role":"model","parts":[%s]}}],"usageMetadata":%s}`,
		strings.Join(parts, ","), usageAs("promptTokenCount", "candidatesTokenCount", "totalTokenCount"))
	return whole, []event{{data: whole}}
}

func usageAs(input, output, total string) string {
	return fmt.Sprintf(`{%q:%d,%q:%d,%q:%d}`, input, InputTokens, output, OutputTokens, total, InputTokens+OutputTokens)
}

// typed makes an event whose data repeats its name. Each member follows a comma.
func typed(name, members string, values ...any) event {
	return event{name, `{"type":` + quote(name) + fmt.Sprintf(members, values...) + "}"}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string cannot fail.
	return string(quoted)
}

func stream(w http.ResponseWriter, events []event) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		if e.name != "" {
			fmt.Fprintf(w, "event: %s\n", e.name)
		}
		fmt.Fprintf(w, "data: %s\n\n", e.data)
	}
}

// fail writes an error that has the members of every format.
func fail(w http.ResponseWriter, status int) {
	kind, code := "api_error", "INTERNAL"
	switch status {
	case http.StatusBadRequest:
		kind, code = "invalid_request_error", "INVALID_ARGUMENT"
	case http.StatusUnauthorized:
		kind, code = "authentication_error", "UNAUTHENTICATED"
	case http.StatusNotFound:
		kind, code = "not_found_error", "NOT_FOUND"
	case http.StatusTooManyRequests:
		kind, code = "rate_limit_error", "RESOURCE_EXHAUSTED"
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%q,"status":%q,"message":"scripted HTTP %d"}}`, kind, code, status)
}
