package main

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/internal/chattest"
	"github.com/sluice/sluice/sdk/abi"
)

func slackEvent(fields string) chattest.Delivery {
	return chattest.Delivery{Body: `{"type": "event_callback", "event": {"type": "message", "channel": "C0800", "ts": "1.2", "user": "U1", "text": "a", ` + fields + `}}`}
}

func TestSlackDeliveries(t *testing.T) {
	r := newRoom(t, chattest.Slack)
	assert.JSONEq(t, `{"challenge": "the-challenge"}`, r.read(r.Ping()).Answer)
	assert.Zero(t, r.read(r.Sign("ssl_check=1&token=a")))
	refused(r, abi.RefusedUnsupported, abi.Listen, abi.ChatCursor{})

	assert.Equal(t, "C0800/1.1", r.read(slackEvent(`"thread_ts": "1.1", "subtype": "thread_broadcast"`)).Act.Thread)
	for _, fields := range []string{
		`"bot_id": "B1"`, `"user": "USLACKBOT"`, `"subtype": "message_changed"`, `"subtype": "channel_join"`, `"channel": "C0801"`, `"text": ""`,
		`"type": "user_change", "user": {}`,
	} {
		assert.Zero(t, r.read(slackEvent(fields)), fields)
	}
	for sent, typed := range map[string]string{
		"<@U2> <@U2|bob> <#C1|dev> <!here> <!subteam^S1|@team>":     "@U2 @bob #dev @here @team",
		"<http://main.py|main.py> <mailto:a@b.example|a@b.example>": "main.py a@b.example",
		"<https://a.example?b&amp;c|this> &amp;lt; <T> <":           "this (https://a.example?b&c) &lt; <T> <",
	} {
		assert.Equal(t, typed, r.read(slackEvent(`"text": `+strconv.Quote(sent))).Act.Message)
	}
	for body, why := range map[string]string{
		"":                            "not an event, a click or a command",
		"%":                           "neither JSON nor a form",
		"{":                           "unexpected end",
		"command=/sluice":             "lacks its id",
		`payload={"type":"shortcut"}`: "not a click",
		slackEvent(`"user": {}`).Body: "not in the form",
	} {
		assert.Contains(t, refused(r, abi.RefusedInvalid, abi.ReadDelivery, abi.Webhook{Body: body}), why)
	}
}

func TestSlackAnswersDirectlyWhereTheAppIsNot(t *testing.T) {
	r := newRoom(t, chattest.Slack)
	command := r.Command(chattest.Ann, "", "status")
	command.Body = strings.Replace(command.Body, "C0800", "D0123", 1)
	must(r, abi.Respond, abi.ChatResponse{Act: *r.read(command).Act, Text: "All is well."})
	assert.Equal(t, []chattest.Response{{Account: chattest.Ann, Text: "All is well.", Private: true}}, r.Responses())
	assert.Empty(t, r.Messages())
}
