package policy

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// MaxDimensions is the length of the longest embedding.
const MaxDimensions = 8192

// Embeddings is an endpoint in the shape of OpenAI's. URL is "" if the policy names none.
type Embeddings struct {
	URL            string   `json:"url" jsonschema:"The API's address, such as https://api.openai.com/v1. It is sent the text of notes, searches and tasks, and it alone gets the key."`
	Model          string   `json:"model" jsonschema:"The name of the model. After a change, all notes are embedded again."`
	TokenEnv       string   `json:"token_env" jsonschema:"The variable that holds the key, if the endpoint needs one."`
	Dimensions     int      `json:"dimensions" jsonschema:"The length of vector to ask for, if the model offers a choice."`
	QueryPrefix    string   `json:"query_prefix" jsonschema:"What the model wants before a query, such as 'query: '."`
	DocumentPrefix string   `json:"document_prefix" jsonschema:"What the model wants before a note, such as 'passage: '."`
	Timeout        Duration `json:"timeout" jsonschema:"How long a search waits for the endpoint before it goes by words alone. By default 2s."`
}

// checkEmbeddings also fills in the defaults, and completes the URL.
func (p *Policy) checkEmbeddings() error {
	n, e := p.root.Get("notes").Get("embeddings"), &p.Notes.Embeddings
	if !n.Exists() {
		return nil
	}
	err := cmp.Or(n.Require("url", "model"), checkSecretVariable(n.Get("token_env"), e.TokenEnv),
		checkPositive(n.Get("dimensions"), e.Dimensions), checkTime(n.Get("timeout"), e.Timeout, time.Minute))
	if err != nil {
		return err
	}
	site, err := url.Parse(e.URL)
	secrets := p.SecretVariables()
	switch first := slices.Index(secrets, e.TokenEnv); {
	case err != nil || site.Hostname() == "" || site.User != nil || strings.ContainsAny(e.URL, "?#") ||
		site.Scheme != "https" && (site.Scheme != "http" || !endpoint.IsLoopback(site.Hostname())):
		return n.Get("url").Errorf(`this must be an https address with no user or query, such as "https://api.openai.com/v1"; only loopback may use http`)
	case strings.TrimSpace(e.Model) == "":
		return n.Get("model").Want("the name of a model")
	case e.Dimensions > MaxDimensions:
		return n.Get("dimensions").Errorf("the limit is %d", MaxDimensions)
	case first >= 0 && slices.Contains(secrets[first+1:], e.TokenEnv):
		return n.Get("token_env").Errorf("this variable holds the secret of another service, which must go nowhere else").WithHint("Give the endpoint a key of its own.")
	}
	e.URL = strings.TrimSuffix(strings.TrimRight(e.URL, "/"), "/embeddings") + "/embeddings"
	e.Timeout.Duration = cmp.Or(e.Timeout.Duration, 2*time.Second)
	return nil
}

// powers says, for a person to confirm, where notes and the key go.
func (e Embeddings) powers() []string {
	switch sent := "The text of notes, searches and tasks is sent to " + e.URL; {
	case e.URL == "":
		return nil
	case e.TokenEnv == "":
		return []string{sent + "."}
	default:
		return []string{sent + ", with the key in " + e.TokenEnv + "."}
	}
}
