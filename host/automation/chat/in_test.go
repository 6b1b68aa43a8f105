package chat_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/automation/chat"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/chattest"
	"github.com/sluice/sluice/store"
)

func TestReceive_ChecksTheSignatureAndTheTime(t *testing.T) {
	inEach(t, ``, func(r *room) {
		t := r.t
		answer, err := r.Receive(r.fake.Ping().Request(t.Context(), "/chat"))
		require.NoError(t, err)
		assert.NotEmpty(t, answer)

		pause := r.fake.Command(ann, "", "pause")
		for name, spoil := range map[string]func(*chattest.Delivery){
			"another body": func(d *chattest.Delivery) { d.Body = strings.Replace(d.Body, "pause", "start", 1) },
			"no headers":   func(d *chattest.Delivery) { clear(d.Header) },
			"another time": func(d *chattest.Delivery) {
				for name := range d.Header {
					if strings.HasSuffix(name, "Timestamp") {
						d.Header.Set(name, "0"+d.Header.Get(name))
					}
				}
			},
		} {
			d := chattest.Delivery{Header: pause.Header.Clone(), Body: pause.Body}
			spoil(&d)
			assert.ErrorContains(t, r.receive(d), "signature is missing or wrong", name)
		}
		for _, skew := range []time.Duration{6 * time.Minute, -6 * time.Minute} {
			r.wait(skew)
			assert.ErrorContains(t, r.receive(pause), "more than 5m0s from now")
			r.wait(-skew)
		}
		assert.ErrorIs(t, r.receive(r.fake.Sign(strings.Repeat(" ", 1<<20+1))), fault.TooLarge)
		assert.ErrorIs(t, r.receive(r.fake.Sign(`{"type": [`)), fault.Invalid)
		assert.Empty(t, r.do())

		assert.Equal(t, "All work is paused. Let it go on with /sluice resume.", r.do(pause, pause))
		assert.Equal(t, "Work goes on.", r.command(ann, "Resume"))
		assert.Empty(t, r.do(pause), "a replay does nothing")
		assert.Equal(t, []string{"ann"}, r.actors("work.paused"))

		r.env["CHAT_SECRET"], r.Service = "", r.another()
		assert.ErrorIs(t, r.receive(pause), fault.Unavailable)
		_, err = r.Hooked(t.Context())
		assert.ErrorContains(t, err, "CHAT_SECRET is not set")
	})
}

func TestCommands_CallTheOperations(t *testing.T) {
	inOne(t, chattest.Discord, ``, func(r *room) {
		t := r.t
		r.ask("r", "one")
		r.ask("s", "two")
		m := r.posted(2)
		assert.Contains(t, r.do(r.fake.Click(ann, m[0].ID, m[0].Buttons[0].Value)), "Decision 1 is answered.")
		assert.Contains(t, r.command(ann, "answer 2 retry Use v2"), "Decision 2 is answered.")
		assert.Equal(t, []string{"ann", "ann"}, r.actors("decision.answered"))
		assert.Regexp(t, `Answered by ann: Try again\s+Use v2`, r.fake.Messages()[1].Text)

		assert.Contains(t, r.command(ann, "tell r Use tabs"), "The message is kept")
		assert.Equal(t, []string{"ann: Use tabs"}, r.told("r"))
		if r.fake.Plugin() == "discord" { // Slack has no commands in threads
			r.do(r.fake.Command(ann, m[1].Opens, "tell Use spaces"), r.fake.Command(ann, m[1].Opens, "tell r And hurry"))
			assert.Equal(t, []string{"ann: Use spaces"}, r.told("s"))
			assert.Len(t, r.told("r"), 2)
		}
		for words, want := range map[string]string{
			"":             "/sluice tell RUN TEXT",
			"stats":        `did you mean "status"`,
			"answer one 1": "Write: /sluice answer",
			"answer 9 1":   "there is no decision 9",
			"tell r":       "Write: /sluice tell",
			"tell q Hurry": `no run "q"`,
			"start Tidy":   "no agent",
		} {
			assert.Contains(t, r.command(ann, words), want)
		}
		assert.Contains(t, r.do(r.fake.Click(ann, m[0].ID, "1:1")), "belongs to no decision")
	})
}

