package discord

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk/abi"
)

const pageSize = 100

type user struct {
	ID     string `json:"id"`
	Name   string `json:"username"`
	Bot    bool   `json:"bot"`
	System bool   `json:"system"`
}

type message struct {
	ID      string `json:"id"`
	Type    int    `json:"type"`
	Content string `json:"content"`
	Author  user   `json:"author"`
	Webhook string `json:"webhook_id"`
}

// byPerson is false of a notice, such as that of a new thread, whose content is the thread's name.
func (m message) byPerson() bool {
	const ordinary, reply = 0, 19
	return (m.Type == ordinary || m.Type == reply) && !m.Author.Bot && !m.Author.System && m.Webhook == ""
}

// history returns the page of messages that follows an id, oldest first.
func history(c *api, channel, after string) (messages []message, _ error) {
	err := c.Get(fmt.Sprintf("%s/messages?after=%s&limit=%d", channelPath(channel), url.QueryEscape(after), pageSize), &messages)
	slices.Reverse(messages)
	return messages, err
}

// listen reads one page of the channel, without its threads. The cursor names the channel, so that
// another one is not heard from its past.
func listen(c *api, from abi.ChatCursor) (none abi.ChatHeard, _ error) {
	prefix := c.Config.Channel + "/"
	after, ok := strings.CutPrefix(from.Cursor, prefix)
	if !ok {
		// The history would not do: it is empty for a bot that may not read it yet.
		var channel struct {
			Last string `json:"last_message_id"`
		}
		err := c.Get(channelPath(c.Config.Channel), &channel)
		return abi.ChatHeard{Cursor: prefix + cmp.Or(channel.Last, c.Config.Channel)}, explain(c, err)
	}
	messages, err := history(c, c.Config.Channel, after)
	if err != nil {
		return none, explain(c, err)
	}
	heard, blank := abi.ChatHeard{Cursor: from.Cursor}, false
	for _, m := range messages {
		heard.Cursor = prefix + m.ID
		switch {
		case !m.byPerson():
		case m.Content == "":
			blank = true
		default:
			heard.Acts = append(heard.Acts, abi.ChatAct{ID: m.ID, Account: m.Author.ID, Name: m.Author.Name, Message: m.Content, Handle: c.Config.Channel})
		}
	}
	if blank {
		return heard, checkIntent(c)
	}
	return heard, nil
}

// checkIntent tells a message that has no text from one whose text Discord withholds.
func checkIntent(c *api) error {
	const messageContent = 1<<18 | 1<<19 // approved, or switched on for an application in few servers
	var app application
	if err := c.Get("/applications/@me", &app); err != nil || app.Flags&messageContent != 0 {
		return explain(c, err)
	}
	return common.Refuse(abi.RefusedForbidden, "Discord withholds the text of messages; turn on Message Content Intent on the application's Bot page")
}
