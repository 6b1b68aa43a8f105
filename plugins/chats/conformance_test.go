package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/chattest"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/sdktest"
)

// room is a plugin before the fake of its service.
type room struct {
	chattest.Service
	tb      testing.TB
	chat    *sdktest.Chat
	profile abi.ChatProfile
	token   string
	elapsed atomic.Int64
}

func newRoom(tb testing.TB, start func(testing.TB) chattest.Service) *room {
	tb.Helper()
	r := &room{Service: start(tb), tb: tb}
	r.SetClock(r.now)
	r.token, r.chat = r.Token(), &sdktest.Chat{Config: string(r.Config()), Serve: r.serve}
	r.profile = must(r, abi.DescribeChat, struct{}{})
	return r
}

func (r *room) now() time.Time {
	return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(r.elapsed.Load()))
}

func (r *room) wait(d time.Duration) { r.elapsed.Add(int64(d)) }

func (r *room) serve(request abi.ChatRequest) (none abi.HTTPResponse, _ error) {
	sent, err := http.NewRequestWithContext(r.tb.Context(), request.Method, r.API()+request.Path, strings.NewReader(request.Body))
	require.NoError(r.tb, err)
	sent.Header.Set(r.profile.AuthHeader, r.profile.AuthPrefix+r.token)
	sent.Header.Set("Content-Type", "application/json; charset=utf-8")
	for name, value := range r.profile.Headers {
		sent.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(sent)
	if err != nil {
		return none, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return abi.HTTPResponse{Status: response.StatusCode, Body: string(body)}, err
}

func must[In, Out any](r *room, op abi.ChatOperation[In, Out], in In) Out {
	r.tb.Helper()
	out, refusal := sdktest.AskChat(r.tb, r.Plugin(), r.chat, op, in)
	require.Nil(r.tb, refusal)
	return out
}

func refused[In, Out any](r *room, code abi.RefusalCode, op abi.ChatOperation[In, Out], in In) string {
	r.tb.Helper()
	_, refusal := sdktest.AskChat(r.tb, r.Plugin(), r.chat, op, in)
	require.NotNil(r.tb, refusal)
	assert.Equal(r.tb, code, refusal.Code, refusal.Message)
	return refusal.Message
}

func (r *room) put(m abi.ChatMessage) abi.ChatPosted {
	r.tb.Helper()
	return must(r, abi.PutMessage, m)
}

func (r *room) read(d chattest.Delivery) abi.ChatDelivery {
	r.tb.Helper()
	return must(r, abi.ReadDelivery, abi.Webhook{Body: d.Body})
}

func (r *room) last() chattest.Message {
	all := r.Messages()
	require.NotEmpty(r.tb, all)
	return all[len(all)-1]
}

// hear has a person write in the channel, and returns the act, however the service tells of it.
func (r *room) hear(account, text string) abi.ChatAct {
	r.tb.Helper()
	before, _ := sdktest.AskChat(r.tb, r.Plugin(), r.chat, abi.Listen, abi.ChatCursor{})
	if delivery, delivered := r.Say(account, "", text); delivered {
		return *r.read(delivery).Act
	}
	heard := must(r, abi.Listen, abi.ChatCursor{Cursor: before.Cursor})
	require.Len(r.tb, heard.Acts, 1)
	return heard.Acts[0]
}

// lose posts a message whose answer is lost, and returns it as the host would try it again.
func (r *room) lose(m abi.ChatMessage) abi.ChatMessage {
	r.tb.Helper()
	r.LoseAnswer()
	refused(r, abi.RefusedOther, abi.PutMessage, m)
	m.Unsure, m.Since = true, r.now().Format(time.RFC3339)
	return m
}

func onEach(t *testing.T, test func(*room)) {
	t.Helper()
	for _, start := range chattest.All {
		t.Run(start(t).Plugin(), func(t *testing.T) { test(newRoom(t, start)) })
	}
}

const link = "https://sluice.example.com/decisions?id=7&run=a_b"

func decision() abi.ChatMessage {
	return abi.ChatMessage{
		Key: "decision-7", Kind: "decision", Title: "Tabs or spaces?", Text: "The files disagree.", Link: link,
		Buttons: []abi.ChatButton{{Value: "7:1", Label: "Tabs", Recommended: true}, {Value: "7:2", Label: "Spaces"}},
	}
}

func TestADecisionIsAnswered(t *testing.T) {
	onEach(t, func(r *room) {
		t := r.tb
		m := decision()
		m.Posted = r.put(m)
		assert.Contains(t, r.last().Text, "Tabs or spaces?\nThe files disagree.\n")
		assert.Equal(t, []string{link}, r.last().Links)
		assert.Equal(t, []chattest.Button{{Label: "Tabs (recommended)", Value: "7:1", Recommended: true}, {Label: "Spaces", Value: "7:2"}}, r.last().Buttons)

		click := r.Click(chattest.Ann, m.Posted.ID, "7:2")
		act := r.read(click).Act
		assert.Equal(t, abi.ChatAct{ID: act.ID, Account: chattest.Ann, Name: "user1001", Button: "7:2", Handle: act.Handle}, *act)
		assert.Equal(t, act.ID, r.read(click).Act.ID)
		assert.NotEqual(t, act.ID, r.read(r.Click(chattest.Ann, m.Posted.ID, "7:2")).Act.ID)
		must(r, abi.Respond, abi.ChatResponse{Act: *act, Text: "You chose Spaces."})
		assert.Equal(t, []chattest.Response{{Account: chattest.Ann, Text: "You chose Spaces.", Private: true}}, r.Responses())

		m.Outcome = "Ann chose Spaces."
		assert.Equal(t, m.Posted, r.put(m))
		assert.Len(t, r.Messages(), 1)
		assert.Contains(t, r.last().Text, "The files disagree.\nAnn chose Spaces.")
		assert.Empty(t, r.last().Buttons)
	})
}

const unruly = "@everyone @here @channel <@1002> <@&5> <!channel> <!subteam^S1> <#800> <t:1> :smile: **a** _b_ ~~c~~ ||d|| `e` \\* " +
	"[f](https://f.example) <https://g.example|g> https://h.example/a_b discord.gg/abc &amp; &"

func TestTextStaysText(t *testing.T) {
	onEach(t, func(r *room) {
		t := r.tb
		check := func(text string) {
			t.Helper()
			assert.Equal(t, 2, strings.Count(r.last().Text, unruly), r.last().Text)
			assert.Contains(t, r.last().Text, text)
			assert.Equal(t, []string{link}, r.last().Links)
			assert.False(t, r.last().Unfurls)
		}
		const lines = "a\n# b\n-# c\n> d\n  - e\n1. f\n```\n>>> g"
		m := abi.ChatMessage{Key: "k", Title: unruly, Text: unruly + lines, Link: link, Opens: unruly, Buttons: []abi.ChatButton{{Value: "v", Label: "<!here> @here *"}}}
		m.Posted = r.put(m)
		check(lines)
		assert.Equal(t, "<!here> @here *", r.last().Buttons[0].Label)
		m.Text, m.Outcome = "a\r\nb\x1b\x00", unruly
		r.put(m)
		check("\na\nb\n")

		for _, act := range []abi.ChatAct{*r.read(r.Command(chattest.Ann, "", "status")).Act, r.hear(chattest.Bob, "hello")} {
			must(r, abi.Respond, abi.ChatResponse{Act: act, Text: unruly})
			response := r.Responses()[len(r.Responses())-1]
			assert.Equal(t, []string{act.Account, unruly}, []string{response.Account, response.Text})
		}
		assert.Empty(t, r.Pinged())
	})
}

func TestLongTextIsCutWhole(t *testing.T) {
	onEach(t, func(r *room) {
		t := r.tb
		// The x moves each limit into the middle of a character or an escape.
		for i, long := range []string{
			strings.Repeat("a", 3001), strings.Repeat("😀", 1501), "x" + strings.Repeat("😀", 1501), strings.Repeat("<", 1001), "x" + strings.Repeat("<", 1001),
		} {
			m := abi.ChatMessage{Key: fmt.Sprint(i), Title: long, Text: long, Opens: long, Link: link}
			for n := range 30 {
				m.Buttons = append(m.Buttons, abi.ChatButton{Value: fmt.Sprint(n), Label: long, Recommended: n == 0})
			}
			m.Posted = r.put(m)
			seen := r.last()
			assert.NotEmpty(t, seen.Opens)
			assert.Len(t, seen.Buttons, 25)
			assert.Contains(t, seen.Text, "25 of 30 options")
			m.Outcome = long
			r.put(m)
			must(r, abi.Respond, abi.ChatResponse{Act: *r.read(r.Command(chattest.Ann, "", "status")).Act, Text: long})
			lines := strings.Split(r.last().Text, "\n")
			for _, part := range append(lines[:3], seen.Buttons[1].Label, strings.TrimSuffix(seen.Buttons[0].Label, " (recommended)"), r.Responses()[len(r.Responses())-1].Text) {
				kept, cut := strings.CutSuffix(part, "…")
				assert.True(t, cut && utf8.ValidString(kept) && len(kept) > 5 && strings.HasPrefix(long, kept), "%.20q…%q", part, part[max(len(part)-20, 0):])
			}
			assert.Equal(t, []string{link}, r.last().Links)
		}
		r.put(abi.ChatMessage{Key: "blank", Title: " ", Opens: " ", Buttons: []abi.ChatButton{{Value: "v"}}})
		assert.Equal(t, "v", r.last().Buttons[0].Label)
	})
}

func TestARunHasOneThread(t *testing.T) {
	onEach(t, func(r *room) {
		t := r.tb
		run := abi.ChatMessage{Key: "run", Title: "Run 7", Opens: "Run 7"}
		opened := r.put(run)
		require.Equal(t, r.last().Opens, opened.Thread)
		run.Posted = abi.ChatPosted{Channel: opened.Channel, ID: opened.ID}
		assert.Equal(t, opened, r.put(run), "an edit opens no second thread")

		r.Archive(opened.Thread)
		m := decision()
		m.Thread = opened.Thread
		m.Posted = r.put(m)
		assert.Equal(t, opened.Thread, r.last().Thread)
		assert.Equal(t, opened.Thread, r.read(r.Click(chattest.Ann, m.Posted.ID, "7:1")).Act.Thread)
		assert.Empty(t, r.read(r.Click(chattest.Ann, opened.ID, "7:1")).Act.Thread)

		r.Archive(opened.Thread)
		m.Outcome = "Withdrawn."
		r.put(m)
		assert.Contains(t, r.last().Text, "Withdrawn.")

		r.Lock(opened.Thread)
		for _, thread := range []string{opened.Thread, "12345"} {
			late := abi.ChatMessage{Key: "late", Title: "For another thread", Thread: thread}
			refused(r, abi.RefusedNotFound, abi.PutMessage, late)
			late.Unsure, late.Since = true, r.now().Format(time.RFC3339)
			refused(r, abi.RefusedNotFound, abi.PutMessage, late)
		}
	})
}

func TestAnUnsureTryIsFound(t *testing.T) {
	onEach(t, func(r *room) {
		t := r.tb
		run := r.lose(abi.ChatMessage{Key: "run", Title: "Run 7", Opens: "Run 7"})
		r.wait(time.Hour)
		thread := r.put(run).Thread
		require.Len(t, r.Messages(), 1)
		require.Equal(t, r.last().Opens, thread)

		for i, in := range []string{"", thread} {
			m := decision()
			m.Key, m.Thread = fmt.Sprint(i), in
			chatter := func() {
				for range 120 {
					r.Say(chattest.Bob, in, "chatter")
				}
			}
			chatter()
			m = r.lose(m)
			first := r.last().ID
			r.Copy(first)
			chatter()
			r.wait(time.Hour)
			m.Outcome = "Answered meanwhile."
			assert.Equal(t, first, r.put(m).ID)
			assert.Len(t, r.Messages(), i+2)
			assert.Contains(t, r.last().Text, m.Outcome)
		}

		m := r.lose(decision())
		r.Copy(r.last().ID)
		r.Delete(r.last().ID)
		r.wait(time.Hour)
		assert.Equal(t, r.put(m).ID, r.last().ID, "another bot's copy does not stand in for it")

		r.HideHistory(true)
		m.Key = "unseen"
		assert.Equal(t, r.put(m).ID, r.last().ID)
		assert.Len(t, r.Messages(), 5)
	})
}

func TestADeletedMessageIsPostedAnew(t *testing.T) {
	onEach(t, func(r *room) {
		t := r.tb
		m := decision()
		m.Posted = r.put(m)
		r.Delete(m.Posted.ID)
		m.Outcome = "Ann chose Tabs."
		refused(r, abi.RefusedNotFound, abi.PutMessage, m)
		m.Posted = abi.ChatPosted{}
		assert.Equal(t, r.put(m).ID, r.last().ID)
	})
}

// Only what can never be posted may be refused as invalid, since the host then drops it.
func TestRefusals(t *testing.T) {
	onEach(t, func(r *room) {
		t := r.tb
		r.SetDown(true)
		refused(r, abi.RefusedOther, abi.PutMessage, decision())
		r.SetDown(false)
		r.Limit(1, time.Second)
		assert.Contains(t, refused(r, abi.RefusedOther, abi.PutMessage, decision()), "429")

		twins := decision()
		twins.Buttons[1].Value = twins.Buttons[0].Value
		refused(r, abi.RefusedInvalid, abi.PutMessage, twins)

		must(r, abi.PrepareChat, struct{}{})
		r.token = "wrong"
		assert.Contains(t, strings.ToLower(refused(r, abi.RefusedForbidden, abi.PrepareChat, struct{}{})), "token")
		refused(r, abi.RefusedForbidden, abi.PutMessage, decision())

		r.token, r.chat.Config = r.Token(), strings.Replace(r.chat.Config, "800", "801", 1)
		assert.Contains(t, refused(r, abi.RefusedForbidden, abi.PutMessage, decision()), "check the")
		assert.Empty(t, r.Messages())
	})
}

func TestPeopleAreHeardAsTheyTyped(t *testing.T) {
	onEach(t, func(r *room) {
		t := r.tb
		const typed = "tell run-7 if a < b && c > d, see https://x.example/?a=1&b=2 &lt;"
		assert.Equal(t, typed, r.read(r.Command(chattest.Ann, "", typed)).Act.Command)
		assert.Equal(t, "help", r.read(r.Command(chattest.Ann, "", " ")).Act.Command)
		act := r.hear(chattest.Bob, typed)
		assert.Equal(t, []string{chattest.Bob, typed}, []string{act.Account, act.Message})
	})
}

func FuzzDelivery(f *testing.F) {
	var rooms []*room
	for _, start := range chattest.All {
		r := newRoom(f, start)
		rooms = append(rooms, r)
		said, _ := r.Say(chattest.Ann, "", "<a> https://b.example")
		for _, d := range []chattest.Delivery{r.Ping(), r.Click(chattest.Ann, r.put(decision()).ID, "7:1"), r.Command(chattest.Ann, "", "status"), said} {
			f.Add(d.Body)
			f.Add(d.Body[:len(d.Body)/2])
		}
	}
	for _, body := range []string{"null", "[]", "%zz", "payload=null", "command=", `{"type":2,"data":{"name":"sluice","options":[{"value":1}]}}`, `{"type":"event_callback"}`} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, r := range rooms {
			got, refusal := sdktest.AskChat(t, r.Plugin(), r.chat, abi.ReadDelivery, abi.Webhook{Body: body})
			if refusal != nil {
				assert.Equal(t, abi.RefusedInvalid, refusal.Code)
			} else if act := got.Act; act != nil {
				assert.True(t, act.ID != "" && act.Account != "", "%+v", act)
				assert.Equal(t, 1, min(len(act.Button), 1)+min(len(act.Command), 1)+min(len(act.Message), 1), "%+v", act)
			}
		}
	})
}
