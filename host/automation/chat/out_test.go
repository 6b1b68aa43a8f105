package chat_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/host/work/decision"
	"github.com/sluice/sluice/internal/chattest"
	"github.com/sluice/sluice/store"
)

func TestDecisions_AreEditedHoweverTheyEnd(t *testing.T) {
	inOne(t, chattest.Slack, `"console_url": "https://console.test/"`, func(r *room) {
		t := r.t
		answered, withdrawn := r.ask("r", "one"), r.ask("r", "two") // before chat's first pass
		r.ask("s", "three")
		m := r.posted(3)
		assert.Regexp(t, `(?s)Decision 1, of run r.*one.*2\. End the run.*ends run r as failed`, m[0].Text)
		assert.Equal(t, []string{"https://console.test/runs/r"}, m[0].Links)
		require.Len(t, m[0].Buttons, 2)
		assert.True(t, m[0].Buttons[0].Recommended)
		require.NotEmpty(t, m[0].Opens)
		assert.Equal(t, []string{"", m[0].Opens, ""}, []string{m[0].Thread, m[1].Thread, m[2].Thread}, "each run has one thread")

		requests := r.fake.Requests()
		r.wait(time.Hour)
		r.posted(3)
		assert.Equal(t, requests, r.fake.Requests(), "with no news and no triggers, nothing is asked")

		_, err := r.local.Decide(t.Context(), run.Answer{Decision: answered.ID, Choice: "1", Remark: "Go on"}, false)
		require.NoError(t, err)
		r.update(func(tx *store.Tx) error { return decision.Withdraw(tx, withdrawn, "olga") })
		r.posted(3)
		r.wait(100 * time.Hour) // which leaves no event
		for i, m := range r.posted(3) {
			assert.Regexp(t, []string{`Answered by olga: Try again\s+Go on`, "Withdrawn", "Expired"}[i], m.Text)
			assert.Empty(t, m.Buttons)
			assert.Equal(t, 1, m.Edits)
		}
		assert.Contains(t, r.do(r.fake.Click(ann, m[0].ID, m[0].Buttons[1].Value)), "olga has already answered decision 1")
		assert.Contains(t, r.do(r.fake.Click(ann, m[2].ID, m[2].Buttons[0].Value)), "decision 3 is expired")
	})
}

func TestPost_LosesAndDoublesNothing(t *testing.T) {
	inOne(t, chattest.Slack, ``, func(r *room) {
		t := r.t
		r.fake.SetDown(true)
		first := r.ask("r", "one")
		r.ask("r", "two")
		require.ErrorIs(t, r.pass(), fault.Unavailable)
		require.ErrorIs(t, r.pass(), fault.Unavailable, "it is still failing while it pauses")
		assert.Equal(t, 2, r.health().Unsent)
		_, err := r.local.Decide(t.Context(), run.Answer{Decision: first.ID, Choice: "1"}, false)
		require.NoError(t, err)

		r.wait(72 * time.Hour)
		r.fake.SetDown(false)
		r.env["CHAT_TOKEN"], r.Service = "a-wrong-token", r.another()
		err = r.pass()
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "a-wrong-token")

		r.env["CHAT_TOKEN"], r.Service = r.fake.Token(), r.another()
		r.fake.LoseAnswer()
		require.Error(t, r.pass())
		r.Service = r.another() // as after a kill between the post and its receipt
		m := r.posted(2)
		assert.Contains(t, m[0].Text, "Answered by olga")
		assert.Equal(t, m[0].Opens, m[1].Thread)
		assert.Equal(t, "Chat on "+r.fake.Plugin()+" is up to date.", r.health().Text)

		r.fake.Limit(1, time.Minute)
		r.ask("s", "three")
		require.ErrorIs(t, r.pass(), fault.RateLimited)
		requests := r.fake.Requests()
		r.wait(time.Hour) // the client's own clock stands
		require.ErrorIs(t, r.pass(), fault.RateLimited)
		assert.Equal(t, requests, r.fake.Requests(), "Retry-After is obeyed")
		r.Service = r.another()
		r.posted(3)
	})
}

func TestPost_ReplacesWhatSomebodyHasRemoved(t *testing.T) {
	inOne(t, chattest.Discord, ``, func(r *room) {
		t := r.t
		d := r.ask("r", "one")
		r.fake.Delete(r.posted(1)[0].ID)
		r.update(func(tx *store.Tx) error { d.Text = "and more"; return tx.SaveQuestion(d) })
		r.wait(time.Minute)
		m := r.posted(1)[0]
		assert.Contains(t, m.Text, "and more")

		r.fake.Lock(m.Opens)
		r.ask("r", "two")
		assert.Contains(t, r.posted(2)[1].Text, "two")
	})
}

