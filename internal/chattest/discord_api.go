package chattest

import (
	"encoding/json"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	nonceLife = 2 * time.Minute
	tokenLife = 15 * time.Minute
)

func discordError(status, code int, message string) (int, any) {
	return status, object{"code": code, "message": message}
}

func invalidForm(field string) (int, any) {
	return http.StatusBadRequest, object{"code": 50035, "message": "Invalid Form Body", "errors": object{field: object{"_errors": []object{{"code": "BASE_TYPE_BAD_LENGTH"}}}}}
}

func (d *FakeDiscord) tooMany(wait time.Duration) any {
	return object{"message": "You are being rate limited.", "retry_after": wait.Seconds(), "global": false}
}

// exchange carries a request's body to a route, and the answer back.
type exchange struct {
	http.ResponseWriter
	body   []byte
	status int
	answer any
}

func (d *FakeDiscord) route() {
	d.routes = http.NewServeMux()
	for pattern, serve := range map[string]func(*http.Request, []byte) (int, any){
		"GET /applications/@me":                               d.getApplication,
		"POST /applications/" + discordApp + "/commands":      d.createCommand,
		"PUT /applications/" + discordApp + "/commands":       d.replaceCommands,
		"GET /guilds/" + discordGuild + "/threads/active":     d.listActiveThreads,
		"GET /channels/{channel}":                             d.getChannel,
		"PATCH /channels/{channel}":                           d.editThread,
		"GET /channels/{channel}/messages":                    d.listMessages,
		"POST /channels/{channel}/messages":                   d.createMessage,
		"PATCH /channels/{channel}/messages/{message}":        d.editMessage,
		"POST /channels/{channel}/messages/{message}/threads": d.startThread,
		"PATCH /webhooks/{app}/{token}/messages/@original":    d.editResponse,
	} {
		d.routes.HandleFunc(strings.Replace(pattern, " ", " /api/v10", 1), func(w http.ResponseWriter, r *http.Request) {
			e, channel := w.(*exchange), r.PathValue("channel")
			if _, isThread := d.threads[channel]; channel != "" && channel != discordChannel && !isThread {
				e.status, e.answer = discordError(http.StatusNotFound, 10003, "Unknown Channel")
				return
			}
			e.status, e.answer = serve(r, e.body)
		})
	}
}

func (d *FakeDiscord) answer(r *http.Request, body []byte) (int, any) {
	contentType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch _, pattern := d.routes.Handler(r); {
	case !strings.HasPrefix(r.UserAgent(), "DiscordBot ("):
		return discordError(http.StatusForbidden, 40333, "Cloudflare is blocking your request")
	case pattern == "":
		return discordError(http.StatusNotFound, 0, "404: Not Found")
	case r.Header.Get("Authorization") != "Bot "+d.Token() && !strings.Contains(pattern, "/webhooks/"):
		return discordError(http.StatusUnauthorized, 0, "401: Unauthorized")
	case r.Method != http.MethodGet && contentType != "application/json":
		return invalidForm("content_type")
	case r.Method != http.MethodGet && !json.Valid(body):
		return discordError(http.StatusBadRequest, 50109, "The request body contains invalid JSON.")
	}
	e := &exchange{body: body}
	d.routes.ServeHTTP(e, r)
	return e.status, e.answer
}

func (d *FakeDiscord) getApplication(*http.Request, []byte) (int, any) {
	flags := 1 << 19
	if d.noIntent {
		flags = 0
	}
	return http.StatusOK, object{"id": discordApp, "name": "Sluice", "flags": flags}
}

type discordCommand struct {
	Name, Description string
	Type              int
	Options           []discordCommand
}

var commandName = regexp.MustCompile(`^[-_a-z0-9]{1,32}$`)

func (c discordCommand) invalid() bool {
	return !commandName.MatchString(c.Name) || !within(c.Description, 1, 100) || len(c.Options) > 25 ||
		slices.ContainsFunc(c.Options, func(option discordCommand) bool { return option.Type == 0 || option.invalid() })
}

