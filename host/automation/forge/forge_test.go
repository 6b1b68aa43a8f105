package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/forgetest"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

func TestMain(m *testing.M) { gittest.Main(m) }

const dummyToken = "dummy/Token+0123456789"

// clock stands still but for its client's sleeps, which it records.
type clock struct {
	mu    sync.Mutex
	at    time.Time
	slept []time.Duration
}

func stopClock(c *Client) *clock {
	k := &clock{at: time.Now().Truncate(time.Second)}
	c.api.Now = func() time.Time {
		k.mu.Lock()
		defer k.mu.Unlock()
		return k.at
	}
	c.api.Sleep = func(ctx context.Context, d time.Duration) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.at, k.slept = k.at.Add(d), append(k.slept, d)
		return ctx.Err()
	}
	return k
}

// The operations of the relay, a plugin that sends the request it is given and answers with the response.
var (
	relayRead  = abi.ForgeOperation[abi.ForgeRequest, abi.ForgeResponse]{Method: "read"}
	relayWrite = abi.ForgeOperation[abi.ForgeRequest, abi.ForgeResponse]{Method: "write", Writes: true}
)

// relay is a client of a server that the test scripts.
type relay struct {
	*Client
	*clock
	t       *testing.T
	tap     *forgetest.Tap
	webhook abi.Webhook // the last that the plugin was given
}

type relayOptions struct {
	Options
	profile func(*abi.ForgeProfile)
	secret  string
	repo    string
}

func newRelay(t *testing.T, o relayOptions, forge http.HandlerFunc) *relay {
	t.Helper()
	r, err := tryRelay(t, o, forge)
	require.NoError(t, err)
	r.clock = stopClock(r.Client)
	return r
}

func tryRelay(t *testing.T, o relayOptions, forge http.HandlerFunc) (r *relay, err error) {
	t.Helper()
	r = &relay{t: t, tap: &forgetest.Tap{Forge: forge}}
	server := httptest.NewServer(r.tap)
	t.Cleanup(server.Close)
	profile := abi.ForgeProfile{
		API: server.URL + "/api", GraphQL: server.URL + "/graphql", AuthHeader: "Authorization", AuthPrefix: "token ",
		Git: server.URL + "/acme/tokens.git", GitUser: "git", PullRef: "refs/pull/{number}/head",
	}
	if o.profile != nil {
		o.profile(&profile)
	}
	o.Forge = policy.Forge{Use: "relay", URL: server.URL, Repo: cmp.Or(o.repo, "acme/tokens"), WebhookSecretEnv: "HOOK"}
	o.Getenv = func(name string) string {
		return map[string]string{"FORGE_TOKEN": dummyToken + "\r\n", "HOOK": o.secret}[name]
	}
	r.Client, err = open(t.Context(), o.Options, plugin.Plugin{}, func(ctx context.Context, call plugin.Request) (json.RawMessage, error) {
		var value any = profile
		switch in := call.Input.(type) {
		case abi.ForgeCall[abi.Webhook]:
			r.webhook, value = in.Args, abi.Hint{Branch: "main"}
		case abi.ForgeCall[abi.ForgeRequest]:
			params, _ := json.Marshal(in.Args)
			value, _ = call.Host(ctx, abi.Request{Method: abi.HostForgeRequest, Params: params}, runtime.Scope{}) // it makes light of a failure
		}
		return json.Marshal(abi.ForgeAnswer[any]{Value: value})
	})
	return r, err
}

func (r *relay) get(path string) (abi.ForgeResponse, error) {
	return Ask(r.t.Context(), r.Client, relayRead, abi.ForgeRequest{Path: path})
}

func (r *relay) post(path string) (abi.ForgeResponse, error) {
	return Ask(r.t.Context(), r.Client, relayWrite, abi.ForgeRequest{Method: http.MethodPost, Path: path, Body: "{}"})
}

func (r *relay) list(path string) (string, error) {
	answer, err := Ask(r.t.Context(), r.Client, relayRead, abi.ForgeRequest{Path: path, Paging: &abi.Paging{}})
	return answer.Body, err
}

func newLoader(tb testing.TB) *plugin.Loader {
	tb.Helper()
	loader := plugin.NewLoader(wasmtest.CacheDir(tb), nil)
	tb.Cleanup(func() { assert.NoError(tb, loader.Close()) })
	return loader
}

func TestOpen_Refuses(t *testing.T) {
	t.Parallel()
	loader := newLoader(t)
	for want, c := range map[string]struct {
		forge policy.Forge
		code  fault.Code
	}{
		"the policy names no forge":          {policy.Forge{}, fault.InvalidPolicy},
		`did you mean "gitea"`:               {policy.Forge{Use: "giteaa"}, fault.NotFound},
		"only loopback may use http":         {policy.Forge{Use: "gitea", URL: "http://git.example.com", Repo: "a/b"}, fault.Invalid},
		"GITEA_TOKEN does not hold a token":  {policy.Forge{Use: "gitea", URL: "http://localhost", Repo: "a/b"}, fault.Unauthenticated},
		"KEY does not hold the private key ": {policy.Forge{Use: "github", URL: "http://localhost", Repo: "a/b", App: policy.ForgeApp{ID: 1, KeyEnv: "KEY"}}, fault.Unauthenticated},
	} {
		_, err := Open(t.Context(), Options{Forge: c.forge, Loader: loader, Getenv: func(string) string { return "" }})
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, c.code)
	}
}
