package sdktest_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/sdktest"
)

type room struct {
	Channel string `json:"channel" required:"true"`
}

func init() {
	sdk.Chat("chatty", sdk.ChatMethods[room]{
		Profile: abi.ChatProfile{API: "https://chat.example.com"},
		Put: func(c *sdk.ChatAPI[room], m abi.ChatMessage) (posted abi.ChatPosted, _ error) {
			err := c.Send("POST", "/"+c.Config.Channel, m.Title, &posted)
			return posted, err
		},
		Delivery: func(c *sdk.ChatAPI[room], _ abi.Webhook) (abi.ChatDelivery, error) {
			_ = c.Get("/me", nil)
			return abi.ChatDelivery{}, nil
		},
	})
}

func TestAskChat(t *testing.T) {
	chat := &sdktest.Chat{Config: `{"channel": "dev"}`, Replies: map[string]abi.HTTPResponse{
		"POST /dev": {Body: `{"id": "1"}`}, "POST /secret": {Status: 403, Body: "no"},
	}}
	posted, _ := sdktest.AskChat(t, "chatty", chat, abi.PutMessage, abi.ChatMessage{Title: "a"})
	assert.Equal(t, "1", posted.ID)
	assert.Equal(t, []abi.ChatRequest{{Method: "POST", Path: "/dev", Body: `"a"`}}, chat.Sent)
	_, refusal := sdktest.AskChat(t, "chatty", chat, abi.Listen, abi.ChatCursor{})
	assert.Equal(t, abi.RefusedUnsupported, refusal.Code)
	end := &ending{TB: t}
	_, _ = sdktest.AskChat(end, "chatty", chat, abi.ReadDelivery, abi.Webhook{})
	assert.Contains(t, end.message, "chat.delivery may make no request")

	for config, want := range map[string]string{`{"channel": "ops"}`: "add one to Chat.Replies", `{"channel": "a b"}`: "not an escaped path", ``: "channel"} {
		chat.Config = config
		_, _ = sdktest.AskChat(end, "chatty", chat, abi.PutMessage, abi.ChatMessage{})
		assert.Contains(t, end.message, want)
	}
	profile, _ := sdktest.AskChat(t, "chatty", &sdktest.Chat{}, abi.DescribeChat, struct{}{})
	assert.Equal(t, "https://chat.example.com", profile.API, "it needs no config")

	chat.Config = `{"channel": "secret"}`
	_, refusal = sdktest.AskChat(t, "chatty", chat, abi.PutMessage, abi.ChatMessage{})
	assert.Equal(t, &abi.ChatRefusal{Code: abi.RefusedForbidden, Message: "POST: status 403: no"}, refusal)
	chat.Serve = func(abi.ChatRequest) (abi.HTTPResponse, error) { return abi.HTTPResponse{}, errors.New("no route") }
	_, refusal = sdktest.AskChat(t, "chatty", chat, abi.PutMessage, abi.ChatMessage{})
	assert.Equal(t, &abi.ChatRefusal{Code: abi.RefusedOther, Message: "no route"}, refusal)
}