func (d *FakeDiscord) createCommand(_ *http.Request, body []byte) (int, any) {
	var command discordCommand
	if json.Unmarshal(body, &command) != nil || command.invalid() {
		return invalidForm("name")
	}
	status := http.StatusCreated
	if _, exists := d.commands[command.Name]; exists {
		status = http.StatusOK
	}
	d.commands[command.Name] = command
	return status, object{"id": "950", "application_id": discordApp, "name": command.Name}
}

func (d *FakeDiscord) replaceCommands(_ *http.Request, body []byte) (int, any) {
	var commands []discordCommand
	if json.Unmarshal(body, &commands) != nil || slices.ContainsFunc(commands, discordCommand.invalid) {
		return invalidForm("name")
	}
	clear(d.commands)
	for _, command := range commands {
		d.commands[command.Name] = command
	}
	return http.StatusOK, []object{}
}

func (d *FakeDiscord) getChannel(r *http.Request, _ []byte) (int, any) {
	return http.StatusOK, d.channel(r.PathValue("channel"))
}

func (d *FakeDiscord) listActiveThreads(*http.Request, []byte) (int, any) {
	threads := []object{{"id": "802", "type": 11, "parent_id": "801", "last_message_id": "9223372036854775807"}} // of another channel
	for id := range d.threads {
		if !d.archived[id] {
			threads = append(threads, d.channel(id))
		}
	}
	return http.StatusOK, object{"threads": threads, "members": []object{}}
}

func (d *FakeDiscord) editThread(r *http.Request, body []byte) (int, any) {
	var change struct{ Archived *bool }
	switch thread := threadOf(r); {
	case thread == "":
		return discordError(http.StatusForbidden, 50013, "Missing Permissions")
	case json.Unmarshal(body, &change) != nil || change.Archived == nil:
		return invalidForm("archived")
	default:
		d.archived[thread] = *change.Archived
		return http.StatusOK, d.channel(thread)
	}
}

// threadOf returns the thread that a request addresses, or "" for the channel.
func threadOf(r *http.Request) string {
	if channel := r.PathValue("channel"); channel != discordChannel {
		return channel
	}
	return ""
}

func (d *FakeDiscord) listMessages(r *http.Request, _ []byte) (int, any) {
	query, limit, after := r.URL.Query(), 50, uint64(0)
	var err error
	if query.Has("limit") {
		if limit, err = strconv.Atoi(query.Get("limit")); err != nil || limit < 1 || limit > 100 {
			return invalidForm("limit")
		}
	}
	if query.Has("after") {
		if after, err = strconv.ParseUint(query.Get("after"), 10, 63); err != nil {
			return invalidForm("after")
		}
	}
	page := []object{}
	for _, p := range d.posts {
		if id, _ := strconv.ParseUint(p.ID, 10, 64); id > after && p.Thread == threadOf(r) && !d.hidden {
			page = append(page, d.message(p))
		}
	}
	if query.Has("after") {
		page = page[:min(len(page), limit)]
	}
	slices.Reverse(page)
	return http.StatusOK, page[:min(len(page), limit)]
}

