package httpx

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// FitsHeader reports whether a credential is one line of ASCII.
func FitsHeader(credential string) bool {
	return credential != "" && !strings.ContainsFunc(credential, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII })
}

// MayHoldSecret reports whether a header, named in lower case, must be kept from a plugin. It counts
// signatures, against which a weak secret could be guessed.
func MayHoldSecret(header string) bool {
	return slices.ContainsFunc([]string{"authorization", "cookie", "signature", "token", "secret"}, func(word string) bool { return strings.Contains(header, word) })
}

// Redactor removes credentials from text, in the forms in which a server commonly repeats one.
// It is immutable, and nil removes nothing.
type Redactor struct {
	forms []string // in lower case, since host names and header names change case on the way
}

// With returns a redactor that knows more credentials.
func (r *Redactor) With(credentials ...string) *Redactor {
	var forms []string
	if r != nil {
		forms = slices.Clone(r.forms)
	}
	for _, credential := range credentials {
		for _, part := range []string{credential, base64.RawStdEncoding.EncodeToString([]byte(credential))} {
			quoted, _ := json.Marshal(part) // a string always encodes
			inJSON := string(quoted[1 : len(quoted)-1])
			for _, form := range []string{part, url.QueryEscape(part), url.PathEscape(part), inJSON, strings.ReplaceAll(inJSON, "/", `\/`)} {
				if form = strings.ToLower(form); form != "" && !slices.Contains(forms, form) {
					forms = append(forms, form)
				}
			}
		}
	}
	return &Redactor{forms}
}

// Redact returns text with "[redacted]" in the place of each credential.
func (r *Redactor) Redact(text string) string {
	if r == nil || len(r.forms) == 0 {
		return text
	}
	// Nearly all text has none, and a plain search is many times as fast as a pattern.
	var found []string
	lower := strings.ToLower(text)
	for _, form := range r.forms {
		if strings.Contains(lower, form) {
			found = append(found, regexp.QuoteMeta(form))
		}
	}
	if found == nil {
		return text
	}
	echo := regexp.MustCompile("(?i)" + strings.Join(found, "|"))
	echo.Longest()
	return echo.ReplaceAllLiteralString(text, "[redacted]")
}
