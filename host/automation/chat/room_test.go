package chat_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/automation/chat"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/chattest"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/reviewtest"
	"github.com/sluice/sluice/internal/soak"
	"github.com/sluice/sluice/store"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// Ann is an operator, and Bob is not.
const ann, bob = chattest.Ann, chattest.Bob

// room is a project whose chat is a fake, with the real plugin and the real operations. A conductor
// holds its lock, and the test calls its passes.
type room struct {
	*chat.Service
	fake    chattest.Service
	project *reviewtest.Project
	local   api.Local
	env     map[string]string
	leader  *store.Lock

	t     *testing.T
	ahead atomic.Int64
	heard int
}

// inEach runs a test for each service, under a policy whose chat has more keys.
func inEach(t *testing.T, keys string, test func(*room)) {
	t.Helper()
	t.Parallel()
	for i, start := range chattest.All {
		t.Run([]string{"discord", "slack"}[i], func(t *testing.T) {
			t.Parallel()
			test(newRoom(t, start(t), keys))
		})
	}
}

// inOne is inEach for what the plugins' own tests show both to do alike. Only a soak takes the other service too.
func inOne(t *testing.T, start func(testing.TB) chattest.Service, keys string, test func(*room)) {
	t.Helper()
	if soak.On {
		inEach(t, keys, test)
		return
	}
	t.Parallel()
	test(newRoom(t, start(t), keys))
}

func newRoom(t *testing.T, fake chattest.Service, keys string) *room {
	t.Helper()
	r := &room{t: t, fake: fake, env: map[string]string{"CHAT_TOKEN": fake.Token() + "\r\n", "CHAT_SECRET": fake.Secret()}}
	r.project = reviewtest.New(t, r.policy(keys))
	env := api.Env{
		Dir: r.project.Dir, DB: r.project.Review.DB.Address(), Caller: work.Caller{Name: "olga", Operator: true}, Log: hclog.NewNullLogger(), Progress: func(string) {},
	}
	var err error
	r.local, err = env.OpenLocal(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.local.Close()) })
	r.Service = r.another()
	r.DB.Clock = r.now
	fake.SetClock(r.now)
	r.leader, err = r.DB.Lock(t.Context(), run.ConductorLock)
	require.NoError(t, err)
	t.Cleanup(func() { r.leader.Release() })
	_, err = r.Hooked(t.Context())
	require.NoError(t, err)
	return r
}

func (r *room) policy(keys string) string {
	return fmt.Sprintf(`{"chat": {"use": %q, "url": %q, "with": %s, "secret_env": "CHAT_SECRET", "operators": {%q: "ann"}, %s}}`,
		r.fake.Plugin(), r.fake.API(), r.fake.Config(), ann, keys)
}

// another returns the service as a new process has it, but with the plugins loaded.
func (r *room) another() *chat.Service {
	s := r.local.Chat(func(name string) string { return r.env[name] })
	s.Loader, s.Withhold = reviewtest.Loader(r.t), r.project.Review.Memory.Withhold
	s.SetPluginTime(time.Minute)
	return s
}

func (r *room) now() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }

func (r *room) wait(d time.Duration) { r.ahead.Add(int64(d)) }

func (r *room) update(change func(*store.Tx) error) {
	r.t.Helper()
	require.NoError(r.t, r.DB.Update(r.t.Context(), change))
}

// ask opens a decision of a run, which it makes if need be. The options are to retry and to abort.
func (r *room) ask(id, text string) (d run.Decision) {
	r.t.Helper()
	r.update(func(tx *store.Tx) error {
		asker, err := tx.Run(id)
		if errors.Is(err, store.ErrNotFound) {
			asker = run.Run{ID: id, Board: "of-" + id, Status: run.Stopped, Note: run.StoppedBy + "olga"}
			err = errors.Join(r.project.Review.Work.EnsureBoard(tx, asker.Board), tx.AddRun(&asker))
		}
		if err == nil {
			d, err = run.Ask(tx, asker, policy.Factory{DecisionTTL: policy.Duration{Duration: 100 * time.Hour}}, run.Question{Cause: run.Outage, Agent: text, Reason: text})
		}
		return err
	})
	return d
}

func (r *room) pass() error {
	var errs []error
	for _, pass := range []func(context.Context) error{r.Gather, r.Listen, r.ActQuickly, r.Act, r.ActQuickly, r.Gather, r.Post, r.Respond} {
		errs = append(errs, pass(r.t.Context()))
	}
	return errors.Join(errs...)
}

// posted does a pass, and returns the bot's messages, of which there must be so many.
func (r *room) posted(n int) []chattest.Message {
	r.t.Helper()
	require.NoError(r.t, r.pass())
	messages := r.fake.Messages()
	require.Len(r.t, messages, n)
	return messages
}

func (r *room) receive(d chattest.Delivery) error {
	_, err := r.Receive(d.Request(r.t.Context(), "/chat"))
	return err
}

// do takes deliveries, does a pass, and returns the new responses.
func (r *room) do(deliveries ...chattest.Delivery) string {
	r.t.Helper()
	for _, d := range deliveries {
		require.NoError(r.t, r.receive(d))
	}
	require.NoError(r.t, r.pass())
	var texts []string
	for _, response := range r.fake.Responses()[r.heard:] {
		texts = append(texts, strings.ReplaceAll(response.Text, "\u200b", ""))
	}
	r.heard += len(texts)
	return strings.Join(texts, "\n")
}

func (r *room) command(account, words string) string {
	r.t.Helper()
	return r.do(r.fake.Command(account, "", words))
}

func (r *room) say(account, thread, text string) string {
	r.t.Helper()
	if d, delivered := r.fake.Say(account, thread, text); delivered {
		return r.do(d, d)
	}
	return r.do()
}

func (r *room) health() chat.Condition {
	r.t.Helper()
	h, err := api.ChatStatus(r.t.Context(), r.local.Client)
	require.NoError(r.t, err)
	return h
}

// actors returns those of the events of a kind, oldest first.
func (r *room) actors(kind store.EventKind) (names []string) {
	r.t.Helper()
	events, err := r.local.Overview().Events(r.t.Context(), 0, 1000)
	require.NoError(r.t, err)
	for _, e := range events {
		if e.Kind == kind {
			names = append(names, e.Actor)
		}
	}
	return names
}

func (r *room) told(id string) (texts []string) {
	r.t.Helper()
	messages, err := store.Read(r.t.Context(), r.DB, func(tx *store.Tx) ([]store.Message, error) { return tx.Messages(id) })
	require.NoError(r.t, err)
	for _, m := range messages {
		texts = append(texts, m.Author+": "+m.Text)
	}
	return texts
}
