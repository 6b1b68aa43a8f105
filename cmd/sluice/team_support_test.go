package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/gittest"
)

// team is a server of the agents profile, in a clone of its own, and the remote that all share.
type team struct {
	*project
	origin, url string
}

func newTeam(t *testing.T, policy string) *team {
	t.Helper()
	t.Parallel()
	m := &team{project: &project{gittest.New(t), t, environment(t, t.TempDir())}, origin: filepath.Join(t.TempDir(), "origin.git")}
	m.Write(".sluice/policy.jsonc", policy)
	m.Write("README.md", "# Test\n")
	m.Commit("Start")
	m.Git("clone", "--quiet", "--bare", ".", m.origin)
	m.Git("remote", "add", "origin", m.origin)
	m.must(nil, "init", "--yes")

	server := m.command("serve", "--profile", "agents")
	server.Cancel = func() error { return server.Process.Signal(os.Interrupt) }
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Wait() // it tells only that the test has ended
		assert.Zero(t, server.ProcessState.ExitCode())
	})
	var ready struct{ URL string }
	require.NoError(t, json.NewDecoder(stdout).Decode(&ready))
	m.url = ready.URL
	return m
}

// clone is on another machine, where it has only its environment.
func (m *team) clone(env ...string) *project {
	p := &project{gittest.New(m.t), m.t, slices.Concat(m.env, []string{"HOME=" + m.t.TempDir(), "SLUICE_DB="}, env)}
	p.Git("remote", "add", "origin", m.origin)
	p.Git("pull", "--quiet", "origin", "main")
	return p
}

func (m *team) token(name string, flags ...string) string {
	var issued struct{ Token string }
	m.must(&issued, append([]string{"token", "create", name}, flags...)...)
	return issued.Token
}

// member is a clone that has a new token.
func (m *team) member(name string, flags ...string) *project {
	return m.clone("SLUICE_SERVER="+m.url, "SLUICE_TOKEN="+m.token(name, flags...))
}

// post calls an operation as a client of one's own could, and returns the answer.
func (m *team) post(token, operation, body string) string {
	request, err := http.NewRequestWithContext(m.t.Context(), http.MethodPost, m.url+"/v1/"+operation, strings.NewReader(body))
	require.NoError(m.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(m.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(m.t, err)
	return string(answer)
}

// refused requires a command to fail with a code, and returns what it printed.
func (p *project) refused(code string, args ...string) string {
	p.t.Helper()
	r := p.run(args...)
	require.Equal(p.t, code, r.errorCode(), "%v: %s", args, r.stdout)
	return r.stdout
}

// take claims task "a", and returns the command that submits it.
func (p *project) take(flags ...string) (submit []string) {
	p.t.Helper()
	var claim work.Claim
	p.must(&claim, append([]string{"work", "claim", "a"}, flags...)...)
	return []string{"work", "transition", "a", "--to=in_review", "--claim-token=" + string(claim.Token)}
}