func TestStrangers_AreRefusedIgnoredAndPardoned(t *testing.T) {
	t.Parallel()
	r := newRoom(t, chattest.Slack(t), `"triggers": [{"match": "^halt$", "command": "pause"}]`)
	r.ask("r", "one")
	m := r.posted(1)[0]
	click := r.fake.Click(bob, m.ID, m.Buttons[1].Value)
	assert.Regexp(t, `^Only operators.* 1002, [^\n]*$`, r.do(click, click, click, click, click), "a repeat counts once")
	assert.Empty(t, r.say(bob, "", "halt"), "chatter is no refusal")
	for _, words := range []string{"status", "pause", "pardon " + bob} {
		assert.Regexp(t, `^Only operators[^\n]*$`, r.command(bob, words))
	}
	assert.Contains(t, r.command(bob, "help"), "ignored for an hour")
	assert.Empty(t, r.command(bob, "status"))
	require.Len(t, r.health().Ignored, 1)
	assert.Empty(t, append(r.actors("decision.answered"), r.actors("work.paused")...))

	assert.Contains(t, r.command(ann, "pardon "+bob), "is pardoned")
	assert.Equal(t, []string{"ann"}, r.actors("chat.pardoned"))
	assert.Contains(t, r.command(ann, "pardon "+bob), "has not been refused")
	for range 5 {
		assert.Contains(t, r.command(bob, "status"), "Only operators")
	}
	assert.Len(t, r.health().Ignored, 1)
	r.wait(61 * time.Minute)
	assert.Empty(t, r.health().Ignored)

	r.update(func(tx *store.Tx) error {
		return tx.EditChatState(func(state *store.ChatState) error {
			for range 200 {
				state.Strangers = append(state.Strangers, store.ChatStranger{Until: tx.Now().Add(time.Hour)})
			}
			return nil
		})
	})
	assert.Empty(t, r.command(bob, "status"), "the record is full")
	assert.Contains(t, r.command(ann, "status"), "Needs you")
}

func TestTriggers_ActOnceAndRest(t *testing.T) {
	inOne(t, chattest.Discord, `"triggers": [{"match": "(?s)^ci is red: (?P<why>.+)", "command": "tell r Mend ${why}", "cooldown": "10m"}]`, func(r *room) {
		t := r.t
		r.ask("r", "ci is red: the bot's own words")
		r.fake.Say(ann, "", "ci is red: from before")
		thread := r.posted(1)[0].Opens
		r.wait(time.Second)
		assert.Empty(t, r.say(ann, "", "good morning")+r.say(bob, "", "ci is red: bob"))

		first, delivered := r.fake.Say(ann, "", "ci is red: $1 it\npause")
		second, _ := r.fake.Say(ann, "", "ci is red: $1 it\npause")
		var hosts sync.WaitGroup
		for _, d := range []chattest.Delivery{first, second} {
			host := r.another()
			hosts.Go(func() {
				if assert.NoError(t, host.Listen(t.Context())); delivered {
					_, err := host.Receive(d.Request(t.Context(), "/chat"))
					assert.NoError(t, err)
				}
			})
		}
		hosts.Wait()
		assert.Equal(t, 1, strings.Count(r.do(), "That trigger rests until"))
		assert.Equal(t, []string{"ann: Mend $1 it\npause"}, r.told("r"))

		r.wait(11 * time.Minute)
		assert.Contains(t, r.say(ann, thread, "ci is red: again"), "The message is kept")
	})
}

// slowStart is an operator whose start lasts until it is let go.
type slowStart struct {
	chat.Operator
	began chan string
}

func (o slowStart) Start(ctx context.Context, goal string) ([]string, error) {
	o.began <- goal
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAct_NeitherWaitsForASlowOneNorRepeatsIt(t *testing.T) {
	t.Parallel()
	r := newRoom(t, chattest.Discord(t), ``)
	as, began := r.As, make(chan string, 2)
	r.As = func(name string) chat.Operator { return slowStart{as(name), began} }
	require.NoError(t, r.receive(r.fake.Command(ann, "", "start Tidy up")))
	ctx, kill := context.WithCancel(t.Context())
	var acting sync.WaitGroup
	acting.Go(func() { assert.ErrorIs(t, r.Act(ctx), context.Canceled) })
	assert.Equal(t, "Tidy up", <-began)

	require.NoError(t, r.receive(r.fake.Command(ann, "", "pause")))
	require.NoError(t, r.ActQuickly(t.Context()))
	assert.Len(t, r.actors("work.paused"), 1)
	kill()
	acting.Wait()
	assert.Contains(t, r.do(), "may or may not be done")
	assert.Empty(t, began)
}

func TestAct_HeedsWhatHasChangedSinceTheActCame(t *testing.T) {
	t.Parallel()
	r := newRoom(t, chattest.Slack(t), ``)
	r.SetPluginTime(0) // a plugin that is cold
	pause := r.fake.Command(ann, "", "pause")
	assert.Equal(t, 1, strings.Count(r.do(pause, pause), "All work"))
	r.SetPluginTime(time.Minute)

	r.leader.Release()
	require.NoError(t, r.receive(r.fake.Command(ann, "", "resume")))
	require.NoError(t, r.Respond(t.Context()))
	assert.Equal(t, 1, r.health().Acts)
	r.wait(2 * time.Hour)
	assert.Regexp(t, `(?s)No conductor is running.*this was not done`, r.do())

	var err error
	r.leader, err = r.DB.Lock(t.Context(), run.ConductorLock)
	require.NoError(t, err)
	require.NoError(t, r.receive(r.fake.Command(ann, "", "resume")))
	r.project.Enforce(strings.Replace(r.policy(``), `"`+ann+`"`, `"`+bob+`"`, 1))
	assert.Contains(t, r.do(), "no longer an operator's")
	assert.Empty(t, r.actors("work.resumed"))
}
