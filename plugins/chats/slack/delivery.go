package slack

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk/abi"
)

// readDelivery takes events, which are JSON, and clicks and commands, which are forms. Slack is content
// with an empty answer to each.
func readDelivery(c *api, delivery abi.Webhook) (none abi.ChatDelivery, _ error) {
	if strings.HasPrefix(strings.TrimSpace(delivery.Body), "{") {
		return readEvent(c, delivery.Body)
	}
	switch form, err := url.ParseQuery(delivery.Body); {
	case err != nil:
		return none, malformed("it is neither JSON nor a form: " + err.Error())
	case form.Has("ssl_check"):
		return none, nil
	case form.Has("payload"):
		return readClick(form.Get("payload"))
	case form.Has("command"):
		// The command's name is the workspace's to choose.
		return deliver(abi.ChatAct{
			ID: form.Get("trigger_id"), Account: form.Get("user_id"), Name: form.Get("user_name"),
			Command: common.Command(unescape(form.Get("text"))), Handle: form.Get("channel_id"),
		})
	}
	return none, malformed("it is not an event, a click or a command")
}

func malformed(why string) error {
	return common.Refuse(abi.RefusedInvalid, "the delivery is not one of Slack's: %s", why)
}

func deliver(act abi.ChatAct) (abi.ChatDelivery, error) {
	if act.ID == "" || act.Account == "" || act.Handle == "" {
		return abi.ChatDelivery{}, malformed("it lacks its id, its user or its channel")
	}
	return abi.ChatDelivery{Act: &act}, nil
}

// threadIn returns the thread in which a message is a reply, if any.
func (m message) threadIn(channel string) string {
	if m.Thread == "" || m.Thread == m.TS {
		return ""
	}
	return threadID(channel, m.Thread)
}

func readClick(encoded string) (none abi.ChatDelivery, _ error) {
	var in struct {
		Type    string `json:"type"`
		Trigger string `json:"trigger_id"`
		User    struct {
			ID   string `json:"id"`
			Name string `json:"username"`
		} `json:"user"`
		Channel struct {
			ID string `json:"id"`
		} `json:"channel"`
		Message message `json:"message"`
		Actions []struct {
			Value string `json:"value"`
		} `json:"actions"`
	}
	if err := json.Unmarshal([]byte(encoded), &in); err != nil {
		return none, malformed("its payload: " + err.Error())
	}
	if in.Type != "block_actions" || len(in.Actions) != 1 || in.Actions[0].Value == "" {
		return none, malformed("its payload is not a click on a button")
	}
	return deliver(abi.ChatAct{
		ID: in.Trigger, Account: in.User.ID, Name: in.User.Name, Thread: in.Message.threadIn(in.Channel.ID),
		Button: unescape(in.Actions[0].Value), Handle: in.Channel.ID,
	})
}

// readEvent passes over the events that are not for Sluice, since Slack stops sending any to an app that refuses many.
func readEvent(c *api, encoded string) (none abi.ChatDelivery, _ error) {
	var in struct {
		Type      string          `json:"type"`
		Challenge string          `json:"challenge"`
		Event     json.RawMessage `json:"event"`
	}
	switch err := json.Unmarshal([]byte(encoded), &in); {
	case err != nil:
		return none, malformed(err.Error())
	case in.Type == "":
		return none, malformed("it has no type")
	case in.Type == "url_verification":
		answer, err := json.Marshal(map[string]string{"challenge": in.Challenge})
		return abi.ChatDelivery{Answer: string(answer)}, err
	case in.Type != "event_callback":
		return none, nil
	}
	// In other events, the user and the channel may be objects.
	var m message
	if err := json.Unmarshal(in.Event, &m); m.Type == "" || m.Type == "message" && err != nil {
		return none, malformed("its event has no type, or is not in the form of one")
	}
	const slackbot = "USLACKBOT"
	written := m.Subtype == "" || m.Subtype == "thread_broadcast" || m.Subtype == "file_share"
	typed := unescape(m.Text)
	if m.Type != "message" || !written || m.Bot != "" || m.User == slackbot || m.Channel != c.Config.Channel || typed == "" {
		return none, nil
	}
	return deliver(abi.ChatAct{ID: m.TS, Account: m.User, Thread: m.threadIn(m.Channel), Message: typed, Handle: m.Channel})
}

// respond shows the text to the person alone: where the act was done or, if the app cannot post there,
// in a direct message. It leaves a delivery's response_url alone, which is not of the API.
func respond(c *api, r abi.ChatResponse) (none struct{}, _ error) {
	clean := common.Clean(r.Text)
	b := newBody(clean, section(clean))
	b.Channel, b.User = cmp.Or(r.Act.Handle, c.Config.Channel), r.Act.Account
	_, b.Thread, _ = strings.Cut(r.Act.Thread, "/")
	_, err := send(c, "chat.postEphemeral", b)
	if failed(err, "channel_not_found", "not_in_channel", "user_not_in_channel", "no_permission", "restricted_action", "is_archived") {
		b.Channel, b.User, b.Thread = r.Act.Account, "", ""
		if _, err = send(c, "chat.postMessage", b); failed(err, "channel_not_found", "messages_tab_disabled") {
			return none, common.Refuse(abi.RefusedInvalid, "the app can reach the person neither in that channel nor directly (%v)", err)
		}
	}
	return none, err
}
