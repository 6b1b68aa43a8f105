package discord

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/plugins/chats/common"
	"github.com/sluice/sluice/sdk/abi"
)

func put(c *api, m abi.ChatMessage) (abi.ChatPosted, error) {
	posted, err := common.Put(m, draft{c, m, render(m)})
	switch {
	case err != nil || m.Opens == "" || posted.Thread != "":
	case posted.Channel == m.Thread: // threads do not nest
		posted.Thread = m.Thread
	default:
		posted.Thread, err = posted.ID, openThread(c, posted, m.Opens)
	}
	return posted, err
}

// openThread starts the thread that has the message's id. If Discord will have none there, the message
// stands all the same, and the next one finds the thread gone.
func openThread(c *api, at abi.ChatPosted, name string) error {
	const week = 7 * 24 * 60
	if name = common.Line(name); name == "" {
		name = "Sluice"
	}
	err := c.Send("POST", messagePath(at)+"/threads", struct {
		Name    string `json:"name"`
		Minutes int    `json:"auto_archive_duration"`
	}{verbatim.Fit(name, maxThreadName), week}, nil)
	switch codeOf(err) {
	case threadExists, tooManyThreads, tooManyNewsOnes, moderatedTitle, invalidBody, unknownMessage:
		return nil
	}
	return explain(c, err)
}

// draft is a [common.Draft].
type draft struct {
	api     *api
	message abi.ChatMessage
	body    body
}

// channel is where the message belongs. A thread is a channel too.
func (d draft) channel() string { return cmp.Or(d.message.Thread, d.api.Config.Channel) }

// Post wakes an archived thread, as any new message does.
func (d draft) Post() (none abi.ChatPosted, _ error) {
	var made message
	err := d.api.Send("POST", channelPath(d.channel())+"/messages", d.body.once(d.message.Key), &made)
	if d.message.Thread != "" && isShut(err) {
		return none, common.Refuse(abi.RefusedNotFound, "the thread on Discord is deleted or locked (%v)", err)
	}
	return abi.ChatPosted{Channel: d.channel(), ID: made.ID}, explain(d.api, err)
}

// isShut reports whether a thread has refused a write that the channel would take.
func isShut(err error) bool {
	code := codeOf(err)
	return code == unknownChannel || code == threadLocked || code == threadArchived || code == tooManyThreads
}

func (d draft) Edit(at abi.ChatPosted) error {
	err := d.api.Send("PATCH", messagePath(at), d.body, nil)
	if codeOf(err) == threadArchived {
		var awake struct {
			Archived bool `json:"archived"`
		}
		if err = d.api.Send("PATCH", channelPath(at.Channel), awake, nil); err == nil {
			err = d.api.Send("PATCH", messagePath(at), d.body, nil)
		}
	}
	if code := codeOf(err); code == unknownMessage || code == notTheAuthor || isShut(err) && at.Channel != d.api.Config.Channel {
		return common.Refuse(abi.RefusedNotFound, "the message on Discord is deleted, or cannot be edited (%v)", err)
	}
	return explain(d.api, err)
}

func (d draft) Find(since time.Time) (found []abi.ChatPosted, _ error) {
	after := firstID(since)
	for range common.MaxPages {
		messages, err := history(d.api, d.channel(), after)
		for _, m := range messages {
			if after = m.ID; m.Author.Bot && strings.HasSuffix(m.Content, signature(d.message.Key)) {
				found = append(found, abi.ChatPosted{Channel: d.channel(), ID: m.ID})
			}
		}
		if len(messages) < pageSize {
			return found, explain(d.api, err)
		}
	}
	return found, nil
}

// firstID is the least id that Discord gives at a time. Ids count milliseconds since 2015 from their bit 22.
func firstID(at time.Time) string {
	const epoch = 1420070400000
	return strconv.FormatUint(uint64(max(at.UnixMilli()-epoch, 0))<<22, 10)
}
