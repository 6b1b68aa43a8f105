package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/chattest"
	"github.com/sluice/sluice/sdk/abi"
)

func TestDiscordInteractions(t *testing.T) {
	r := newRoom(t, chattest.Discord)
	must(r, abi.PrepareChat, struct{}{})
	must(r, abi.PrepareChat, struct{}{})
	discord := r.Service.(*chattest.FakeDiscord)
	assert.True(t, discord.HasCommand("sluice") && discord.HasCommand("other"))
	assert.Equal(t, abi.ChatDelivery{Answer: `{"type":1}`}, r.read(r.Ping()))

	thread := r.put(abi.ChatMessage{Key: "run", Title: "Run 7", Opens: "Run 7"}).Thread
	got := r.read(r.Command(chattest.Ann, thread, "tell Use tabs"))
	assert.JSONEq(t, `{"type": 5, "data": {"flags": 64}}`, got.Answer, "deferred, and private")
	assert.Equal(t, thread, got.Act.Thread)

	r.wait(16 * time.Minute)
	assert.NotContains(t, refused(r, abi.RefusedInvalid, abi.Respond, abi.ChatResponse{Act: *got.Act, Text: "Late."}), "secret")

	for body, why := range map[string]string{
		`<html>`:                                 "not an interaction",
		`{"type": 5}`:                            "of type 5",
		`{"type": 2, "data": {"name": "other"}}`: "nor the command /sluice",
		`{"type": 3, "data": {"custom_id": "1"}}`: "lacks its id",
	} {
		assert.Contains(t, refused(r, abi.RefusedInvalid, abi.ReadDelivery, abi.Webhook{Body: body}), why)
	}
}

func TestDiscordDropsAQuickRepeatWithoutTheHistory(t *testing.T) {
	r := newRoom(t, chattest.Discord)
	r.HideHistory(true)
	r.put(r.lose(decision()))
	assert.Len(t, r.Messages(), 1)
}

func TestDiscordReplacesAMessageInALockedThread(t *testing.T) {
	r := newRoom(t, chattest.Discord)
	m := decision()
	m.Thread = r.put(abi.ChatMessage{Key: "run", Title: "Run 7", Opens: "Run 7"}).Thread
	m.Posted = r.put(m)
	r.Archive(m.Thread)
	r.Lock(m.Thread)
	refused(r, abi.RefusedNotFound, abi.PutMessage, m)
}

func TestDiscordListens(t *testing.T) {
	r := newRoom(t, chattest.Discord)
	r.Say(chattest.Ann, "", "from before")
	r.HideHistory(true)
	heard := must(r, abi.Listen, abi.ChatCursor{Cursor: "801/1"})
	assert.Empty(t, heard.Acts, "another channel's cursor starts from now")
	r.HideHistory(false)

	r.Copy(r.put(decision()).ID)
	thread := r.put(abi.ChatMessage{Key: "run", Title: "Run 7", Opens: "Run 7"}).Thread
	r.Archive(thread)
	var said, got []string
	for i := range 200 { // the channel has more than a page, and the thread less
		in := []string{"", "", thread}[i%3]
		said = append(said, fmt.Sprint(in, " ", i))
		r.Say(chattest.Ann, in, fmt.Sprint(i))
	}
	discord := r.Service.(*chattest.FakeDiscord)
	discord.DropIntent(true)
	assert.Contains(t, refused(r, abi.RefusedForbidden, abi.Listen, abi.ChatCursor{Cursor: heard.Cursor}), "Message Content Intent")
	discord.DropIntent(false)
	for range 3 {
		heard = must(r, abi.Listen, abi.ChatCursor{Cursor: heard.Cursor})
		for _, act := range heard.Acts {
			got = append(got, act.Thread+" "+act.Message)
		}
	}
	require.Equal(t, said, got)
}
