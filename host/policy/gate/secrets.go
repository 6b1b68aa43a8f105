package gate

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// secrets are the credentials that a plugin's grants name.
type secrets struct {
	values map[string]string // by variable
	echo   *regexp.Regexp    // nil if there is none
}

func readSecrets(granted endpoint.Set) secrets {
	s := secrets{values: map[string]string{}}
	var patterns []string
	for _, e := range granted {
		value := strings.TrimSpace(os.Getenv(e.Variable))
		if value == "" || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }) {
			continue
		}
		s.values[e.Variable] = value
		for _, form := range spellings(e.How, value) {
			patterns = append(patterns, regexp.QuoteMeta(form))
		}
	}
	if patterns != nil {
		// Host names and header names change case on the way.
		s.echo = regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
		s.echo.Longest()
	}
	return s
}

// spellings returns the forms in which a server commonly repeats a credential.
func spellings(how, value string) []string {
	parts := []string{value, base64.RawStdEncoding.EncodeToString([]byte(value))}
	if user, password, _ := strings.Cut(value, ":"); how == "basic" {
		parts = append(parts, cmp.Or(password, user, value))
	} else if _, token, hasScheme := strings.Cut(value, " "); hasScheme {
		parts = append(parts, token)
	}
	var forms []string
	for _, part := range parts {
		quoted, _ := json.Marshal(part) // a string always encodes
		inJSON := string(quoted[1 : len(quoted)-1])
		forms = append(forms, part, url.QueryEscape(part), url.PathEscape(part), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
	}
	return forms
}

func (s secrets) redact(text string) string {
	if s.echo == nil {
		return text
	}
	return s.echo.ReplaceAllLiteralString(text, "[redacted]")
}

// add sets the endpoint's credential, if it has one, over any of the plugin's own.
func (s secrets) add(header http.Header, e endpoint.Endpoint) error {
	switch value := s.values[e.Variable]; {
	case e.How == "":
	case value == "":
		return runtime.Refuse(abi.CodeUnavailable, "set %s to the credential for %s, as one line of ASCII", e.Variable, e.Host)
	case e.How == "bearer":
		header.Set("Authorization", "Bearer "+value)
	case e.How == "basic":
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(value)))
	default:
		header.Set(e.How, value)
	}
	return nil
}
