package forge

import (
	"encoding/base64"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/forgetest"
)

func TestFetch_InAJobsCheckout(t *testing.T) {
	h, dir := newHub(t), t.TempDir()
	h.tree.Git("clone", "--depth=1", "--branch=topic", h.fake.Remote(forgetest.Alice), dir)
	h.tree.Git("-C", dir, "config", "http."+h.Site.URL+"/.extraheader", "Authorization: basic b3RoZXI6b3RoZXI=")
	h.tree.Git("-C", dir, "config", "url."+elsewhere(t)+"/.insteadOf", h.Site.URL+"/")
	var err error
	h.repo, err = git.Open(t.Context(), dir)
	require.NoError(t, err)
	for _, name := range []string{"GIT_TRACE", "GIT_TRACE_CURL", "GIT_TRACE2_EVENT"} {
		t.Setenv(name, filepath.Join(dir, name))
	}
	t.Setenv("GIT_TRACE_REDACT", "0")
	t.Setenv("GIT_TRACE2_CONFIG_PARAMS", "http.*")

	commits, err := h.Fetch(t.Context(), "refs/heads/main", h.PullRef(1), h.head)
	require.NoError(t, err)
	assert.Equal(t, []string{h.base, h.head, h.head}, commits)
	assert.Empty(t, h.repo.Cuts())
	require.NoError(t, h.Push(t.Context(), h.head, "refs/heads/new", ""))

	token := h.api.Credential.(rest.Fixed).Value
	require.FileExists(t, filepath.Join(dir, "GIT_TRACE_CURL"))
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		assert.NotContains(t, token.Echoes.Redact(string(content)), "[redacted]", path)
		return err
	}))
}

func TestGit_Faults(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	fetch := func(name string) error {
		_, err := h.Fetch(t.Context(), name)
		return err
	}
	assert.ErrorIs(t, fetch("refs/heads/none"), fault.NotFound)
	for _, name := range []string{"--upload-pack=x", "refs/heads/*", "refs/heads/main:refs/heads/main"} {
		assert.ErrorIs(t, fetch(name), fault.Invalid)
	}
	assert.ErrorIs(t, h.Push(t.Context(), h.head, "refs/heads/main", ""), fault.Conflict)
	for range 2 {
		assert.NoError(t, h.Push(t.Context(), h.head, "refs/heads/main", h.base))
	}
	tips, err := h.Tips(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, map[string]string{"main": h.head, "topic": h.head}, tips)

	other := elsewhere(t)
	for status, code := range map[int]fault.Code{302: fault.Failed, 401: fault.Unauthenticated, 403: fault.Forbidden, 503: fault.Unavailable} {
		h.fake.Tap().Meddle(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			w.Header().Set("Location", other+r.URL.RequestURI())
			w.Header().Set("Content-Type", "text/plain")
			w.WriteHeader(status)
			_, password, _ := r.BasicAuth()
			_, _ = io.WriteString(w, password+" "+r.Header.Get("Authorization"))
		})
		err, secret := fetch("refs/heads/main"), h.api.Credential.(rest.Fixed).Value.Secret
		assert.ErrorIs(t, err, code, status)
		assert.NotContains(t, err.Error(), secret)
		assert.NotContains(t, err.Error(), base64.RawStdEncoding.EncodeToString([]byte(h.Profile.GitUser+":"+secret)))
	}
}

func TestApp_RenewsItsToken(t *testing.T) {
	t.Parallel()
	h := newHub(t, func(h *hub, o *Options) {
		id, key := h.fake.App()
		number, err := strconv.Atoi(id)
		require.NoError(t, err)
		o.Forge.App = policy.ForgeApp{ID: number, KeyEnv: "KEY"}
		o.Getenv = func(string) string { return strings.ReplaceAll(key, "\n", `\n`) }
	})
	minted := func() int { return strings.Count(strings.Join(h.fake.Tap().Take(), "\n"), "/access_tokens") }
	self, err := h.Self(t.Context())
	require.NoError(t, err)
	assert.Equal(t, forgetest.AppLogin, self.Login)
	require.NoError(t, h.Push(t.Context(), h.head, "refs/heads/a", ""))
	assert.Equal(t, 1, minted())

	h.fake.Advance(2 * time.Hour) // which our clock has not noticed
	require.NoError(t, h.Push(t.Context(), h.head, "refs/heads/b", ""))
	h.fake.Advance(2 * time.Hour)
	require.NoError(t, h.Post(t.Context(), nil, nil, comment(1, "late")))
	assert.Equal(t, 2, minted())

	app := h.api.Credential.(*app)
	assert.WithinRange(t, app.renewAt, h.at.Add(time.Minute), h.at.Add(time.Hour-tokenMargin))
	app.renewAt = h.at // the fake holds a JWT to the real time, so our clock must not move
	require.NoError(t, h.Push(t.Context(), h.head, "refs/heads/c", ""))
	assert.Equal(t, 1, minted(), "a token near its end is not used for a push")
}
