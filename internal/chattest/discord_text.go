package chattest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// discordBody is a message as a bot sends it.
type discordBody struct {
	Content      string
	Nonce        string
	EnforceNonce bool `json:"enforce_nonce"`
	Flags        int
	Components   []struct {
		Type       int
		Components []struct {
			Type, Style int
			Label       string
			ID          string `json:"custom_id"`
		}
	}
	Mentions *struct {
		Parse, Users, Roles []string
		Replied             bool `json:"replied_user"`
	} `json:"allowed_mentions"`
	Reply *struct {
		ID        string `json:"message_id"`
		MustExist *bool  `json:"fail_if_not_exists"`
	} `json:"message_reference"`
}

// readDiscordBody also names the first field that is past its limit.
func readDiscordBody(body []byte) (b discordBody, fault string) {
	switch {
	case json.Unmarshal(body, &b) != nil:
		return b, "body"
	case !within(b.Content, 0, 2000):
		return b, "content"
	case !within(b.Nonce, 0, 25):
		return b, "nonce"
	case len(b.Components) > 5:
		return b, "components"
	}
	ids := map[string]bool{}
	for _, row := range b.Components {
		if row.Type != 1 || len(row.Components) < 1 || len(row.Components) > 5 {
			return b, "components"
		}
		for _, button := range row.Components {
			if button.Type != 2 || button.Style < 1 || button.Style > 4 || !within(button.Label, 1, 80) || !within(button.ID, 1, 100) || ids[button.ID] {
				return b, "components"
			}
			ids[button.ID] = true
		}
	}
	return b, ""
}

func (b discordBody) empty() bool {
	return strings.TrimSpace(b.Content) == "" && len(b.Components) == 0
}

var discordMention = regexp.MustCompile(`<@!?(\d+)>|<@&(\d+)>|@(everyone|here)`)

// pings lists who is notified, given the kinds of mention that count by default. A backslash is
// not documented to stop a mention, so here it does not.
func (b discordBody) pings(kinds ...string) (pinged []string) {
	var listed []string
	if b.Mentions != nil {
		kinds, listed = b.Mentions.Parse, slices.Concat(b.Mentions.Users, b.Mentions.Roles)
	}
	for _, match := range discordMention.FindAllStringSubmatch(b.Content, -1) {
		for i, kind := range []string{"users", "roles", "everyone"} {
			if who := match[i+1]; who != "" && (slices.Contains(kinds, kind) || slices.Contains(listed, who)) {
				pinged = append(pinged, who)
			}
		}
	}
	return pinged
}

var discordMarkup = regexp.MustCompile(`(?m)\\(?P<escaped>[^0-9A-Za-z\s])` +
	`|\[(?P<label>[^\]\n]*)\]\(<?(?P<masked>https?://[^\s)>]+)>?\)` +
	`|(?P<bare>https?://[^\s<]+|discord\.gg/\w+)` +
	`|^ *(?:#{1,3}|-#|-|>|>>>|\d+\.) |<(?:@[!&]?|#|t:|a?:\w+:)\d+>|:\w+:|[*_~|` + "`]")

// seen renders the message. It takes every delimiter that is not escaped for markup, paired or not.
func (b discordBody) seen() (m Message) {
	const suppressEmbeds = 1 << 2
	var text strings.Builder
	end := 0
	for _, at := range discordMarkup.FindAllStringSubmatchIndex(b.Content, -1) {
		expand := func(template string) string { return string(discordMarkup.ExpandString(nil, template, b.Content, at)) }
		text.WriteString(b.Content[end:at[0]] + expand("${escaped}${label}${bare}"))
		end = at[1]
		if link := expand("${masked}${bare}"); link != "" {
			m.Links = append(m.Links, link)
			m.Unfurls = m.Unfurls || b.Flags&suppressEmbeds == 0 || strings.HasPrefix(link, "discord.gg")
		}
	}
	m.Text = text.String() + b.Content[end:]
	for _, row := range b.Components {
		for _, button := range row.Components {
			m.Buttons = append(m.Buttons, Button{button.Label, button.ID, button.Style == 1})
		}
	}
	return m
}
