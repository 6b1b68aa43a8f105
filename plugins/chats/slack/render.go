package slack

import (
	"iter"
	"strings"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk/abi"
)

// Slack's limits.
const (
	maxHeader = 150
	maxText   = 3000
	maxLabel  = 75
	// maxFallback keeps within the 4,000 of an edit, even counted in bytes.
	maxFallback = 1000
)

// body is what is sent to post or to edit.
type body struct {
	Channel string `json:"channel"`
	TS      string `json:"ts,omitempty"`
	Thread  string `json:"thread_ts,omitempty"`
	User    string `json:"user,omitempty"`

	// Text is for notifications and screen readers. A mention in it pings, though the blocks hide it.
	Text     string    `json:"text"`
	Blocks   []block   `json:"blocks"`
	Metadata *metadata `json:"metadata,omitempty"`

	// These are always sent, since an edit does not keep them, and has other defaults.
	Parse       string `json:"parse"`
	LinkNames   bool   `json:"link_names"`
	Markup      bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

const metadataType = "sluice_message"

type metadata struct {
	Type    string  `json:"event_type"`
	Payload payload `json:"event_payload"`
}

type payload struct {
	Mark string `json:"mark"`
}

type block struct {
	Type     string `json:"type"`
	Text     *text  `json:"text,omitempty"`
	Elements []any  `json:"elements,omitempty"` // of text or button
}

type text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitempty"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

type button struct {
	Type   string `json:"type"`
	Text   *text  `json:"text"`
	Action string `json:"action_id"`
	Value  string `json:"value"`
	Style  string `json:"style,omitempty"`
}

func plain(escaped string) *text { return &text{Type: "plain_text", Text: escaped, Emoji: new(false)} }

func section(clean string) block {
	return block{Type: "section", Text: plain(entities.Fit(clean, maxText))}
}

func newBody(fallback string, blocks ...block) body {
	return body{Text: entities.Fit(fallback, maxFallback), Blocks: blocks, Parse: "none"}
}

func render(m abi.ChatMessage) body {
	p := common.Split(m)
	title := section(p.Title)
	if common.Length(title.Text.Text) <= maxHeader {
		title.Type = "header"
	}
	blocks, fallback := []block{title}, p.Title
	for _, part := range []string{p.Text, p.Closing} {
		if part != "" {
			blocks, fallback = append(blocks, section(part)), fallback+"\n"+part
		}
	}
	actions := block{Type: "actions"}
	for _, b := range p.Buttons {
		element := button{Type: "button", Text: plain(entities.Label(b, maxLabel)), Action: b.Value, Value: b.Value}
		if b.Recommended {
			element.Style = "primary"
		}
		actions.Elements = append(actions.Elements, element)
	}
	if actions.Elements != nil {
		blocks = append(blocks, actions)
	}
	if link := "<" + strings.ReplaceAll(p.Link, "&", "&amp;") + "|Open in the console>"; p.Link != "" && len(link) <= maxText {
		blocks = append(blocks, block{Type: "context", Elements: []any{text{Type: "mrkdwn", Text: link, Verbatim: true}}})
	}
	b := newBody(fallback, blocks...)
	b.Metadata = &metadata{metadataType, payload{common.Mark(m.Key)}}
	return b
}

var entities common.Escaper = escape

// escape replaces the three characters of which Slack makes mentions and links.
func escape(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for character := range common.Verbatim(text) {
			switch character {
			case "&":
				character = "&amp;"
			case "<":
				character = "&lt;"
			case ">":
				character = "&gt;"
			}
			if !yield(character) {
				return
			}
		}
	}
}

// unescape turns Slack's form of a text back into what the person typed.
func unescape(text string) string {
	var typed strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "<")
		inner, after, closed := strings.Cut(rest, ">")
		if !closed {
			return strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">").Replace(typed.String() + text)
		}
		typed.WriteString(before + spell(inner))
		text = after
	}
}

// spell returns the words for what stands between angle brackets.
func spell(inner string) string {
	target, label, _ := strings.Cut(inner, "|")
	switch {
	case strings.IndexAny(target, "@#") == 0 && label != "":
		return target[:1] + label
	case strings.IndexAny(target, "@#") == 0:
		return target
	case strings.HasPrefix(target, "!") && label != "": // a group or a date
		return label
	case strings.HasPrefix(target, "!"):
		return "@" + target[1:]
	case !strings.Contains(target, ":"):
		return "<" + inner + ">"
	case label == "":
		return target
	case strings.HasSuffix(target, label): // Slack has made a link of a name, such as main.py
		return label
	}
	return label + " (" + target + ")"
}
