// Package endpoint holds the rules of the http capability, once for Sluice and
// for package sdktest. Plugins do not need it.
package endpoint

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// SecretPrefix starts the name of every variable that can hold a credential, so
// that a lock from a stranger's repository can reach no other.
const SecretPrefix = "SLUICE_SECRET_" //nolint:gosec // a name, not a secret

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyz"
)

// Endpoint is what follows "http:" in a capability: HOST[:PORT][,HOW=VARIABLE].
type Endpoint struct {
	Host string // in lower case, and without brackets
	Port int
	// How the credential is sent: "bearer", "basic" or the lower-case name of a
	// header. It is empty if there is none.
	How string
	// Variable is the environment variable that holds the credential.
	Variable string
}

// Parse reads an endpoint. Its errors never repeat what follows the host, in case
// someone has put a secret in place of its name.
func Parse(text string) (Endpoint, error) {
	address, credential, hasCredential := strings.Cut(text, ",")
	u, err := url.Parse("https://" + address)
	if err != nil || u.Host != address || !isHost(u.Hostname()) {
		return Endpoint{}, errors.New(`name one host, with no scheme, path or wildcard, as in "http:api.example.com" or "http:localhost:8080"`)
	}
	e := of(u)
	if e.Port < 1 || e.Port > 65535 {
		return Endpoint{}, errors.New("a port is from 1 to 65535")
	}
	if !hasCredential {
		return e, nil
	}
	e.How, e.Variable, _ = strings.Cut(credential, "=")
	if e.How = strings.ToLower(e.How); !isSettable(e.How) {
		return Endpoint{}, errors.New(`after the comma comes "bearer", "basic" or a header's name, then "=" and a variable's name`)
	}
	if name, ok := strings.CutPrefix(e.Variable, SecretPrefix); !ok || !spelt(name, strings.ToUpper(letters)+digits+"_") {
		return Endpoint{}, fmt.Errorf(`after "=" comes the name of an environment variable, in capitals and starting with %s`, SecretPrefix)
	}
	return e, nil
}

func of(u *url.URL) Endpoint {
	usual := "443"
	if u.Scheme == "http" {
		usual = "80"
	}
	port, _ := strconv.Atoi(cmp.Or(u.Port(), usual)) // a bad one is out of range
	return Endpoint{Host: strings.ToLower(u.Hostname()), Port: port}
}

func spelt(text, alphabet string) bool { return text != "" && strings.Trim(text, alphabet) == "" }

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || spelt(host, letters+strings.ToUpper(letters)+digits+"-_.")
}

// SameServer reports whether two endpoints have one host and port.
func (e Endpoint) SameServer(other Endpoint) bool {
	return e.Host == other.Host && e.Port == other.Port
}

// IsLoopback reports whether a host's name can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Set is the endpoints that a plugin is granted.
type Set []Endpoint

// Granted picks the endpoints from grants. A bare or malformed one gives none.
func Granted(grants []abi.Capability) Set {
	var set Set
	for _, grant := range grants {
		if whole, narrowing := grant.Split(); whole == abi.HTTP {
			if e, err := Parse(narrowing); err == nil {
				set = append(set, e)
			}
		}
	}
	return set
}

// Reach returns the endpoints that allow a URL, or else an [*abi.Error].
func (s Set) Reach(u *url.URL) (Set, error) {
	target := of(u)
	matches := slices.DeleteFunc(slices.Clone(s), func(e Endpoint) bool { return !e.SameServer(target) })
	switch {
	case u.User != nil || !isHost(u.Hostname()):
		return nil, refuse(abi.CodeInvalid, "a URL must be absolute, in ASCII, and without a user or password")
	case u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(target.Host)):
		return nil, refuse(abi.CodeDenied, "%.300s can be reached only by https", u.Host)
	case len(matches) == 0:
		return nil, refuse(abi.CodeDenied, "%.300s is outside the grant of %s", u.Host, abi.HTTP)
	}
	return matches, nil
}

const maxRequestBytes = 1 << 20

// Check refuses, with an [*abi.Error], a request that must not be sent.
func (s Set) Check(request abi.HTTPRequest) error {
	u, err := url.Parse(request.URL)
	if err != nil {
		return refuse(abi.CodeInvalid, "%.200q is not a URL", request.URL)
	}
	if _, err := s.Reach(u); err != nil {
		return err
	}
	if !slices.Contains([]string{"", "GET", "HEAD", "POST"}, request.Method) {
		return refuse(abi.CodeInvalid, "the method is %.20q, not GET, HEAD or POST", request.Method)
	}
	size := len(request.URL) + len(request.Body)
	for name, value := range request.Headers {
		if !isSettable(strings.ToLower(name)) || strings.ContainsAny(value, "\r\n\x00") {
			// Naming it would make the reply depend on the map's order.
			return refuse(abi.CodeInvalid, "a header is malformed, or is one that only Sluice may set")
		}
		size += len(name) + len(value)
	}
	if size > maxRequestBytes {
		return refuse(abi.CodeTooLarge, "the request has %d bytes, past the limit of %d MiB", size, maxRequestBytes>>20)
	}
	return nil
}

// isSettable excludes the headers that steer the connection or change the method,
// and those that could cut or encode an echoed credential past recognition.
func isSettable(header string) bool {
	reserved := []string{
		"host", "connection", "content-length", "transfer-encoding", "te", "trailer", "upgrade", "expect",
		"proxy-authorization", "x-http-method", "x-http-method-override", "x-method-override",
		"range", "accept-encoding", "accept-charset",
	}
	return spelt(header, letters+digits+"-_") && !slices.Contains(reserved, header)
}

func refuse(code abi.ErrorCode, format string, args ...any) error {
	return &abi.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
