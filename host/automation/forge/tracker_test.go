package forge

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

// relayLabel is an operation of the relay that the host takes for one that writes issues.
var relayLabel = abi.ForgeOperation[abi.ForgeRequest, abi.ForgeResponse]{Method: abi.LabelIssue.Method, Writes: true}

// TestTracker_LikeLinear has the shapes of Linear's API: a bare key, mutations, and a rate limit with the status 400.
func TestTracker_LikeLinear(t *testing.T) {
	t.Parallel()
	statuses := []int{http.StatusBadRequest, http.StatusOK, http.StatusBadGateway}
	r := newRelay(t, relayOptions{repo: "APP", profile: func(p *abi.ForgeProfile) { p.Git, p.PullRef, p.AuthPrefix = "", "", "" }},
		func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, dummyToken, r.Header.Get("Authorization"))
			status := statuses[0]
			statuses = statuses[1:]
			if w.WriteHeader(status); status == http.StatusBadRequest {
				fmt.Fprint(w, `{"errors":[{"extensions":{"code":"RATELIMITED"}}]}`)
			} else {
				_, _ = io.Copy(w, r.Body)
			}
		})
	const comment = `mutation Post($input: CommentCreateInput!) { commentCreate(input: $input) { comment { id user { name } } } }`
	request := abi.ForgeRequest{GraphQL: comment, Variables: `{"input": {"body": "The token is a secret."}}`}
	answer, err := Ask(t.Context(), r.Client, relayLabel, request)
	require.NoError(t, err)
	assert.JSONEq(t, fmt.Sprintf(`{"query": %q, "variables": %s}`, comment, request.Variables), answer.Body)
	_, err = Ask(t.Context(), r.Client, relayLabel, request)
	assert.ErrorIs(t, err, rest.ErrUnanswered, "a mutation is not sent again")
	r.tap.Take()

	_, err = Ask(t.Context(), r.Client, relayWrite, request)
	assert.ErrorIs(t, err, fault.PluginFailed, "only an operation that writes issues may")
	for _, mutation := range []string{
		`mutation { apiKeyCreate(input: $i) { success } }`, `mutation { issue: webhookCreate(input: $i) { success } }`,
		`mutation { issueUpdate(id: $i) { success } userPromoteAdmin(id: $i) { success } }`, `mutation { issueDelete(id: $i) { success } }`,
		`mutation { ...Issue } fragment Issue on Mutation { userSuspend { success } }`, `mutation { issueUpdate(id: "(") { success } userSuspend { success } }`,
		`query { viewer { id } } mutation { userSuspend { success } }`,
	} {
		_, err := Ask(t.Context(), r.Client, relayLabel, abi.ForgeRequest{GraphQL: mutation})
		assert.ErrorIs(t, err, fault.PluginFailed, mutation)
	}
	_, err = r.Tips(t.Context())
	assert.ErrorContains(t, err, "is a tracker")
	assert.Empty(t, r.tap.Take())
}

// TestTracker_LikeJira has the shapes of Jira's API: basic authentication, a cursor called a token, and keys in paths.
func TestTracker_LikeJira(t *testing.T) {
	t.Parallel()
	encoded := base64.StdEncoding.EncodeToString([]byte(dummyToken))
	r := newRelay(t, relayOptions{repo: "KEY", profile: func(p *abi.ForgeProfile) { p.Git, p.PullRef, p.AuthPrefix, p.AuthBase64 = "", "", "Basic ", true }},
		func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "Basic "+encoded, r.Header.Get("Authorization"))
			fmt.Fprint(w, r.Header.Get("Authorization"))
		})
	for _, path := range []string{"/myself", "/search/jql?jql=project%3DKEY&nextPageToken=a", "/issue/KEY-12/changelog", "/user/permission/search?projectKey=KEY"} {
		answer, err := r.get(path)
		require.NoError(t, err, path)
		assert.NotContains(t, answer.Body, encoded)
	}
	_, err := r.post("/issue/KEY-12/transitions")
	require.NoError(t, err)
	_, err = r.post("/issue/KEY-12/keys")
	assert.ErrorIs(t, err, fault.PluginFailed)
}

func TestAdmit_ForIssues(t *testing.T) {
	t.Parallel()
	other := elsewhere(t)
	r := newRelay(t, relayOptions{}, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			assert.Empty(t, r.Header.Get("Authorization"))
			http.Redirect(w, r, other, http.StatusSeeOther)
		}
	})
	answer, err := Ask(t.Context(), r.Client, relayRead, abi.ForgeRequest{Path: "/acme/tokens/issues/1", Public: true})
	require.NoError(t, err)
	assert.Equal(t, http.StatusSeeOther, answer.Status)
	unlabel := abi.ForgeRequest{Method: http.MethodDelete, Path: "/repos/acme/tokens/issues/1/labels/user%20keys"}
	_, err = Ask(t.Context(), r.Client, relayLabel, unlabel)
	require.NoError(t, err)
	assert.Equal(t, []string{"GET /acme/tokens/issues/1", "DELETE /api" + unlabel.Path}, r.tap.Take())

	_, err = Ask(t.Context(), r.Client, relayWrite, unlabel)
	assert.ErrorIs(t, err, fault.PluginFailed)
	for _, request := range []abi.ForgeRequest{
		{Method: http.MethodDelete, Path: "/repos/acme/tokens/labels/1"}, {Method: http.MethodDelete, Path: "/repos/acme/tokens?x=/issues/1/labels/1"},
		{Method: http.MethodDelete, Path: "/repos/acme/tokens/issues/1/labels/%2e%2e"}, {Method: http.MethodDelete, Path: "/repos/acme/tokens/git/refs/heads/issues/1/labels/x"},
		{Method: http.MethodPost, Path: "/x", Public: true}, {Path: "@localhost/", Public: true},
	} {
		_, err := Ask(t.Context(), r.Client, relayLabel, request)
		assert.ErrorIs(t, err, fault.PluginFailed, "%+v", request)
	}
	assert.Empty(t, r.tap.Take())
}
