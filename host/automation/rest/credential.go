package rest

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/httpx"
)

// Credential gives tokens. Its String says where they come from.
type Credential interface {
	fmt.Stringer
	Token(context.Context) (Token, error)
	// Revoke is told of a token that the service did not accept, and reports whether the next will differ.
	Revoke(Token) bool
}

// Token is a secret, and how it is sent.
type Token struct {
	Header, Prefix, Secret string
	Echoes                 *httpx.Redactor
}

// IsAuthHeader reports whether a header is fit to carry a credential. A service may publish any other.
func IsAuthHeader(name string) bool {
	return regexp.MustCompile(`(?i)^authorization$|-(token|key)$`).MatchString(name)
}

// Fixed is a token from a variable.
type Fixed struct {
	Variable string
	Value    Token
}

func (f Fixed) String() string { return "the token in " + f.Variable }

// Token implements [Credential].
func (f Fixed) Token(context.Context) (Token, error) { return f.Value, nil }

// Revoke implements [Credential].
func (Fixed) Revoke(Token) bool { return false }

// Secret returns what a variable holds, less what a file that it came from may have left around it.
func Secret(getenv func(string) string, variable string) string {
	return strings.TrimSpace(strings.TrimPrefix(getenv(variable), "\ufeff"))
}

// ReadToken is [Secret] for a token that goes to a site in a header.
func ReadToken(getenv func(string) string, variable, site string) (string, error) {
	secret := Secret(getenv, variable)
	if !httpx.FitsHeader(secret) {
		return "", fault.Unauthenticated.New("%s does not hold a token for %s", variable, site).
			WithHint(`Set it to one, as one line of ASCII. The policy's "token_env" can name another variable.`)
	}
	return secret, nil
}
