package chattest

import (
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

func slackError(name string) object { return object{"ok": false, "error": name} }

func (s *slack) tooMany(time.Duration) any { return slackError("ratelimited") }

// answer has the status 200, whatever has gone wrong.
func (s *slack) answer(r *http.Request, body []byte) (int, any) {
	var sent slackBody
	contentType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch method := strings.TrimPrefix(r.URL.Path, "/api/"); {
	case r.Header.Get("Authorization") == "":
		return http.StatusOK, slackError("not_authed")
	case r.Header.Get("Authorization") != "Bearer "+s.Token():
		return http.StatusOK, slackError("invalid_auth")
	case method == "auth.test":
		return http.StatusOK, object{"ok": true, "team_id": slackTeam, "user_id": self, "bot_id": "B" + self}
	case method == "conversations.history" || method == "conversations.replies": // which take no JSON
		return http.StatusOK, s.list(r.URL.Query(), method == "conversations.replies")
	case !slices.Contains([]string{"chat.postMessage", "chat.postEphemeral", "chat.update"}, method):
		return http.StatusOK, slackError("unknown_method")
	case contentType != "application/json":
		return http.StatusOK, slackError("invalid_post_type")
	case json.Unmarshal(body, &sent) != nil:
		return http.StatusOK, slackError("invalid_json")
	case sent.fault() != "":
		return http.StatusOK, slackError(sent.fault())
	case method == "chat.postMessage" && (sent.Channel == Ann || sent.Channel == Bob):
		return http.StatusOK, s.whisper(sent, sent.Channel)
	case sent.Channel != slackChannel:
		return http.StatusOK, slackError("channel_not_found")
	case method == "chat.postEphemeral":
		return http.StatusOK, s.whisper(sent, sent.User)
	case method == "chat.update":
		return http.StatusOK, s.update(sent)
	}
	return http.StatusOK, s.post(sent)
}

func (s *slack) render(sent slackBody) Message {
	seen, pinged := sent.seen()
	s.pinged = append(s.pinged, pinged...)
	return seen
}

func (s *slack) whisper(sent slackBody, account string) object {
	if account == "" {
		return slackError("user_not_in_channel")
	}
	s.responses = append(s.responses, Response{Account: account, Text: s.render(sent).Text, Private: true})
	return object{"ok": true, "message_ts": s.newID()}
}

func (s *slack) post(sent slackBody) object {
	made := post{author: self, source: sent.Text, metadata: sent.metadata()}
	if parent := s.find(sent.Thread); parent != nil { // a reply to nothing lands in the channel
		made.Thread = cmp.Or(parent.Thread, slackThread+parent.ID)
	}
	if s.locked[made.Thread] {
		return slackError("restricted_action_thread_locked")
	}
	made.show(s.render(sent))
	p := s.add(made)
	if p.Thread == "" {
		p.Opens = slackThread + p.ID
	}
	return object{"ok": true, "channel": slackChannel, "ts": p.ID, "message": s.message(p)}
}

func (s *slack) update(sent slackBody) object {
	p := s.find(sent.TS)
	switch {
	case p == nil:
		return slackError("message_not_found")
	case p.author != self:
		return slackError("cant_update_message")
	case !within(sent.Text, 0, 4000):
		return slackError("msg_too_long")
	}
	// This method has another default for parse, and lacks the other arguments.
	sent.Parse, sent.UnfurlLinks, sent.UnfurlMedia = cmp.Or(sent.Parse, "client"), false, new(p.Unfurls)
	p.show(s.render(sent))
	p.source = sent.Text
	p.Edits++
	if metadata := sent.metadata(); metadata != nil {
		p.metadata = metadata
	}
	return object{"ok": true, "channel": slackChannel, "ts": p.ID, "text": sent.Text}
}

// list gives a thread from its first message on, or the channel from its newest.
func (s *slack) list(query url.Values, replies bool) object {
	oldest, err := strconv.ParseFloat(cmp.Or(query.Get("oldest"), "0"), 64)
	skip, badCursor := strconv.Atoi(strings.TrimPrefix(cmp.Or(query.Get("cursor"), "0"), "next="))
	limit, _ := strconv.Atoi(query.Get("limit"))
	thread := ""
	switch {
	case s.hidden:
		return object{"ok": false, "error": "missing_scope", "needed": "channels:history", "provided": "chat:write,commands"}
	case query.Get("channel") != slackChannel:
		return slackError("channel_not_found")
	case err != nil:
		return slackError("invalid_ts_oldest")
	case badCursor != nil || skip < 0:
		return slackError("invalid_cursor")
	case replies && s.find(query.Get("ts")) == nil:
		return slackError("thread_not_found")
	case replies:
		thread = slackThread + query.Get("ts")
	}
	all := []object{}
	for _, p := range s.posts {
		if p.Thread == thread && float64(p.at.UnixMicro())/1e6 > oldest || replies && p.ID == query.Get("ts") {
			m := s.message(p)
			if wanted, _ := strconv.ParseBool(query.Get("include_all_metadata")); wanted && p.metadata != nil {
				m["metadata"] = p.metadata
			}
			all = append(all, m)
		}
	}
	if !replies {
		slices.Reverse(all)
	}
	end, next := min(len(all), skip+cmp.Or(max(limit, 0), 100)), ""
	if end < len(all) {
		next = "next=" + strconv.Itoa(end)
	}
	return object{"ok": true, "messages": all[min(skip, end):end], "has_more": next != "", "response_metadata": object{"next_cursor": next}}
}
