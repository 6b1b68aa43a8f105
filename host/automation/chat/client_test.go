package chat

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/sdk/abi"
)

func TestAdmit_KeepsAPluginWithinTheAPI(t *testing.T) {
	c := &client{api: rest.New(&url.URL{Scheme: "https", Host: "chat.test", Path: "/api"}, "chat service", "chat")}
	admit := func(method, path string) (rest.Request, error) {
		params, err := json.Marshal(abi.ChatRequest{Method: method, Path: path})
		require.NoError(t, err)
		return c.admit(abi.Request{Method: abi.HostChatRequest, Params: params})
	}
	for _, path := range []string{
		"", "chat.postMessage", "@other.test/", "/../x", "/%252e%252e/x", "/oauth.v2.access", "/admin.users.invite", "/auth.revoke",
		"/channels/1/webhooks", "/channels/1/%69nvites", "/guilds/1/members/2/roles/3",
	} {
		_, err := admit("POST", path)
		assert.Error(t, err, path)
	}
	_, err := admit("DELETE", "/channels/1")
	assert.ErrorContains(t, err, "the method is")

	r, err := admit("PATCH", "/webhooks/1/interaction-secret/messages/@original")
	require.NoError(t, err)
	assert.Equal(t, "PATCH chat.test/api/webhooks/…", r.String())
}

func TestCheckProfile_RefusesAWeakOne(t *testing.T) {
	sound := abi.ChatProfile{AuthHeader: "Authorization", Signature: abi.ChatSignature{Algorithm: hmacSHA256, Header: "s", TimestampHeader: "t", Signed: "{timestamp}{body}"}}
	require.NoError(t, checkProfile(sound))
	for want, spoil := range map[string]func(*abi.ChatProfile){
		"not one for a credential": func(p *abi.ChatProfile) { p.AuthHeader = "X-Audit-Log-Reason" },
		"may not set the header":   func(p *abi.ChatProfile) { p.Headers = map[string]string{"X-Slack-User": "U1"} },
		`use "none"`:               func(p *abi.ChatProfile) { p.Signature.Algorithm = "none" },
		"cover the timestamp":      func(p *abi.ChatProfile) { p.Signature.Signed = "{body}" },
	} {
		p := sound
		spoil(&p)
		assert.ErrorContains(t, checkProfile(p), want)
	}
}
