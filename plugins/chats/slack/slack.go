// Package slack speaks to Slack's Web API, as an app with a bot token and a request URL.
//
// It is not a public API; only sdk/... is.
package slack

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// Config is the policy's "with".
type Config struct {
	Channel string `json:"channel" required:"true" pattern:"^[CG][A-Z0-9]+$" description:"The id of a channel, such as C0123ABCDEF, from the foot of its details."`
}

type api = sdk.ChatAPI[Config]

// Methods are the service's operations. Slack delivers messages, so it needs no Listen.
var Methods = sdk.ChatMethods[Config]{
	Profile: abi.ChatProfile{
		API: "https://slack.com/api", AuthHeader: "Authorization", AuthPrefix: "Bearer ",
		Signature: abi.ChatSignature{
			Algorithm: "hmac-sha256", Header: "x-slack-signature", Prefix: "v0=", TimestampHeader: "x-slack-request-timestamp", Signed: "v0:{timestamp}:{body}",
		},
	},
	Put: put, Delivery: readDelivery, Respond: respond, Prepare: prepare,
}

// prepare only tries the token. The app's manifest declares its command.
func prepare(c *api, none struct{}) (struct{}, error) {
	_, err := send(c, "auth.test", none)
	return none, err
}

// answer has the fields of every method that is called here.
type answer struct {
	OK       bool      `json:"ok"`
	Error    string    `json:"error"`
	Needed   string    `json:"needed"`
	Channel  string    `json:"channel"`
	TS       string    `json:"ts"`
	Messages []message `json:"messages"`
	More     struct {
		Cursor   string   `json:"next_cursor"`
		Messages []string `json:"messages"`
	} `json:"response_metadata"`
}

type message struct {
	Type     string `json:"type"`
	Subtype  string `json:"subtype"`
	Channel  string `json:"channel"`
	TS       string `json:"ts"`
	Thread   string `json:"thread_ts"`
	User     string `json:"user"`
	Bot      string `json:"bot_id"`
	Text     string `json:"text"`
	Metadata struct {
		Type string `json:"event_type"`
		// Payload may be any app's.
		Payload json.RawMessage `json:"event_payload"`
	} `json:"metadata"`
}

func send(c *api, method string, body any) (a answer, _ error) {
	err := c.Send("POST", "/"+method, body, &a)
	return a, check(method, a, err)
}

// get is for the methods that take no JSON.
func get(c *api, method string, query url.Values) (a answer, _ error) {
	err := c.Get("/"+method+"?"+query.Encode(), &a)
	return a, check(method, a, err)
}

// failure is an answer that is not "ok", which Slack gives with the status 200. It is an [abi.ChatRefusal] too.
type failure struct {
	name string
	*abi.ChatRefusal
}

func (f failure) Unwrap() error { return f.ChatRefusal }

// failed reports whether an error is a failure with one of these names.
func failed(err error, names ...string) bool {
	f, ok := errors.AsType[failure](err)
	return ok && slices.Contains(names, f.name)
}

// check says whether to try again after an answer, and what a person can do about it.
func check(method string, a answer, err error) error {
	if sdk.StatusOf(err) != 0 {
		return common.Refuse(abi.RefusedOther, "Slack has refused %s (%v)", method, err)
	}
	if err != nil || a.OK {
		return err
	}
	code, advice := abi.RefusedForbidden, ""
	switch a.Error {
	case "not_authed", "invalid_auth", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type":
		advice = "; use the app's Bot User OAuth Token, which starts with xoxb-"
	case "missing_scope":
		advice = "; give the app the scope " + cmp.Or(a.Needed, "that the method needs") + ", and install it again"
	case "channel_not_found", "not_in_channel":
		advice = "; check the channel's id, and invite the app to the channel"
	case "is_archived", "is_inactive":
		advice = "; unarchive the channel, or choose another"
	case "no_permission", "access_denied", "restricted_action", "restricted_action_read_only_channel", "ekm_access_denied":
		advice = "; ask an admin of the workspace to let the app post in the channel"
	case "invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long", "no_text", "metadata_too_large":
		code = abi.RefusedInvalid
	default:
		code = abi.RefusedOther
	}
	if len(a.More.Messages) > 0 {
		advice += " (" + strings.Join(a.More.Messages, "; ") + ")"
	}
	return failure{a.Error, &abi.ChatRefusal{Code: code, Message: "Slack has refused " + method + ": " + cmp.Or(a.Error, "no reason given") + advice}}
}
