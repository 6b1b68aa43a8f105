package slack

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk/abi"
)

// put opens no thread, since any message in the channel starts one with its first reply.
func put(c *api, m abi.ChatMessage) (abi.ChatPosted, error) {
	d := draft{api: c, body: render(m)}
	d.body.Channel = c.Config.Channel
	var ours bool
	if d.body.Thread, ours = strings.CutPrefix(m.Thread, threadID(c.Config.Channel, "")); m.Thread != "" && !ours && m.Posted.ID == "" {
		return abi.ChatPosted{}, common.Refuse(abi.RefusedNotFound, "the thread is not in the policy's channel")
	}
	posted, err := common.Put(m, d)
	if m.Opens != "" && posted.Thread == "" {
		posted.Thread = threadID(posted.Channel, cmp.Or(d.body.Thread, posted.ID))
	}
	return posted, err
}

// threadID names a thread. A timestamp is unique only in its channel.
func threadID(channel, ts string) string { return channel + "/" + ts }

// draft is a [common.Draft].
type draft struct {
	api  *api
	body body
}

func (d draft) Post() (abi.ChatPosted, error) {
	a, err := send(d.api, "chat.postMessage", d.body)
	if d.body.Thread != "" && failed(err, "thread_not_found", "invalid_thread_ts", "cannot_reply_to_message",
		"restricted_action_thread_locked", "restricted_action_non_threadable_channel") {
		err = common.Refuse(abi.RefusedNotFound, "%v", err)
	}
	return abi.ChatPosted{Channel: a.Channel, ID: a.TS}, err
}

func (d draft) Edit(at abi.ChatPosted) error {
	d.body.Channel, d.body.TS, d.body.Thread = at.Channel, at.ID, ""
	_, err := send(d.api, "chat.update", d.body)
	formerChannel := at.Channel != d.api.Config.Channel && failed(err, "channel_not_found", "not_in_channel", "is_inactive", "is_archived")
	if formerChannel || failed(err, "message_not_found", "cant_update_message", "edit_window_closed") {
		return common.Refuse(abi.RefusedNotFound, "%v", err)
	}
	return err
}

// Find also looks in the channel, where a reply to a deleted message may land.
func (d draft) Find(since time.Time) (found []abi.ChatPosted, err error) {
	if d.body.Thread != "" {
		found, err = d.search("conversations.replies", url.Values{"ts": {d.body.Thread}}, since)
		if found != nil || err != nil && !failed(err, "thread_not_found") {
			return found, err
		}
	}
	return d.search("conversations.history", url.Values{}, since)
}

func (d draft) search(method string, query url.Values, since time.Time) (found []abi.ChatPosted, _ error) {
	query.Set("channel", d.body.Channel)
	query.Set("oldest", strconv.FormatInt(max(since.Unix(), 0), 10))
	query.Set("include_all_metadata", "true")
	query.Set("limit", "100")
	for range common.MaxPages {
		a, err := get(d.api, method, query)
		for _, m := range a.Messages {
			var marked payload
			if m.Metadata.Type == metadataType && json.Unmarshal(m.Metadata.Payload, &marked) == nil && marked == d.body.Metadata.Payload {
				found = append(found, abi.ChatPosted{Channel: d.body.Channel, ID: m.TS})
			}
		}
		if err != nil || a.More.Cursor == "" {
			return found, err
		}
		query.Set("cursor", a.More.Cursor)
	}
	return found, nil
}
