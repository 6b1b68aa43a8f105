package discord

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk/abi"
)

const (
	pageSize = 100
	// maxThreads are heard at once, which keeps within the requests that the host allows.
	maxThreads = 100
)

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

// place is the channel, or one of its threads.
type place struct {
	ID     string `json:"id"`
	Type   int    `json:"type"`
	Guild  string `json:"guild_id"`
	Parent string `json:"parent_id"`
	Last   string `json:"last_message_id"`
}

// number is the value of an id, which rises with time across all channels. That of none is 0.
func number(id string) uint64 {
	n, _ := strconv.ParseUint(id, 10, 64)
	return n
}

// placesOf returns the channel and its liveliest public threads, and the id of the newest message in them.
// Any message wakes its thread, so the archived ones have no news.
func placesOf(c *api) (_ []place, newest uint64, _ error) {
	const privateThread = 12
	var channel place
	if err := c.Get(channelPath(c.Config.Channel), &channel); err != nil {
		return nil, 0, err
	}
	var active struct {
		Threads []place `json:"threads"`
	}
	err := c.Get("/guilds/"+url.PathEscape(channel.Guild)+"/threads/active", &active)
	threads := slices.DeleteFunc(active.Threads, func(t place) bool { return t.Parent != channel.ID || t.Type == privateThread })
	slices.SortFunc(threads, func(a, b place) int { return cmp.Compare(number(b.Last), number(a.Last)) })
	places := append([]place{channel}, threads[:min(len(threads), maxThreads)]...)
	for _, p := range places {
		newest = max(newest, number(p.Last))
	}
	return places, newest, err
}

// listen reads up to a page of the channel, and of each thread that has news. One id is the cursor of
// them all, so it hears nothing past the point to which all are read. The cursor names the channel,
// so that another one is not heard from its past.
func listen(c *api, from abi.ChatCursor) (none abi.ChatHeard, _ error) {
	places, end, err := placesOf(c)
	prefix := c.Config.Channel + "/"
	after, known := strings.CutPrefix(from.Cursor, prefix)
	switch {
	case err != nil:
		return none, explain(c, err)
	case !known:
		return abi.ChatHeard{Cursor: fmt.Sprint(prefix, max(end, number(c.Config.Channel)))}, nil
	case end <= number(after):
		return abi.ChatHeard{Cursor: from.Cursor}, nil
	}
	var acts []abi.ChatAct
	for _, p := range places {
		thread := p.ID
		if p.ID == c.Config.Channel { // which may have got a message while the threads were listed
			thread = ""
		} else if number(p.Last) <= number(after) {
			continue
		}
		messages, err := history(c, p.ID, after)
		if err != nil && (thread == "" || codeOf(err) != unknownChannel) {
			return none, explain(c, err)
		}
		if len(messages) == pageSize {
			end = min(end, number(messages[pageSize-1].ID))
		}
		for _, m := range messages {
			if m.byPerson() {
				acts = append(acts, abi.ChatAct{ID: m.ID, Account: m.Author.ID, Name: m.Author.Name, Thread: thread, Message: m.Content, Handle: p.ID})
			}
		}
	}
	acts = slices.DeleteFunc(acts, func(act abi.ChatAct) bool { return number(act.ID) > end })
	slices.SortFunc(acts, func(a, b abi.ChatAct) int { return cmp.Compare(number(a.ID), number(b.ID)) })
	heard := abi.ChatHeard{Cursor: fmt.Sprint(prefix, end), Acts: slices.DeleteFunc(acts, func(act abi.ChatAct) bool { return act.Message == "" })}
	if len(heard.Acts) < len(acts) {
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
