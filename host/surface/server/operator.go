package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/sluice/sluice/host/surface/web"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/team/auth"
	"github.com/sluice/sluice/host/work"
)

const (
	callbackPath = "/auth/callback"
	// A sign-in is a token like any other, so it is listed and can be revoked.
	signInTime, signingInTime = 8 * time.Hour, 10 * time.Minute
	// streamTime ends a stream, so that the browser shows its token again.
	streamTime = 5 * time.Minute
)

// cookie is for this host alone, and never for a script.
func (p *provider) cookie(name, value string, life time.Duration) *http.Cookie {
	c := &http.Cookie{Name: "sluice-" + name, Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if c.Secure = strings.HasPrefix(p.URL, "https:"); c.Secure {
		c.Name = "__Host-" + c.Name
	}
	return c
}

func (p *provider) cookieValue(r *http.Request, name string) string {
	if c, err := r.Cookie(p.cookie(name, "", 0).Name); err == nil {
		return c.Value
	}
	return ""
}

func operatorRoutes(ctx context.Context, d *door) web.Routes {
	consoleOf, sameOrigin := web.Consoles(ctx, d.local), http.NewCrossOriginProtection()
	var consoles sync.Map // by caller
	routes := web.Routes{"GET " + callbackPath: http.HandlerFunc(d.finishSignIn)}
	for pattern := range consoleOf(work.Caller{}) {
		routes[pattern] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p, err := d.admit(w, r, cmp.Or(bearerToken(r), d.provider.cookieValue(r, "session")), auth.Operator)
			if errors.Is(err, fault.Unauthenticated) && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") {
				d.beginSignIn(w, r)
				return
			}
			if err == nil && sameOrigin.Check(r) != nil {
				err = fault.Forbidden.New("the console does not act for other sites").WithHint("Use its own pages.")
			}
			if err != nil {
				web.WriteError(w, err)
				return
			}
			console, known := consoles.Load(p.Caller(""))
			if !known {
				console, _ = consoles.LoadOrStore(p.Caller(""), consoleOf(p.Caller("")))
			}
			if pattern == "GET /api/events" {
				streaming, cancel := context.WithTimeout(r.Context(), streamTime)
				defer cancel()
				defer context.AfterFunc(ctx, cancel)()
				r = r.WithContext(streaming)
			}
			console.(web.Routes)[pattern].ServeHTTP(w, r)
		})
	}
	return routes
}

// beginSignIn keeps in the browser what ties the provider's answer to it.
func (d *door) beginSignIn(w http.ResponseWriter, r *http.Request) {
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	kept := url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "page": {r.URL.RequestURI()}}
	http.SetCookie(w, d.provider.cookie("sign-in", kept.Encode(), signingInTime))
	http.Redirect(w, r, d.provider.flow.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), http.StatusSeeOther)
}

func (d *door) finishSignIn(w http.ResponseWriter, r *http.Request) {
	kept, _ := url.ParseQuery(d.provider.cookieValue(r, "sign-in")) // what is not whole has no state
	http.SetCookie(w, d.provider.cookie("sign-in", "", -time.Second))
	p, err := d.provider.redeem(r.Context(), kept, r.URL.Query())
	if err == nil {
		err = requireRole(p, auth.Operator)
	}
	var issued auth.Issued
	if err == nil {
		issued, err = d.local.For(p.Caller("")).IssueToken(r.Context(), p, signInTime)
	}
	if err != nil {
		web.WriteError(w, err)
		return
	}
	http.SetCookie(w, d.provider.cookie("session", string(issued.Token), signInTime))
	http.Redirect(w, r, d.provider.URL+"/"+strings.TrimPrefix(kept.Get("page"), "/"), http.StatusSeeOther)
}

// redeem trades the provider's answer for whoever has signed in.
func (p *provider) redeem(ctx context.Context, kept, answer url.Values) (none auth.Principal, _ error) {
	refuse := func(format string, args ...any) error {
		return fault.Unauthenticated.New(format, args...).WithHint("Open %s again.", p.URL)
	}
	if kept.Get("state") == "" || kept.Get("state") != answer.Get("state") {
		return none, refuse("this browser did not begin that sign-in, or began it too long ago")
	}
	if reason := answer.Get("error"); reason != "" {
		return none, refuse("the identity provider says %.100q", reason)
	}
	tokens, err := p.flow.Exchange(oidc.ClientContext(ctx, p.client), answer.Get("code"), oauth2.VerifierOption(kept.Get("verifier")))
	if err != nil {
		return none, refuse("the identity provider refuses the sign-in: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	principal, nonce, err := p.verify(ctx, raw)
	if err == nil && nonce != kept.Get("nonce") {
		return none, refuse("the ID token is of another sign-in")
	}
	return principal, err
}
