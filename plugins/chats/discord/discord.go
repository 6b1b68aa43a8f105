// Package discord speaks to version 10 of Discord's HTTP API, as a bot with an interactions endpoint.
//
// It is not a public API; only sdk/... is.
package discord

import (
	"encoding/json"
	"errors"
	"net/url"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// Config is the policy's "with".
type Config struct {
	Channel string `json:"channel" required:"true" pattern:"^[0-9]{1,20}$" description:"The id of a text channel, from Copy Channel ID in its menu."`
}

type api = sdk.ChatAPI[Config]

// Methods are the service's operations.
var Methods = sdk.ChatMethods[Config]{
	Profile: abi.ChatProfile{
		API: "https://discord.com/api/v10", AuthHeader: "Authorization", AuthPrefix: "Bot ",
		Headers: map[string]string{"User-Agent": "DiscordBot (https://github.com/sluice/sluice, 1.0.0)"},
		Signature: abi.ChatSignature{
			Algorithm: "ed25519", Header: "x-signature-ed25519", TimestampHeader: "x-signature-timestamp", Signed: "{timestamp}{body}",
		},
	},
	Put: put, Delivery: readDelivery, Respond: respond, Listen: listen, Prepare: prepare,
}

// Discord's error codes.
const (
	unknownChannel  = 10003
	unknownMessage  = 10008
	tooLarge        = 40005
	missingAccess   = 50001
	notTheAuthor    = 50005
	emptyMessage    = 50006
	missingRights   = 50013
	expiredToken    = 50027
	invalidBody     = 50035
	threadArchived  = 50083
	threadExists    = 160004
	threadLocked    = 160005
	tooManyThreads  = 160006
	tooManyNewsOnes = 160007
	moderated       = 200000
	moderatedTitle  = 200001
	harmfulLink     = 240000
)

// codeOf returns Discord's code for an error, or 0.
func codeOf(err error) int {
	var body struct {
		Code int `json:"code"`
	}
	if refused, ok := errors.AsType[*sdk.StatusError](err); ok {
		_ = json.Unmarshal([]byte(refused.Body), &body) // a proxy's page has no code
	}
	return body.Code
}

// explain says whether to try again after an error, and what a person can do about it.
func explain(c *api, err error) error {
	if sdk.StatusOf(err) == 0 {
		return err
	}
	switch codeOf(err) {
	case tooLarge, emptyMessage, invalidBody, expiredToken, moderated, harmfulLink:
		return common.Refuse(abi.RefusedInvalid, "Discord will not take the message (%v)", err)
	case unknownChannel, missingAccess:
		return common.Refuse(abi.RefusedForbidden, "the bot cannot see the Discord channel %s; check the id, and add the bot to the server and the channel (%v)", c.Config.Channel, err)
	case missingRights:
		return common.Refuse(abi.RefusedForbidden, "the bot lacks a permission in the Discord channel %s; it needs View Channel, Send Messages, "+
			"Read Message History, Create Public Threads and Send Messages in Threads (%v)", c.Config.Channel, err)
	}
	if sdk.StatusOf(err) == 401 {
		return common.Refuse(abi.RefusedForbidden, "Discord refuses the token; use the one on the application's Bot page (%v)", err)
	}
	return common.Refuse(abi.RefusedOther, "Discord has refused the request (%v)", err)
}

func channelPath(channel string) string { return "/channels/" + url.PathEscape(channel) }

func messagePath(at abi.ChatPosted) string {
	return channelPath(at.Channel) + "/messages/" + url.PathEscape(at.ID)
}

type application struct {
	ID    string `json:"id"`
	Flags uint64 `json:"flags"`
}

const (
	commandName = "sluice"
	slashKind   = 1
	stringKind  = 3
	inServers   = 0
)

// prepare registers /sluice. A POST replaces only the command of that name, where a PUT would replace all.
func prepare(c *api, none struct{}) (struct{}, error) {
	const textChannel, announcementChannel = 0, 5
	var channel place
	if err := c.Get(channelPath(c.Config.Channel), &channel); err != nil {
		return none, explain(c, err)
	}
	if channel.Type != textChannel && channel.Type != announcementChannel {
		return none, common.Refuse(abi.RefusedForbidden, "%s is not a text channel of a Discord server, and so cannot have a thread for each run; choose one that is", c.Config.Channel)
	}
	var app application
	if err := c.Get("/applications/@me", &app); err != nil {
		return none, explain(c, err)
	}
	type command struct {
		Type        int       `json:"type"`
		Name        string    `json:"name"`
		Description string    `json:"description"`
		Required    bool      `json:"required,omitempty"`
		Contexts    []int     `json:"contexts,omitempty"`
		Options     []command `json:"options,omitempty"`
	}
	return none, explain(c, c.Send("POST", "/applications/"+url.PathEscape(app.ID)+"/commands", command{
		Type: slashKind, Name: commandName, Description: "See and steer what Sluice is doing", Contexts: []int{inServers},
		Options: []command{{Type: stringKind, Name: "command", Description: `Such as "status". "help" lists them all`, Required: true}},
	}, nil))
}
