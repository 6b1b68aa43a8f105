package chattest

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// slackBody is a message as an app sends it.
type slackBody struct {
	Channel, TS, User, Text, Parse string

	Thread      string `json:"thread_ts"`
	LinkNames   bool   `json:"link_names"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia *bool  `json:"unfurl_media"`
	Blocks      []struct {
		Type     string
		Text     slackText
		Elements []json.RawMessage
	}
	Metadata struct {
		Type    string `json:"event_type"`
		Payload object `json:"event_payload"`
	}
}

type slackText struct {
	Type, Text string
	Emoji      *bool
	Verbatim   *bool
}

func (t slackText) valid(most int, types ...string) bool {
	return slices.Contains(types, t.Type) && within(t.Text, 1, most) &&
		(t.Emoji == nil || t.Type == "plain_text") && (t.Verbatim == nil || t.Type == "mrkdwn")
}

type slackButton struct {
	Type, Value, Style string
	Text               slackText
	ID                 string `json:"action_id"`
}

// elements decodes a block's. One of another shape comes out as the zero value, which is not valid.
func elements[T any](encoded []json.RawMessage) []T {
	all := make([]T, len(encoded))
	for i := range all {
		if json.Unmarshal(encoded[i], &all[i]) != nil {
			all[i] = *new(T)
		}
	}
	return all
}

var eventType = regexp.MustCompile(`^[\w-]+$`)

// metadata is nil if there is none that is valid, as Slack ignores the rest.
func (b slackBody) metadata() json.RawMessage {
	if !eventType.MatchString(b.Metadata.Type) || b.Metadata.Payload == nil {
		return nil
	}
	return json.RawMessage(encode(b.Metadata))
}

// fault is Slack's error for the message, if it has one.
func (b slackBody) fault() string {
	if b.Text == "" && len(b.Blocks) == 0 {
		return "no_text"
	}
	valid := len(b.Blocks) <= 50
	for _, block := range b.Blocks {
		switch n := len(block.Elements); block.Type {
		case "header":
			valid = valid && block.Text.valid(150, "plain_text")
		case "section":
			valid = valid && block.Text.valid(3000, "plain_text", "mrkdwn")
		case "context":
			valid = valid && n >= 1 && n <= 10
			for _, text := range elements[slackText](block.Elements) {
				valid = valid && text.valid(3000, "plain_text", "mrkdwn")
			}
		case "actions":
			valid = valid && n >= 1 && n <= 25
			ids := map[string]bool{}
			for _, button := range elements[slackButton](block.Elements) {
				valid = valid && button.Type == "button" && button.Text.valid(75, "plain_text") && within(button.ID, 0, 255) && !ids[button.ID] &&
					within(button.Value, 0, 2000) && slices.Contains([]string{"", "primary", "danger"}, button.Style)
				ids[button.ID] = true
			}
		default:
			valid = false
		}
	}
	if !valid {
		return "invalid_blocks"
	}
	return ""
}

var (
	bareURL    = regexp.MustCompile(`https?://[^\s<>|]+`)
	bareName   = regexp.MustCompile(`@(\w+)`)
	bracketed  = regexp.MustCompile(`<([^<>|]*)\|?([^<>]*)>`)
	slackStyle = regexp.MustCompile("[*_~`]")
	slackEmoji = regexp.MustCompile(`:\w+:`)
	slackPlain = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

// slackReader gathers the links and mentions of a message's texts.
type slackReader struct{ links, pinged []string }

// markup reads mrkdwn. Angle brackets always count, and bare URLs and names only if so told.
func (r *slackReader) markup(text string, urls, names bool) string {
	outside := bracketed.ReplaceAllString(text, " ")
	if urls {
		r.links = append(r.links, bareURL.FindAllString(outside, -1)...)
	}
	if names {
		for _, match := range bareName.FindAllStringSubmatch(outside, -1) {
			r.pinged = append(r.pinged, match[1])
		}
	}
	text = bracketed.ReplaceAllStringFunc(text, func(whole string) string {
		match := bracketed.FindStringSubmatch(whole)
		switch target := match[1]; {
		case strings.IndexAny(target, "@!") == 0:
			r.pinged = append(r.pinged, strings.TrimPrefix(target[1:], "subteam^"))
		case strings.Contains(target, ":"):
			r.links = append(r.links, slackPlain.Replace(target))
		}
		return cmp.Or(match[2], match[1])
	})
	return slackPlain.Replace(slackEmoji.ReplaceAllString(slackStyle.ReplaceAllString(text, ""), ""))
}

func (r *slackReader) object(t slackText) string {
	if t.Type == "mrkdwn" {
		automatic := t.Verbatim == nil || !*t.Verbatim
		return r.markup(t.Text, automatic, automatic)
	}
	if t.Emoji == nil || *t.Emoji {
		t.Text = slackEmoji.ReplaceAllString(t.Text, "")
	}
	return slackPlain.Replace(t.Text)
}

// seen renders the message. Blocks hide its text, whose mentions and links count all the same.
func (b slackBody) seen() (m Message, pinged []string) {
	var r slackReader
	lines := []string{r.markup(b.Text, b.Parse != "none", b.LinkNames || b.Parse == "full")}
	if len(b.Blocks) > 0 {
		lines = nil
	}
	for _, block := range b.Blocks {
		switch block.Type {
		case "actions":
			for _, button := range elements[slackButton](block.Elements) {
				m.Buttons = append(m.Buttons, Button{r.object(button.Text), button.Value, button.Style == "primary"})
			}
		case "context":
			for _, text := range elements[slackText](block.Elements) {
				lines = append(lines, r.object(text))
			}
		default:
			lines = append(lines, r.object(block.Text))
		}
	}
	m.Text, m.Links = strings.Join(lines, "\n"), r.links
	m.Unfurls = len(r.links) > 0 && (b.UnfurlLinks || b.UnfurlMedia == nil || *b.UnfurlMedia)
	return m, r.pinged
}
