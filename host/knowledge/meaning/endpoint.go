package meaning

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/host/sys/safetext"
)

const (
	// A text is known by its start, which fits the 512 tokens of small models unless it is unusual.
	// One that is refused is cut again, down to leastTextBytes.
	maxTextBytes, leastTextBytes = 1500, 200
	maxAnswerBytes               = 16 << 20
	// requestTime bounds a request that no search waits for.
	requestTime = 2 * time.Minute

	checkEndpoint = `Check the service, and "notes.embeddings" in the policy. Then run ` + "`sluice note embed`."
)

// endpoint asks for embeddings in the shape of OpenAI's API.
type endpoint struct {
	policy.Embeddings
	key string
}

// openEndpoint fails if this process lacks the key.
func openEndpoint(settings policy.Embeddings) (endpoint, error) {
	e := endpoint{settings, strings.TrimSpace(os.Getenv(settings.TokenEnv))}
	if settings.TokenEnv != "" && !httpx.FitsHeader(e.key) {
		return e, fault.Unauthenticated.New("%s does not hold the key of the embeddings endpoint", settings.TokenEnv).WithHint("Set it to the key, on one line.")
	}
	return e, nil
}

func (e endpoint) query(text string) string {
	return e.QueryPrefix + safetext.Excerpt(text, maxTextBytes)
}

func (e endpoint) document(text string) string {
	return e.DocumentPrefix + safetext.Excerpt(text, maxTextBytes)
}

// statusError is an answer other than 200.
type statusError struct {
	error
	status int
	wait   time.Duration
}

func (e statusError) Unwrap() error { return e.error }

// mayBeTheInput reports whether other texts might fare better. Some servers answer 500 to one that is too long.
func mayBeTheInput(err error) bool {
	refusal, _ := errors.AsType[statusError](err)
	return slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusInternalServerError}, refusal.status)
}

// embed makes one request, and returns a vector of length 1 or 0 for each text.
func (e endpoint) embed(ctx context.Context, texts ...string) ([]vector, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	body, _ := json.Marshal(struct { // it has only text and numbers
		Model      string   `json:"model"`
		Input      []string `json:"input"`
		Format     string   `json:"encoding_format"`
		Dimensions int      `json:"dimensions,omitempty"`
	}{e.Model, texts, "float", e.Dimensions})
	answer, err := e.post(ctx, body)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fault.Unavailable.New("the embeddings endpoint did not answer in time").WithHint(checkEndpoint)
	case err != nil:
		return nil, fault.Unavailable.New("the embeddings endpoint cannot be reached: %s", e.secrets().Redact(err.Error())).WithHint(checkEndpoint)
	case answer.Status != http.StatusOK:
		code := fault.Unavailable
		if answer.Status == http.StatusUnauthorized || answer.Status == http.StatusForbidden {
			code = fault.Unauthenticated
		}
		said := strings.TrimSuffix(": "+safetext.Excerpt(safetext.Squeeze(answer.Body), 160), ": ")
		if strings.HasPrefix(said, ": <") { // the start of a proxy's page tells nothing
			said = " " + http.StatusText(answer.Status)
		}
		failure := code.New("the embeddings endpoint answered %d%s", answer.Status, said).WithHint(checkEndpoint)
		return nil, statusError{failure, answer.Status, httpx.RetryAfter(answer.Headers["retry-after"], time.Now())}
	}
	vectors := readVectors(answer.Body, len(texts))
	if vectors == nil {
		return nil, fault.Unavailable.New("the embeddings endpoint did not answer with one vector for each text, of one length up to %d", policy.MaxDimensions).WithHint(checkEndpoint)
	}
	return vectors, nil
}

func (e endpoint) secrets() *httpx.Redactor { return new(httpx.Redactor).With(e.key) }

// post follows no redirect, so the key and the texts go only where the policy says.
func (e endpoint) post(ctx context.Context, body []byte) (httpx.Answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return httpx.Answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	}
	client := http.Client{Transport: httpx.Transport(), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request) //nolint:bodyclose // Read closes it.
	if err != nil {
		return httpx.Answer{}, err
	}
	if response.StatusCode == http.StatusOK { // nothing of it is shown, and a dummy key such as "0" would spoil its numbers
		return httpx.Read(response, maxAnswerBytes, nil)
	}
	return httpx.Read(response, maxAnswerBytes, e.secrets())
}

// readVectors returns nil for an answer that is malformed.
func readVectors(body string, count int) []vector {
	var answer struct {
		Data []struct {
			Index     int    `json:"index"`
			Embedding vector `json:"embedding"`
		} `json:"data"`
	}
	if json.Unmarshal([]byte(body), &answer) != nil || len(answer.Data) != count {
		return nil
	}
	vectors, length := make([]vector, count), len(answer.Data[0].Embedding)
	for _, item := range answer.Data {
		if item.Index < 0 || item.Index >= count || vectors[item.Index] != nil || len(item.Embedding) != length || length == 0 || length > policy.MaxDimensions {
			return nil
		}
		vectors[item.Index] = item.Embedding.unit()
	}
	return vectors
}

// embedAll is embed within whatever limits the endpoint has on the number and length of texts. A
// text that it will not take at any length has a nil vector.
func (e endpoint) embedAll(ctx context.Context, texts []string) ([]vector, error) {
	vectors, err := e.embed(ctx, texts...)
	if !mayBeTheInput(err) {
		return vectors, err
	}
	if _, err := e.embed(ctx, e.witness()); err != nil { // so it is not the input
		return nil, err
	}
	if half := len(texts) / 2; half > 0 {
		if vectors, err = e.embedAll(ctx, texts[:half]); err != nil {
			return nil, err
		}
		rest, err := e.embedAll(ctx, texts[half:])
		return append(vectors, rest...), err
	}
	if text := texts[0]; len(text) > leastTextBytes {
		return e.embedAll(ctx, []string{safetext.Excerpt(text, len(text)/2)})
	}
	if vectors, err = e.embed(ctx, texts...); mayBeTheInput(err) { // twice, with a success in between
		return []vector{nil}, nil
	}
	return vectors, err
}
