package chat

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

// The algorithms of [abi.ChatSignature].
const hmacSHA256, ed25519Key = "hmac-sha256", "ed25519"

// maxSkew is how far a delivery's time may be from now, either way.
const maxSkew = 5 * time.Minute

// checkSecret says why no delivery could be verified, if none could.
func (c *client) checkSecret(variable string) error {
	switch key, err := hex.DecodeString(c.secret); {
	case variable == "":
		return fault.NotFound.New("chat takes no buttons or commands, since the policy names no secret").WithHint(`Add "secret_env" to its "chat".`)
	case c.secret == "":
		return fault.Unavailable.New("%s is not set, so nothing from chat can be verified", variable).WithHint("Set it to Slack's signing secret, or Discord's public key.")
	case c.profile.Signature.Algorithm == ed25519Key && (err != nil || len(key) != ed25519.PublicKeySize):
		return fault.Unavailable.New("%s does not hold a public key", variable).WithHint("Set it to the application's public key, which has 64 hex digits.")
	}
	return nil
}

// verify fails unless the service has signed a body, and lately. The profile chooses the scheme, so a
// sender cannot ask for a weaker one. The secret must have passed [client.checkSecret].
func (c *client) verify(header http.Header, body []byte, now time.Time) error {
	scheme := c.profile.Signature
	timestamp := header.Get(scheme.TimestampHeader)
	signed := []byte(strings.NewReplacer("{timestamp}", timestamp, "{body}", string(body)).Replace(scheme.Signed))
	encoded, genuine := strings.CutPrefix(header.Get(scheme.Header), scheme.Prefix)
	signature, err := hex.DecodeString(encoded)
	switch {
	case !genuine || err != nil:
		genuine = false
	case scheme.Algorithm == ed25519Key:
		key, _ := hex.DecodeString(c.secret)
		genuine = ed25519.Verify(key, signed, signature)
	default:
		mac := hmac.New(sha256.New, []byte(c.secret))
		mac.Write(signed)
		genuine = hmac.Equal(signature, mac.Sum(nil))
	}
	if !genuine {
		return fault.Unauthenticated.New("the delivery's signature is missing or wrong").WithHint(`The variable that "secret_env" names must hold this app's signing secret or public key.`)
	}
	seconds, _ := strconv.ParseUint(timestamp, 10, 40) // anything else is long past, or far ahead
	if now.Sub(time.Unix(int64(seconds), 0)).Abs() > maxSkew {
		return fault.Unauthenticated.New("the delivery's time is more than %s from now", maxSkew).WithHint("Check this machine's clock.")
	}
	return nil
}
