//go:build e2e && linux

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/automation/chat"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/internal/chattest"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/soak"
	"github.com/sluice/sluice/store"
)

func chatKey(fake chattest.Service) string {
	return fmt.Sprintf(`"chat": {"use": %q, "url": %q, "with": %s, "secret_env": "CHAT_SECRET", "operators": {%q: "ann"}}`, fake.Plugin(), fake.API(), fake.Config(), chattest.Ann)
}

func TestChat_StartsARunAndAnswersItsQuestion(t *testing.T) {
	t.Parallel()
	program, err := builtSluice()
	require.NoError(t, err)
	fake := chattest.Discord(t)
	p := &plant{gittest.New(t), t, program, t.TempDir(), []string{"CHAT_TOKEN=" + fake.Token(), "CHAT_SECRET=" + fake.Secret()}}
	p.Write("plan.sh", `echo '{"task_id": "a", "title": "A"}' | sluice report plan -`)
	p.Write("dev.sh", `case $(cat) in
		*'Answer from ann'*) echo "[$CHAT_TOKEN$CHAT_SECRET]" > a ;;
		*) sluice report question 'Delete the table, @everyone?' --option Yes --option No ;;
		esac`)
	p.Write(".sluice/policy.jsonc", `{"gates": [], "sandbox": {"env": ["CHAT_*"]}, `+chatKey(fake)+`,
		"agents": {"lead": {"use": "command", "with": {"argv": ["sh", "plan.sh"]}}, "dev": {"use": "command", "with": {"argv": ["sh", "dev.sh"]}},
			"bot": {"use": "command", "with": {"argv": ["sh", "-c", "sluice report review --verdict PASS"]}}},
		"factory": {"pools": {"plan": ["lead"], "implement": ["dev"], "review": ["bot"]}}}`)
	p.Commit("Start")
	p.must("init", "--yes")
	p.must("chat", "test")
	require.Len(t, fake.Messages(), 1)
	deliver := func(url string, d chattest.Delivery) {
		response, err := http.DefaultClient.Do(d.Request(t.Context(), url))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
	}

	leader := p.start(`"conducting"`, "conduct", "--listen", "127.0.0.1:0")
	deliver(leader.find(`\{"url":"(.*?)"`), fake.Command(chattest.Ann, "", "start Tidy up"))
	until(t, "she has a response", func() bool { return len(fake.Responses()) > 0 })
	require.Regexp(t, `^Run \w+ `, fake.Responses()[0].Text)
	until(t, "the question is posted", func() bool { return len(fake.Messages()) == 2 })
	asked := fake.Messages()[1]
	assert.Contains(t, asked.Text, "Delete the table")
	assert.Empty(t, fake.Pinged())
	leader.kill()

	// A server keeps the click until a conductor comes.
	server, url := p.server("--profile", "agents")
	deliver(url+"/chat", fake.Click(chattest.Ann, asked.ID, asked.Buttons[1].Value))
	until(t, "she is told so", func() bool {
		return slices.ContainsFunc(fake.Responses(), func(r chattest.Response) bool { return strings.Contains(r.Text, "No conductor is running") })
	})
	assert.Equal(t, 1, printed[chat.Condition](p, "chat", "status").Acts)
	p.must("conduct", "--once")

	r := printed[[]run.Run](p, "run", "list")[0]
	assert.Equal(t, []any{run.Succeeded, "ann"}, []any{r.Status, r.StartedBy})
	assert.Equal(t, "[]", strings.TrimSpace(p.Git("show", r.Branch+":a")), "the agent has neither secret")
	messages := fake.Messages()
	require.Len(t, messages, 3)
	assert.Contains(t, messages[1].Text, "Answered by ann: No")
	assert.Contains(t, messages[2].Text, "waits to be landed")
	assert.Equal(t, asked.Opens, messages[2].Thread)
	assert.NotContains(t, leader.said()+server.said(), fake.Token())
}

func TestConsole_PardonsAnAccountInChat(t *testing.T) {
	t.Parallel()
	c := newFactory(t, `"gates": [], `+chatKey(chattest.Slack(t)), `{}`)
	db, err := store.Open(t.Context(), filepath.Join(c.repo.Dir, ".git", "sluice", "sluice.db"))
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.Update(t.Context(), func(tx *store.Tx) error {
		return tx.EditChatState(func(state *store.ChatState) error {
			state.Strangers = []store.ChatStranger{{Account: chattest.Bob, Name: "<b>bob</b>", Refusals: 5, Until: tx.Now().Add(time.Hour)}}
			return nil
		})
	}))
	assert.Contains(t, string(c.sluice("status")), "Chat on slack waits for a conductor and ignores 1 account.")
	assert.Regexp(t, `1001 is ann\nIgnored until \S+ 1002 <b>bob</b>`, string(c.sluice("chat", "status")))

	if !soak.On { // the test of every page opens this one too
		return
	}
	b := c.openConsole()
	b.visit("/chat")
	b.awaitText("#ignored", "<b>bob</b>")
	b.audit("chat")
	b.click("#ignored button")
	b.awaitText("#ignored", "None.")
}
