package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/team/auth"
	"github.com/sluice/sluice/host/team/client"
)

// OIDC names an identity provider, and says what its groups may do.
type OIDC struct {
	Issuer, ClientID, Secret string
	// NameClaim and GroupsClaim are claims of its ID tokens.
	NameClaim, GroupsClaim string
	// OperatorGroup has operators, and MemberGroup those who may implement, review and plan.
	OperatorGroup, MemberGroup string
	// Scopes are asked for beside openid, email and profile.
	Scopes []string
	// URL is the server's as browsers reach it, if that is not where it listens.
	URL string
}

type provider struct {
	OIDC
	verifier *oidc.IDTokenVerifier
	flow     oauth2.Config
	client   *http.Client
}

// discover returns nil if the profile can do without a provider, and has none.
func (o OIDC) discover(ctx context.Context, profile Profile, listening string) (*provider, error) {
	if profile == Agents && o.Issuer+o.ClientID+o.OperatorGroup+o.MemberGroup == "" {
		return nil, nil
	}
	if o.Issuer == "" || o.ClientID == "" || o.OperatorGroup == "" && (profile == Operator || o.MemberGroup == "") {
		return nil, fault.Usage.New("signing in needs a provider, a client and a group").WithHint("Give --oidc-issuer, --oidc-client-id and --oidc-operator-group.")
	}
	if _, err := client.New(o.Issuer, ""); err != nil {
		return nil, fault.Invalid.New("the issuer is not an https URL").WithHint("Give --oidc-issuer as the provider names itself.")
	}
	p := &provider{OIDC: o, client: &http.Client{Timeout: 10 * time.Second}}
	if profile == Operator {
		own, err := client.New(cmp.Or(o.URL, listening), "")
		if err != nil || o.URL == "" && !strings.Contains(listening, "//127.") && !strings.Contains(listening, "//[::1]") {
			return nil, fault.Usage.New("the console's own address is not known").WithHint("Give --url https://HOST, as browsers reach it.")
		}
		p.URL = own.URL
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), o.Issuer)
	if err != nil {
		return nil, fault.Unavailable.New("cannot read the identity provider's configuration: %w", err).WithHint("Check --oidc-issuer, and that this machine can reach it.")
	}
	p.verifier = found.Verifier(&oidc.Config{ClientID: o.ClientID})
	p.flow = oauth2.Config{
		ClientID: o.ClientID, ClientSecret: o.Secret, Endpoint: found.Endpoint(), RedirectURL: p.URL + callbackPath,
		Scopes: append([]string{oidc.ScopeOpenID, "email", "profile"}, o.Scopes...),
	}
	return p, nil
}

// verify checks an ID token's signature, issuer, audience and expiry. Its principal has no
// role unless it is in one of the groups.
func (p *provider) verify(ctx context.Context, raw string) (_ auth.Principal, nonce string, _ error) {
	refuse := func(why any) (auth.Principal, string, error) {
		return auth.Principal{}, "", fault.Unauthenticated.New("the ID token is refused: %v", why).WithHint("Sign in again.")
	}
	token, err := p.verifier.Verify(ctx, raw)
	if err != nil {
		return refuse(err)
	}
	var claims map[string]json.RawMessage
	var given string
	if token.Claims(&claims) != nil || json.Unmarshal(claims[p.NameClaim], &given) != nil {
		return refuse("it has no claim " + p.NameClaim)
	}
	if p.NameClaim == "email" && strings.Trim(string(claims["email_verified"]), `"`) == "false" {
		return refuse("its email address is not verified")
	}
	principal := auth.Principal{Human: true}
	if principal.Name, err = auth.CleanName(given); err != nil {
		return refuse(err)
	}
	var groups []string
	_ = json.Unmarshal(claims[p.GroupsClaim], &groups) // what is not a list of names is no group
	groups = slices.DeleteFunc(groups, func(group string) bool { return group == "" })
	if slices.Contains(groups, p.OperatorGroup) {
		principal.Roles = []auth.Role{auth.Operator}
	} else if slices.Contains(groups, p.MemberGroup) {
		principal.Roles = []auth.Role{auth.Implement, auth.Review, auth.Plan}
	}
	return principal, token.Nonce, nil
}