func (d *FakeDiscord) createMessage(r *http.Request, body []byte) (int, any) {
	sent, fault := readDiscordBody(body)
	thread := threadOf(r)
	switch earlier := d.nonces[sent.Nonce]; {
	case fault != "":
		return invalidForm(fault)
	case sent.empty():
		return discordError(http.StatusBadRequest, 50006, "Cannot send an empty message")
	case d.locked[thread]:
		return discordError(http.StatusForbidden, 160005, "Thread is locked")
	case sent.EnforceNonce && sent.Nonce != "" && earlier != nil && d.now().Sub(earlier.at) < nonceLife:
		return http.StatusOK, d.message(earlier)
	}
	made := post{Message: Message{Thread: thread}, author: self, source: sent.Content}
	made.show(sent.seen())
	if sent.Reply != nil {
		replied := d.find(sent.Reply.ID)
		if replied == nil && (sent.Reply.MustExist == nil || *sent.Reply.MustExist) {
			return invalidForm("message_reference")
		}
		if made.responds = true; replied != nil {
			d.responses = append(d.responses, Response{Account: replied.author, Text: made.Text})
			if sent.Mentions == nil || sent.Mentions.Replied {
				d.pinged = append(d.pinged, replied.author)
			}
		}
	}
	delete(d.archived, thread)
	d.pinged = append(d.pinged, sent.pings("users", "roles", "everyone")...)
	d.nonces[sent.Nonce] = d.add(made)
	return http.StatusOK, d.message(d.nonces[sent.Nonce])
}

func (d *FakeDiscord) editMessage(r *http.Request, body []byte) (int, any) {
	sent, fault := readDiscordBody(body)
	p := d.find(r.PathValue("message"))
	switch {
	case p == nil || p.Thread != threadOf(r):
		return discordError(http.StatusNotFound, 10008, "Unknown Message")
	case p.author != self:
		return discordError(http.StatusForbidden, 50005, "Cannot edit a message authored by another user")
	case d.archived[p.Thread]:
		return discordError(http.StatusBadRequest, 50083, "Thread is archived")
	case d.locked[p.Thread]:
		return discordError(http.StatusForbidden, 160005, "Thread is locked")
	case fault != "":
		return invalidForm(fault)
	}
	seen := sent.seen()
	if sent.Components == nil { // what is left out stays
		seen.Buttons = p.Buttons
	}
	p.show(seen)
	p.source = sent.Content
	p.Edits++
	d.pinged = append(d.pinged, sent.pings("users", "roles", "everyone")...)
	return http.StatusOK, d.message(p)
}

func (d *FakeDiscord) startThread(r *http.Request, body []byte) (int, any) {
	var thread struct {
		Name    string
		Minutes int `json:"auto_archive_duration"`
	}
	switch p := d.find(r.PathValue("message")); {
	case threadOf(r) != "":
		return discordError(http.StatusBadRequest, 50024, "Cannot execute action on this channel type")
	case p == nil || p.Thread != "":
		return discordError(http.StatusNotFound, 10008, "Unknown Message")
	case json.Unmarshal(body, &thread) != nil || !within(strings.TrimSpace(thread.Name), 1, 100):
		return invalidForm("name")
	case !slices.Contains([]int{0, 60, 1440, 4320, 10080}, thread.Minutes):
		return invalidForm("auto_archive_duration")
	case p.Opens != "":
		return discordError(http.StatusBadRequest, 160004, "A thread has already been created for this message")
	default:
		p.Opens, d.threads[p.ID] = p.ID, thread.Name
		return http.StatusCreated, d.channel(p.ID)
	}
}

func (d *FakeDiscord) editResponse(r *http.Request, body []byte) (int, any) {
	sent, fault := readDiscordBody(body)
	in := d.interactions[r.PathValue("token")]
	switch {
	case in == nil || r.PathValue("app") != discordApp:
		return discordError(http.StatusNotFound, 10015, "Unknown Webhook")
	case d.now().Sub(in.at) > tokenLife:
		return discordError(http.StatusUnauthorized, 50027, "Invalid Webhook Token")
	case fault != "":
		return invalidForm(fault)
	case sent.empty():
		return discordError(http.StatusBadRequest, 50006, "Cannot send an empty message")
	case in.response == 0:
		d.responses = append(d.responses, Response{})
		in.response = len(d.responses)
	}
	d.responses[in.response-1] = Response{Account: in.account, Text: sent.seen().Text, Private: true}
	d.pinged = append(d.pinged, sent.pings("users")...)
	return http.StatusOK, object{"id": d.newID(), "content": sent.Content, "flags": 64}
}
