package abi

// KindChat plugins speak to a chat service, such as Slack. They answer each [ChatOperation].
const KindChat Kind = "chat"

// ChatOperation is a method of a chat plugin. Its input is In, and its result a [ChatAnswer] of Out.
type ChatOperation[In, Out any] struct{ Method string }

// The operations. The first two make no request, and all but the first are given the policy's "with".
var (
	DescribeChat = ChatOperation[struct{}, ChatProfile]{"chat.describe"}
	ReadDelivery = ChatOperation[Webhook, ChatDelivery]{"chat.delivery"}
	PutMessage   = ChatOperation[ChatMessage, ChatPosted]{"chat.put"}
	Respond      = ChatOperation[ChatResponse, struct{}]{"chat.respond"}
	// Listen is for a service that does not deliver ordinary messages.
	Listen = ChatOperation[ChatCursor, ChatHeard]{"chat.listen"}
	// PrepareChat does what the service needs once, such as registering commands. It may be repeated.
	PrepareChat = ChatOperation[struct{}, struct{}]{"chat.prepare"}
)

// ChatAnswer is the result of every [ChatOperation].
type ChatAnswer[Out any] = ForgeAnswer[Out]

// ChatRefusal is a service's no. The host tries again later unless its code is [RefusedInvalid] or
// [RefusedUnsupported]. After [RefusedNotFound] it replaces the message to edit, or the thread to post in.
type ChatRefusal = ForgeRefusal

// RefusedInvalid means that the service will never take this message.
const RefusedInvalid RefusalCode = "invalid"

// ChatProfile tells the host how to speak to a service.
type ChatProfile struct {
	// API is the URL that the paths of requests follow, unless the policy gives another.
	API string `json:"api"`
	// AuthHeader carries the token, after AuthPrefix.
	AuthHeader string `json:"auth_header"`
	AuthPrefix string `json:"auth_prefix,omitempty"`
	// Headers go with every request.
	Headers   map[string]string `json:"headers,omitempty"`
	Signature ChatSignature     `json:"signature"`
}

// ChatSignature says how the host checks a delivery. Header names are in lower case.
type ChatSignature struct {
	// Algorithm is "hmac-sha256", with a secret, or "ed25519", with a public key in hex.
	Algorithm string `json:"algorithm"`
	// Header holds Prefix, and then the signature in hex.
	Header string `json:"header"`
	Prefix string `json:"prefix,omitempty"`
	// TimestampHeader holds the seconds since 1970.
	TimestampHeader string `json:"timestamp_header"`
	// Signed is the text that is signed, in which "{timestamp}" and "{body}" must both stand.
	Signed string `json:"signed"`
}

// ChatMessage is something to post, or the new content of something that was posted. Its text is
// plain, and may be an agent's: the plugin must keep it from becoming markup or a mention.
type ChatMessage struct {
	// Key is the same whenever the same message is put.
	Key string `json:"key"`
	// Posted is the message to edit. Without it, Unsure is true if an earlier try may have posted it
	// since the time Since, in RFC 3339.
	Posted ChatPosted `json:"posted,omitzero"`
	Unsure bool       `json:"unsure,omitempty"`
	Since  string     `json:"since,omitempty"`
	// Thread is the [ChatPosted.Thread] to post in. Opens is the name of one that starts at this message,
	// which may be open already.
	Thread string `json:"thread,omitempty"`
	Opens  string `json:"opens,omitempty"`

	// Kind is what it tells of, such as "decision", "run" or "digest".
	Kind  string `json:"kind"`
	Title string `json:"title"`
	Text  string `json:"text,omitempty"`
	// Link leads to the console. It is the host's, and never an agent's.
	Link    string       `json:"link,omitempty"`
	Buttons []ChatButton `json:"buttons,omitempty"`
	// Outcome says how a decision has ended. It then has no buttons.
	Outcome string `json:"outcome,omitempty"`
}

// ChatButton is one option of a decision.
type ChatButton struct {
	// Value comes back as [ChatAct.Button]. It has at most 100 bytes.
	Value       string `json:"value"`
	Label       string `json:"label"`
	Recommended bool   `json:"recommended,omitempty"`
}

// ChatPosted is where a message is, in the plugin's own terms.
type ChatPosted struct {
	Channel string `json:"channel"`
	ID      string `json:"id"`
	// Thread is the one that it has opened.
	Thread string `json:"thread,omitempty"`
}

// ChatDelivery is what a signed delivery asks for.
type ChatDelivery struct {
	// Answer is the JSON with which the host answers it at once. It may be empty. What came of
	// the act follows by [Respond].
	Answer string   `json:"answer,omitempty"`
	Act    *ChatAct `json:"act,omitempty"`
}

// ChatAct is what a person has done. It has one of Button, Command and Message.
type ChatAct struct {
	// ID is the same if the service tells of it twice.
	ID string `json:"id"`
	// Account is the service's id for the person, which nobody can choose. Name is only for show.
	Account string `json:"account"`
	Name    string `json:"name,omitempty"`
	// Thread is the [ChatPosted.Thread] in which it was done, if any.
	Thread string `json:"thread,omitempty"`
	Button string `json:"button,omitempty"`
	// Command is the words after "/sluice", such as "tell run-7 Use tabs", or "help" if there are none.
	Command string `json:"command,omitempty"`
	Message string `json:"message,omitempty"`
	// Handle is whatever the plugin needs for [Respond].
	Handle string `json:"handle,omitempty"`
}

// ChatResponse tells a person what came of an act. Its text is as a [ChatMessage]'s.
type ChatResponse struct {
	Act  ChatAct `json:"act"`
	Text string  `json:"text"`
}

// ChatCursor is the last [ChatHeard.Cursor]. Without one, nothing from before now is heard.
type ChatCursor struct {
	Cursor string `json:"cursor,omitempty"`
}

// ChatHeard is people's messages in the policy's channel, oldest first. It has none of a bot.
type ChatHeard struct {
	Acts   []ChatAct `json:"acts,omitempty"`
	Cursor string    `json:"cursor"`
}

// Chat is the capability of a chat plugin, and allows [HostChatRequest].
const Chat Capability = "chat"

// HostChatRequest sends a [ChatRequest] to the policy's chat service, and gives an [HTTPResponse].
const HostChatRequest HostMethod = "chat.request"

// ChatRequest is a request to a service's API. The host adds the credential, and obeys Retry-After.
type ChatRequest struct {
	// Method defaults to GET.
	Method string `json:"method,omitempty"`
	// Path follows [ChatProfile.API], is escaped, and may have a query.
	Path string `json:"path"`
	// Body is JSON.
	Body string `json:"body,omitempty"`
}
