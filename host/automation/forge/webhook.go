package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
)

// The limits of a webhook. Polling finds whatever a refused one would have told.
const (
	maxWebhookBytes = 5 << 20
	maxWebhookAge   = 5 * time.Minute
)

// Delivery is a webhook that came from the forge.
type Delivery struct {
	// ID is the same when the forge repeats a delivery.
	ID   string
	Hint abi.Hint
}

// Hooked reports whether there is a secret for webhooks.
func (c *Client) Hooked() bool { return c.webhookSecret != "" }

// Verify reads a webhook, and has the plugin interpret it if the forge sent it. If not, it fails
// with [fault.Unauthenticated] or [fault.TooLarge].
func (c *Client) Verify(r *http.Request) (Delivery, error) {
	if !c.Hooked() {
		return Delivery{}, fault.Unauthenticated.New("there is no secret for webhooks").WithHint(`Name its variable in the policy's "webhook_secret_env", and set it.`)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxWebhookBytes+1))
	if err != nil {
		return Delivery{}, fault.Invalid.New("read the webhook: %w", err)
	}
	if len(body) > maxWebhookBytes {
		return Delivery{}, fault.TooLarge.New("the webhook is past the limit of %d MiB", maxWebhookBytes>>20).WithHint("Polling will find the change.")
	}
	id, err := c.authenticate(r.Header, body)
	if err != nil {
		return Delivery{}, err
	}
	token, _ := c.api.Credential.(rest.Fixed)
	echoes := token.Value.Echoes.With(c.webhookSecret)
	hook := abi.Webhook{Headers: map[string]string{}, Body: echoes.Redact(string(body))}
	for name, values := range r.Header {
		if name = strings.ToLower(name); !c.mayHoldSecret(name) {
			hook.Headers[name] = echoes.Redact(strings.Join(values, ", "))
		}
	}
	if id == "" {
		digest := sha256.Sum256(body)
		id = hex.EncodeToString(digest[:])
	}
	hint, err := Ask(r.Context(), c, abi.ReadWebhook, hook)
	return Delivery{safetext.Excerpt(safetext.Line(id), 200), hint}, err
}

func (c *Client) mayHoldSecret(header string) bool {
	scheme := c.Profile.Webhook
	return header == scheme.SecretHeader || header == scheme.SignatureHeader || httpx.MayHoldSecret(header)
}

// authenticate returns a delivery's id, if it has one. The secret and the profile choose the
// scheme, so a sender cannot ask for a weaker one.
func (c *Client) authenticate(header http.Header, body []byte) (id string, _ error) {
	scheme, genuine := c.Profile.Webhook, false
	id = header.Get(scheme.DeliveryHeader)
	switch encoded, standard := strings.CutPrefix(c.webhookSecret, "whsec_"); {
	case standard && scheme.Standard:
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
		if err != nil || len(key) == 0 {
			return "", fault.Unauthenticated.New(`the secret for webhooks has no base64 after "whsec_"`).WithHint("Copy the signing token from the forge again.")
		}
		id = header.Get("Webhook-Id")
		timestamp := header.Get("Webhook-Timestamp")
		want := "v1," + base64.StdEncoding.EncodeToString(sign(key, []byte(id+"."+timestamp+"."), body))
		genuine = slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(got string) bool { return same(got, want) })
		seconds, _ := strconv.ParseInt(timestamp, 10, 64) // anything else is long past
		if genuine && c.api.Now().Sub(time.Unix(seconds, 0)).Abs() > maxWebhookAge {
			return "", fault.Unauthenticated.New("the webhook's time is more than %s from now", maxWebhookAge).WithHint("Check the clocks of this machine and of the forge.")
		}
	case scheme.SignatureHeader != "":
		genuine = same(header.Get(scheme.SignatureHeader), scheme.SignaturePrefix+hex.EncodeToString(sign([]byte(c.webhookSecret), body)))
	case scheme.SecretHeader != "":
		genuine = same(header.Get(scheme.SecretHeader), c.webhookSecret)
	}
	if !genuine {
		return "", fault.Unauthenticated.New("the webhook's signature is missing or wrong").WithHint("Give the forge's webhook the secret that Sluice has.")
	}
	return id, nil
}

func sign(key []byte, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, key)
	for _, part := range parts {
		mac.Write(part)
	}
	return mac.Sum(nil)
}

// same compares in a time that tells nothing of want, not even its length.
func same(got, want string) bool {
	a, b := sha256.Sum256([]byte(got)), sha256.Sum256([]byte(want))
	return hmac.Equal(a[:], b[:])
}
