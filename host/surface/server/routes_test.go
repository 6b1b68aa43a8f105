package server

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/surface/web"
	"github.com/sluice/sluice/host/sys/telemetry"
	"github.com/sluice/sluice/host/team/auth"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/frozen"
	"github.com/sluice/sluice/store"
)

// whoMay use each of the agents' routes. It is written out apart from the server's own declarations. An operator may do all but a turn's and a guest's.
var whoMay = map[string]string{
	"read implement review plan turn": "/mcp hello policy/module board/list board/status work/list work/status work/log work/survey work/diff work/reviewed " +
		"guard/paths guard/files guard/any impact note/search note/list note/show note/brief session/show session/list note/entities job/list job/show",
	"implement review plan turn": "note/add note/mark",
	"implement review plan":      "work/recheck work/land session/start session/end session/leave",
	"implement":                  "work/claim work/renew work/keep-alive work/join work/lease work/release work/yield work/submit work/withhold session/hand-over session/desert",
	"review":                     "work/approve work/accept work/withdraw",
	"plan":                       "board/create work/create work/edit work/import work/decompose work/cancel work/retry",
	"operator": "work/recover work/override overview pause resume run/stop chat/status chat/pardon note/embed " +
		"job/pause job/resume job/rehearse job/ask job/attend",
	"guest": "change/receive impact/span",
	"turn":  "report/plan report/review report/question report/brief report/facts report/lease",
}

var publicPatterns = []string{"GET /{$}", "GET /boards/{id}", "GET /api/boards", "GET /api/boards/{id}", "GET /assets/"}

// turnToken is the credential of an attempt that runs.
func (o *office) turnToken() string {
	token, err := store.Write(o.t.Context(), o.DB, func(tx *store.Tx) (work.Token, error) {
		a := store.Attempt{Run: "r", Role: "review", Pin: store.Pin{Agent: "bot"}}
		require.NoError(o.t, errors.Join(tx.AddRun(&store.Run{ID: "r", Board: work.DefaultBoard, Dir: o.t.TempDir()}), tx.AddAttempt(&a)))
		token := a.Mint()
		a.State = store.AttemptRunning
		return token, tx.SaveAttempt(a)
	})
	require.NoError(o.t, err)
	return string(token)
}

func TestEveryRouteOfEveryProfileForEveryRole(t *testing.T) {
	o := newOffice(t)
	tokens := map[string]string{"nobody": "", "stranger": strings.Repeat("0", 64), "turn": o.turnToken()}
	for _, role := range auth.Grantable() {
		tokens[string(role)] = o.token(role)
	}
	allowed := map[string]string{}
	for roles, names := range whoMay {
		for name := range strings.FieldsSeq(names) {
			if name[0] != '/' {
				name = "POST /v1/" + name
			}
			allowed[name] = roles
		}
	}
	own := map[Profile]web.Routes{Public: publicRoutes(nil)}
	for _, profile := range []Profile{Agents, Operator} {
		s, err := open(t.Context(), o.env, o.options(profile), "http://127.0.0.1:1")
		require.NoError(t, err)
		defer s.close() //nolint:errcheck // Only its patterns are of use.
		own[profile] = s.routes
	}
	require.ElementsMatch(t, append(slices.Collect(maps.Keys(allowed)), "/", webhookRoute, chatRoute), slices.Collect(maps.Keys(own[Agents])))
	require.ElementsMatch(t, publicPatterns, slices.Collect(maps.Keys(own[Public])))

	var promised []frozen.Fact
	recorder, err := telemetry.Enable(t.Context(), "test", func(error) {})
	require.NoError(t, err)
	own["monitor"] = Monitor{}.routes(t.Context(), recorder)
	for profile, routes := range own {
		for pattern := range routes {
			if method, path, ok := strings.Cut(pattern, " "); !ok {
				promised = append(promised, frozen.Fact{Of: string(profile), Name: pattern})
			} else if !strings.HasPrefix(path, "/v1/") { // those are for Sluice's own client
				promised = append(promised, frozen.Fact{Of: string(profile) + " " + method, Name: path})
			}
		}
	}
	delete(own, "monitor")
	frozen.Require(t, "../../..", "routes", promised)

	public := http.NewServeMux() // its handlers need a database role, as the end-to-end tests have
	for pattern := range own[Public] {
		public.HandleFunc(pattern, func(http.ResponseWriter, *http.Request) {})
	}
	stand := httptest.NewServer(public)
	defer stand.Close()
	urls := map[Profile]string{Agents: o.serve(o.options(Agents)), Operator: o.serve(o.options(Operator)), Public: stand.URL}

	for _, routes := range own {
		for pattern := range routes {
			if pattern == "/" || pattern == "GET /" || strings.HasSuffix(pattern, " /api/") || strings.Contains(pattern, " /auth/") { // fallbacks, and signing in
				continue
			}
			line := strings.NewReplacer("{$}", "", "{id}", "x", "/mcp", "POST /mcp", "/assets/", "/assets/icon.svg").Replace(pattern)
			for profile, url := range urls {
				for role, token := range tokens {
					// No header but the token's says who calls.
					got := o.askAs(token, strings.Replace(line, " ", " "+url, 1), "{}", "X-Forwarded-User", "root", "X-Forwarded-Groups", "ops", "Remote-User", "root")
					where := fmt.Sprintf("%s, on %s, as %s: %.200s", pattern, profile, role, got.body)
					_, has := own[profile][pattern]
					may := role == "operator" && allowed[pattern] != "turn" && allowed[pattern] != "guest" || slices.Contains(strings.Fields(allowed[pattern]), role)
					switch {
					case has && (profile == Public || web.IsOpen(pattern)):
						assert.Equal(t, http.StatusOK, got.status, where)
					case !has, pattern == webhookRoute, pattern == chatRoute: // no token opens those
						assert.Contains(t, []int{401, 403, 404, 405}, got.status, where)
					case role == "nobody" || role == "stranger" || role == "turn": // its credential is for its own socket alone
						assert.Equal(t, "unauthenticated", got.code, where)
					case may:
						assert.NotContains(t, []string{"unauthenticated", "forbidden"}, got.code, where)
						assert.Less(t, got.status, 500, where)
					default:
						assert.Equal(t, "forbidden", got.code, where)
					}
				}
			}
		}
	}
}
