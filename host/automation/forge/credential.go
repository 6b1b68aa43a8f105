package forge

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/sdk/abi"
)

func newToken(p abi.ForgeProfile, secret string) rest.Token {
	echoes := new(httpx.Redactor).With(secret, p.AuthPrefix+secret, p.GitUser+":"+secret)
	if p.AuthBase64 {
		_, password, _ := strings.Cut(secret, ":")
		secret = base64.StdEncoding.EncodeToString([]byte(secret))
		echoes = echoes.With(secret, cmp.Or(password, secret))
	}
	return rest.Token{Header: p.AuthHeader, Prefix: p.AuthPrefix, Secret: secret, Echoes: echoes}
}

func readCredential(f policy.Forge, getenv func(string) string, profile abi.ForgeProfile, a *rest.API) (rest.Credential, error) {
	if f.App.ID != 0 {
		key, ok := parseKey(getenv(f.App.KeyEnv))
		if !ok {
			return nil, fault.Unauthenticated.New("%s does not hold the private key of App %d", f.App.KeyEnv, f.App.ID).
				WithHint("Set it to the whole content of the .pem file from the App's settings.")
		}
		return &app{signer: signer{f.App, key, a}, repo: f.Repo, profile: profile}, nil
	}
	secret, err := rest.ReadToken(getenv, f.TokenEnv, f.URL)
	return rest.Fixed{Variable: f.TokenEnv, Value: newToken(profile, secret)}, err
}

// parseKey reads an RSA key in PEM. Where a variable must be one line, people write its line ends as \n.
func parseKey(text string) (*rsa.PrivateKey, bool) {
	block, _ := pem.Decode([]byte(strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), `\n`, "\n"))))
	if block == nil {
		return nil, false
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return key, true
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // nil is no RSA key
	key, ok := parsed.(*rsa.PrivateKey)
	return key, ok
}

// signer gives the JWTs with which a GitHub App speaks as itself.
type signer struct {
	policy.ForgeApp
	key *rsa.PrivateKey
	api *rest.API
}

func (s signer) String() string       { return fmt.Sprintf("the key of App %d in %s", s.ID, s.KeyEnv) }
func (signer) Revoke(rest.Token) bool { return false }

func (s signer) Token(context.Context) (rest.Token, error) {
	rs256, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: s.key}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return rest.Token{}, err
	}
	// GitHub allows ten minutes by its own clock, which may differ from ours.
	now := s.api.Now()
	signed, err := jwt.Signed(rs256).Claims(jwt.Claims{
		Issuer: strconv.Itoa(s.ID), IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), Expiry: jwt.NewNumericDate(now.Add(8 * time.Minute)),
	}).Serialize()
	return newToken(abi.ForgeProfile{AuthHeader: "Authorization", AuthPrefix: "Bearer "}, signed), err
}

func (s signer) ask(ctx context.Context, method, path, body string, result any) error {
	target := *s.api.Root
	target.Path, target.RawPath = target.Path+"/"+path, ""
	r := rest.Request{Method: method, URL: &target, Body: body, As: s, Harmless: true}
	answer, err := s.api.Send(ctx, r)
	if err != nil {
		return err
	}
	if answer.Status/100 != 2 {
		return fault.Forbidden.New("App %d cannot act on the repository: %s gave %s", s.ID, r, rest.Summary(answer)).
			WithHint(`Install the App on the repository, and check "forge" in the policy.`)
	}
	if json.Unmarshal([]byte(answer.Body), result) != nil { // the error could quote a token
		return fault.Unavailable.New("the answer to %s is not what GitHub gives", r).WithHint(`Check "forge" in the policy.`)
	}
	return nil
}

// tokenMargin is what must be left of a token's life. It outlasts the longest push.
const tokenMargin = 15 * time.Minute

// app gives the tokens of a GitHub App's installation, which are good for one repository and one hour.
type app struct {
	signer  signer
	repo    string
	profile abi.ForgeProfile

	mu      sync.Mutex // held while a token is made
	current rest.Token
	renewAt time.Time
}

func (a *app) String() string { return fmt.Sprintf("the token of App %d", a.signer.ID) }

func (a *app) Token(ctx context.Context) (rest.Token, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.signer.api.Now().Round(0) // the monotonic clock stops while a laptop sleeps
	if now.Before(a.renewAt) {
		return a.current, nil
	}
	var installation struct {
		ID int64 `json:"id"`
	}
	if err := a.signer.ask(ctx, http.MethodGet, "repos/"+a.repo+"/installation", "", &installation); err != nil {
		return rest.Token{}, err
	}
	var made struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
	}
	scope := fmt.Sprintf(`{"repositories":[%q]}`, path.Base(a.repo))
	if err := a.signer.ask(ctx, http.MethodPost, fmt.Sprintf("app/installations/%d/access_tokens", installation.ID), scope, &made); err != nil {
		return rest.Token{}, err
	}
	if !httpx.FitsHeader(made.Token) {
		return rest.Token{}, fault.Unavailable.New("the forge gave App %d no token", a.signer.ID).WithHint("Try again.")
	}
	replaced := a.current.Secret // which is still good for a while
	// The bounds are for a clock that is far from the forge's.
	life := min(max(made.ExpiresAt.Sub(now), tokenMargin+time.Minute), time.Hour)
	a.current, a.renewAt = newToken(a.profile, made.Token), now.Add(life-tokenMargin)
	a.current.Echoes = a.current.Echoes.With(replaced)
	return a.current, nil
}

func (a *app) Revoke(refused rest.Token) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if refused.Secret == a.current.Secret {
		a.renewAt = time.Time{}
	}
	return true
}
