package chattest

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strconv"
	"testing"
	"time"
)

const (
	discordGuild, discordChannel, discordApp = "700", "800", "900"
	discordEpoch                             = 1420070400000
)

// FakeDiscord is the [Service] that [Discord] starts.
type FakeDiscord struct {
	fake
	key    ed25519.PrivateKey
	routes *http.ServeMux
	lastID uint64
	// threads has the name of each by its id, and commands the application's by their names.
	threads      map[string]string
	commands     map[string]discordCommand
	interactions map[string]*interaction
	nonces       map[string]*post
	noIntent     bool
}

// interaction is one that has been delivered, and deferred in private.
type interaction struct {
	account string
	at      time.Time
	// response is one more than its index in the responses.
	response int
}

// Discord starts a fake of Discord, whose application already has a command "other".
func Discord(tb testing.TB) Service {
	tb.Helper()
	d := &FakeDiscord{
		key:     ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize)),
		threads: map[string]string{}, commands: map[string]discordCommand{"other": {}}, interactions: map[string]*interaction{}, nonces: map[string]*post{},
	}
	d.route()
	d.start(tb, d, func() string {
		d.lastID = max(d.lastID+1, uint64(max(d.now().UnixMilli()-discordEpoch, 1))<<22)
		return strconv.FormatUint(d.lastID, 10)
	})
	return d
}

// Plugin implements [Service].
func (d *FakeDiscord) Plugin() string { return "discord" }

// API implements [Service].
func (d *FakeDiscord) API() string { return d.server.URL + "/api/v10" }

// Token implements [Service].
func (d *FakeDiscord) Token() string { return "fake-discord-token" }

// Secret implements [Service].
func (d *FakeDiscord) Secret() string { return hex.EncodeToString(d.key[ed25519.SeedSize:]) }

// Config implements [Service].
func (d *FakeDiscord) Config() json.RawMessage {
	return json.RawMessage(encode(object{"channel": discordChannel}))
}

// HasCommand reports whether the application has a slash command.
func (d *FakeDiscord) HasCommand(name string) bool {
	defer d.lock()()
	_, ok := d.commands[name]
	return ok
}

// DropIntent turns the message content intent off, or on again.
func (d *FakeDiscord) DropIntent(dropped bool) { defer d.lock()(); d.noIntent = dropped }

// Sign implements [Service].
func (d *FakeDiscord) Sign(body string) Delivery { defer d.lock()(); return d.sign(body) }

func (d *FakeDiscord) sign(body string) Delivery {
	stamp := d.timestamp()
	return Delivery{http.Header{
		"Content-Type":          {"application/json"},
		"X-Signature-Timestamp": {stamp},
		"X-Signature-Ed25519":   {hex.EncodeToString(ed25519.Sign(d.key, []byte(stamp+body)))},
	}, body}
}

// Ping implements [Service].
func (d *FakeDiscord) Ping() Delivery {
	defer d.lock()()
	return d.sign(encode(object{"id": d.newID(), "application_id": discordApp, "type": 1, "token": "ping", "version": 1}))
}

// Click implements [Service].
func (d *FakeDiscord) Click(account, messageID, value string) Delivery {
	defer d.lock()()
	p := d.must(messageID)
	return d.interact(account, p.Thread, object{"type": 3, "message": d.message(p), "data": object{"component_type": 2, "custom_id": value}})
}

// Command implements [Service].
func (d *FakeDiscord) Command(account, thread, words string) Delivery {
	defer d.lock()()
	option := "command"
	if options := d.commands["sluice"].Options; len(options) > 0 {
		option = options[0].Name
	}
	return d.interact(account, thread, object{"type": 2, "data": object{
		"id": "950", "name": "sluice", "type": 1, "options": []object{{"name": option, "type": 3, "value": words}},
	}})
}

func (d *FakeDiscord) interact(account, thread string, in object) Delivery {
	id, channel := d.newID(), cmp.Or(thread, discordChannel)
	d.interactions["secret-"+id] = &interaction{account: account, at: d.now()}
	in["id"], in["application_id"], in["token"], in["version"] = id, discordApp, "secret-"+id, 1
	in["guild_id"], in["channel_id"], in["channel"], in["context"] = discordGuild, channel, d.channel(channel), 0
	in["member"] = object{"user": discordUser(account), "nick": "Nick", "roles": []string{}}
	return d.sign(encode(in))
}

// Say implements [Service].
func (d *FakeDiscord) Say(account, thread, text string) (Delivery, bool) {
	defer d.lock()()
	delete(d.archived, thread)
	d.add(post{Message: Message{Thread: thread}, author: account, source: text})
	return Delivery{}, false
}

func discordUser(id string) object {
	user := object{"id": id, "username": "user" + id, "global_name": nil}
	if id == self || id == otherBot {
		user["bot"] = true
	}
	return user
}

func (d *FakeDiscord) channel(id string) object {
	channel := object{"id": id, "type": 0, "name": "sluice", "guild_id": discordGuild, "last_message_id": nil}
	if name, ok := d.threads[id]; ok {
		channel["type"], channel["name"], channel["parent_id"] = 11, name, discordChannel
		channel["thread_metadata"] = object{"archived": d.archived[id], "locked": d.locked[id]}
	}
	for _, p := range d.posts {
		if cmp.Or(p.Thread, discordChannel) == id {
			channel["last_message_id"] = p.ID
		}
	}
	return channel
}

// message leaves out the nonce, which Discord does not keep.
func (d *FakeDiscord) message(p *post) object {
	m := object{"id": p.ID, "type": 0, "channel_id": cmp.Or(p.Thread, discordChannel), "author": discordUser(p.author), "content": p.source, "timestamp": p.at}
	if d.noIntent && p.author != self {
		m["content"] = ""
	}
	return m
}