func TestPost_PingsNobodyAndKeepsKeysBack(t *testing.T) {
	inOne(t, chattest.Discord, ``, func(r *room) {
		t := r.t
		key := "ghp_" + "x7Kq9ZtR2mVb8LcN4wYd6HsJ1pFg3AeU5iOo"
		r.ask("r", "@everyone @here <!channel> <@"+ann+"> <@&7> \x1b[2J"+strings.Repeat("é*", 3000))
		r.ask("r", "Use "+key)
		m := r.posted(2)
		assert.Empty(t, r.fake.Pinged())
		assert.Contains(t, m[0].Text, "End the run", "a long question leaves room for its options")
		assert.NotContains(t, m[0].Text, "\x1b")
		assert.Contains(t, m[1].Text, note.Withheld)
		assert.Len(t, m[1].Buttons, 2)
		status := r.command(ann, "status")
		assert.Contains(t, status, "Needs you (2)")
		assert.NotContains(t, status+m[1].Text, key)
		assert.Empty(t, r.fake.Pinged())

		r.Withhold = func(context.Context, ...*string) error { return fault.PluginFailed.New("the gate is broken") }
		r.ask("r", "three")
		require.ErrorIs(t, r.pass(), fault.PluginFailed)
		assert.Len(t, r.fake.Messages(), 2, "what could not be screened waits")
	})
}

func TestStatus_HasNoPartOfAKeyWhereItIsCut(t *testing.T) {
	t.Parallel()
	r := newRoom(t, chattest.Slack(t), ``)
	const body = "x7Kq9ZtR2mVb8LcN4wYd6HsJ1pFg3AeU5iOo"
	for _, text := range []string{
		strings.Repeat("a ", 170) + "ghp_" + body,
		strings.Repeat("a ", 180) + "ghp_" + body,
		strings.Repeat("a ", 100) + "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(body+body[:28]+"\n", 9) + "-----END PRIVATE KEY-----",
	} {
		r.ask("r", text)
	}
	status := r.command(ann, "status")
	assert.Contains(t, status, "a a…")
	assert.NotContains(t, status, body[:4])
}

func TestTest_FindsOutIfAPostCouldBeDoubled(t *testing.T) {
	inEach(t, ``, func(r *room) {
		t := r.t
		_, err := r.Test(t.Context(), "olga")
		require.NoError(t, err)
		assert.Contains(t, r.posted(1)[0].Text, "Sluice can post here")
		r.fake.HideHistory(true)
		_, err = r.Test(t.Context(), "olga")
		assert.ErrorContains(t, err, "cannot find its own message")
	})
}

func TestGather_PostsOnlyWhatNeedsAPersonAndTheDigest(t *testing.T) {
	t.Parallel()
	r := newRoom(t, chattest.Slack(t), ``)
	r.project.Enforce(`{}`)
	r.project.Do(work.Spec{ID: "a"}, "a.txt", "a")
	r.posted(0)
	state, err := store.Read(t.Context(), r.DB, (*store.Tx).ChatState)
	require.NoError(t, err)
	assert.Zero(t, state, "while it is off, nothing is written")
	assert.Zero(t, r.fake.Requests())

	zone, err := time.LoadLocation("Asia/Tokyo")
	require.NoError(t, err)
	r.project.Enforce(r.policy(`"digest": {"schedule": "` + r.now().Add(2*time.Hour).In(zone).Format("15:04") + `", "time_zone": "Asia/Tokyo"}`))
	r.project.Begin(work.Spec{ID: "b"})
	assert.Regexp(t, `(?s)Needs you: Task a.*waits for.*Next: sluice work`, r.posted(1)[0].Text)
	r.wait(time.Hour)
	r.posted(1)
	r.wait(74 * time.Hour)
	assert.Regexp(t, `(?s)Needs you \(1\).*Task a.*Running: nothing`, r.posted(2)[1].Text, "one digest stands for those that were missed")
	r.wait(time.Hour)
	r.posted(2)

	r.update(func(tx *store.Tx) error {
		task, err := tx.Task("a")
		require.NoError(t, err)
		return work.Move(tx, &task, work.Cancelled, "olga", "")
	})
	assert.Contains(t, r.posted(2)[0].Text, "no longer waits")
	status, err := api.Status(t.Context(), r.local.Client)
	require.NoError(t, err)
	assert.WithinDuration(t, r.now().Add(22*time.Hour), status.Chat.NextDigest.Std(), 2*time.Minute)
}

func TestGather_FollowsThePolicyToAnotherService(t *testing.T) {
	t.Parallel()
	r := newRoom(t, chattest.Slack(t), ``)
	r.ask("r", "one")
	r.posted(1)
	r.project.Enforce(strings.Replace(r.policy(``), `{"channel":`, "{ // ours\n"+`"channel" : `, 1))
	r.posted(1) // the same settings, however they are laid out
	r.fake = chattest.Discord(t)
	r.env["CHAT_TOKEN"] = r.fake.Token()
	r.project.Enforce(strings.Replace(r.policy(``), `"secret_env": "CHAT_SECRET",`, "", 1))
	m := r.posted(1)[0]
	assert.Empty(t, m.Buttons, "no click could be verified")
	assert.Contains(t, m.Text, "sluice decide 1 OPTION")
	assert.ErrorIs(t, r.receive(r.fake.Ping()), fault.NotFound)
}
