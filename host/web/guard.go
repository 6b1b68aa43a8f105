package web

import (
	"crypto/subtle"
	"net/http"
	"net/url"

	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/link"
)

var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// Harden sets the headers that keep an answer from running, or showing in, anything else.
func Harden(w http.ResponseWriter) {
	for name, value := range securityHeaders {
		w.Header().Set(name, value)
	}
}

// MayActHeader tells a page that its visitor can act.
const MayActHeader = "Sluice-May-Act"

// guard keeps other sites out, and lets only the holder of the secret write. The secret
// is no cookie, since a browser would give that to every port of this machine.
func guard(secret string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Harden(w)
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		mayAct := subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+secret)) == 1
		if mayAct { // which tells a page that its secret is not from an earlier launch
			w.Header().Set(MayActHeader, "true")
		}
		switch {
		case !link.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
			WriteError(w, fault.Forbidden.New("the console answers only under a loopback name").WithHint("Open the URL that `sluice web` printed."))
		case r.Header.Get("Sec-Fetch-Site") == "cross-site":
			WriteError(w, fault.Forbidden.New("the console does not answer other sites").WithHint("Paste its URL into the address bar."))
		case !reads && !mayAct:
			WriteError(w, fault.Forbidden.New("this needs the console's secret").WithHint("Open the URL that `sluice web` printed; each launch has a new one."))
		default:
			next.ServeHTTP(w, r)
		}
	})
}
