package forge

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
)

var (
	quoted      = lazy.Regexp(`"[^"\r\n]*"`)
	unsafeQuery = lazy.Regexp(`(?i)mutation|token|secret|variables`)

	graphQLWord = lazy.Regexp(`\w+|\S`)
	issueField  = lazy.Regexp(`(?i)issue|comment|label`)
	destructive = lazy.Regexp(`(?i)delete|transfer|import|archive`)

	issueWrites = []string{abi.CommentOnIssue.Method, abi.LabelIssue.Method, abi.OpenIssue.Method, abi.CloseIssue.Method}
)

// admitGraphQL is [session.admit] for GraphQL, which cannot write without the word "mutation".
func (s *session) admitGraphQL(asked abi.ForgeRequest) (r rest.Request, err error) {
	if s.client.Profile.GraphQL == "" {
		return r, errors.New("its profile has no GraphQL URL")
	}
	code, mutates := asked.GraphQL, false
	if slices.Contains(issueWrites, s.operation) {
		code, mutates = strings.CutPrefix(strings.TrimSpace(code), "mutation")
	}
	if mutates {
		if err := checkMutation(code); err != nil {
			return r, err
		}
	}
	// Strings hold names, which may be any word. One with an escape, or after a comment, is not excused.
	if !strings.ContainsAny(code, `#\`) && !strings.Contains(code, `"""`) {
		code = quoted().ReplaceAllString(code, `""`)
	}
	if word := unsafeQuery().FindString(code); word != "" {
		return r, fmt.Errorf("a GraphQL query may not have the word %q", word)
	}
	body, err := json.Marshal(struct {
		Query     string          `json:"query"`
		Variables json.RawMessage `json:"variables,omitempty"`
	}{asked.GraphQL, json.RawMessage(asked.Variables)})
	if err != nil {
		return r, fmt.Errorf("its variables are not JSON: %w", err)
	}
	r = rest.Request{Method: http.MethodPost, Body: string(body), Harmless: !mutates}
	r.URL, err = url.Parse(s.client.Profile.GraphQL)
	return r, err
}

// checkMutation holds a mutation's own fields, which are what it does, to issues, comments and
// labels. Without strings, comments and fragments, brackets alone tell which those are.
func checkMutation(code string) error {
	if strings.ContainsAny(code, `"#.`) {
		return errors.New("a mutation may have no string, comment or fragment; give its values as variables")
	}
	braces, parentheses := 0, 0
	for _, word := range graphQLWord().FindAllString(code, -1) {
		switch word {
		case "{":
			braces++
		case "}":
			braces--
		case "(":
			parentheses++
		case ")":
			parentheses--
		case ",", ":":
		default:
			if braces == 1 && parentheses == 0 && (!issueField().MatchString(word) || destructive().MatchString(word)) {
				return fmt.Errorf("a mutation may only write issues, comments and labels, and not %.50q", word)
			}
		}
	}
	return nil
}
