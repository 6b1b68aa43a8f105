package scripted

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// conversation is a request in any of the formats.
type conversation struct {
	Model  string
	Stream bool
	Tools  []json.RawMessage
	// Each format has its own name for the list.
	Messages, Input, Contents []message
}

type message struct {
	Role, Type     string
	Content, Parts content
	Output         content           // of a tool, in Responses
	Tools          []json.RawMessage // Responses may offer them in an item
}

type part struct {
	Type, Text       string
	Content          content
	Encrypted        string `json:"encrypted_content"` // a sub-agent's task, in Responses
	FunctionResponse *struct{ Response json.RawMessage }
}

// content is a list of parts, for which a string may stand.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]part)(c))
}

func (c content) text() string {
	texts := make([]string, len(c))
	for i, p := range c {
		texts[i] = p.Text
	}
	return strings.Join(texts, "\n")
}

func (c conversation) offersTools() bool {
	return len(c.Tools) > 0 || slices.ContainsFunc(c.Input, func(m message) bool { return len(m.Tools) > 0 })
}

// history yields the user's texts and the tools' results in order, and whether each is a result.
func (c conversation) history() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for _, m := range slices.Concat(c.Messages, c.Input, c.Contents) {
			for _, p := range m.heard() {
				if !yield(p.read()) {
					return
				}
			}
		}
	}
}

// heard returns the parts of a message that come from the user or from a tool.
func (m message) heard() content {
	switch {
	case m.Role == "tool" || strings.HasSuffix(m.Type, "_output"):
		return content{{Type: "tool_result", Content: slices.Concat(m.Content, m.Output)}}
	case m.Role == "user" || m.Type == "agent_message":
		return slices.Concat(m.Content, m.Parts)
	}
	return nil
}

func (p part) read() (text string, isResult bool) {
	switch {
	case p.Type == "tool_result":
		return p.Content.text(), true
	case p.FunctionResponse != nil:
		return string(p.FunctionResponse.Response), true
	}
	return cmp.Or(p.Text, p.Encrypted), false
}
