package sdk

import (
	"encoding/json"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/config"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// ChatMethods are what Sluice asks of a chat service. Package abi documents their inputs and results.
// A method may return an [*abi.ChatRefusal] as its error, and one that is nil is unsupported.
type ChatMethods[Config any] struct {
	// Profile says where Sluice sends the token, which the plugin never sees, and how it checks deliveries.
	Profile abi.ChatProfile

	Put      func(*ChatAPI[Config], abi.ChatMessage) (abi.ChatPosted, error)
	Delivery func(*ChatAPI[Config], abi.Webhook) (abi.ChatDelivery, error)
	Respond  func(*ChatAPI[Config], abi.ChatResponse) (struct{}, error)

	// Only some services need these.
	Listen  func(*ChatAPI[Config], abi.ChatCursor) (abi.ChatHeard, error)
	Prepare func(*ChatAPI[Config], struct{}) (struct{}, error)
}

// Chat adds a chat service to the module, for a policy's "chat". Call it from init. Config is the type
// of the policy's "with", as a gate's is.
func Chat[Config any](name string, m ChatMethods[Config], options ...Option) {
	served := map[string]guest.Method{
		abi.MethodCheckConfig: guest.NewMethod(checkConfig[Config]),
		abi.DescribeChat.Method: guest.NewMethod(func(guest.Host, json.RawMessage, struct{}) (abi.ChatAnswer[abi.ChatProfile], error) {
			return abi.ChatAnswer[abi.ChatProfile]{Value: m.Profile}, nil
		}),
	}
	serveChat(served, abi.PutMessage, m.Put)
	serveChat(served, abi.ReadDelivery, m.Delivery)
	serveChat(served, abi.Respond, m.Respond)
	serveChat(served, abi.Listen, m.Listen)
	serveChat(served, abi.PrepareChat, m.Prepare)
	register[Config](name, abi.KindChat, append([]Option{Capability(abi.Chat)}, options...), served)
}

func serveChat[Config, In, Out any](served map[string]guest.Method, op abi.ChatOperation[In, Out], method func(*ChatAPI[Config], In) (Out, error)) {
	served[op.Method] = guest.NewMethod(func(host guest.Host, with json.RawMessage, in In) (abi.ChatAnswer[Out], error) {
		cfg, err := config.Decode[Config](with)
		if err != nil {
			return abi.ChatAnswer[Out]{}, err
		}
		return perform(op.Method, method, &ChatAPI[Config]{cfg, host}, in)
	})
}

// ChatAPI is the API of the policy's chat service. Paths follow [abi.ChatProfile.API]. An answer
// outside 2xx is a [StatusError], which leaves the path out, since some services put a token there.
type ChatAPI[Config any] struct {
	// Config is the policy's "with".
	Config Config
	host   guest.Host
}

// Get decodes what is at a path into result.
func (c *ChatAPI[Config]) Get(path string, result any) error {
	return exchange(c.host, abi.HostChatRequest, abi.ChatRequest{Method: "GET", Path: path}, "GET", result)
}

// Send sends a body as JSON, and decodes the answer into result unless that is nil.
func (c *ChatAPI[Config]) Send(method, path string, body, result any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return exchange(c.host, abi.HostChatRequest, abi.ChatRequest{Method: method, Path: path, Body: string(encoded)}, method, result)
}
