package discord

import (
	"cmp"
	"encoding/json"
	"net/url"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk/abi"
)

// The types of interaction, and the answers to them.
const (
	ping, slashCommand, click = 1, 2, 3

	pong = `{"type":1}`
	// deferred shows the person alone that the bot is thinking, until respond says what came of it.
	deferred = `{"type":5,"data":{"flags":64}}`
)

type interaction struct {
	ID          string `json:"id"`
	Type        int    `json:"type"`
	Application string `json:"application_id"`
	Token       string `json:"token"`
	Channel     struct {
		ID   string `json:"id"`
		Type int    `json:"type"`
	} `json:"channel"`
	// Member is set in a server, and User elsewhere.
	Member struct {
		User user `json:"user"`
	} `json:"member"`
	User user `json:"user"`
	Data struct {
		Button  string `json:"custom_id"`
		Command string `json:"name"`
		Options []struct {
			Value any `json:"value"`
		} `json:"options"`
	} `json:"data"`
}

func readDelivery(_ *api, delivery abi.Webhook) (none abi.ChatDelivery, _ error) {
	var in interaction
	if err := json.Unmarshal([]byte(delivery.Body), &in); err != nil {
		return none, common.Refuse(abi.RefusedInvalid, "the delivery is not an interaction of Discord's: %v", err)
	}
	person := cmp.Or(in.Member.User, in.User)
	act := abi.ChatAct{ID: in.ID, Account: person.ID, Name: person.Name, Handle: url.PathEscape(in.Application) + "/" + url.PathEscape(in.Token)}
	switch {
	case in.Type == ping:
		return abi.ChatDelivery{Answer: pong}, nil
	case in.Type == click && in.Data.Button != "":
		act.Button = in.Data.Button
	case in.Type == slashCommand && in.Data.Command == commandName:
		var typed string
		if len(in.Data.Options) > 0 {
			typed, _ = in.Data.Options[0].Value.(string)
		}
		act.Command = common.Command(typed)
	default:
		return none, common.Refuse(abi.RefusedInvalid, "the interaction, of type %d, is neither a click on a button nor the command /%s", in.Type, commandName)
	}
	if in.ID == "" || person.ID == "" || in.Application == "" || in.Token == "" {
		return none, common.Refuse(abi.RefusedInvalid, "the interaction lacks its id, its user, its application or its token")
	}
	const firstThreadType, lastThreadType = 10, 12
	if in.Channel.Type >= firstThreadType && in.Channel.Type <= lastThreadType {
		act.Thread = in.Channel.ID
	}
	return abi.ChatDelivery{Answer: deferred, Act: &act}, nil
}

// respond fills in the private answer to an interaction. A message can have no such answer, and gets a reply.
func respond(c *api, r abi.ChatResponse) (none struct{}, _ error) {
	b := newBody(markdown.Fit(common.Clean(r.Text), maxContent))
	if r.Act.Message == "" {
		return none, explain(c, c.Send("PATCH", "/webhooks/"+r.Act.Handle+"/messages/@original", b, nil))
	}
	b.ReplyTo = &reference{ID: r.Act.ID}
	return none, explain(c, c.Send("POST", channelPath(r.Act.Handle)+"/messages", b.once(r.Act.ID), nil))
}
