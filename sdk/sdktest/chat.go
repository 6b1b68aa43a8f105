package sdktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/sluice/sluice/sdk/abi"
)

// Chat is a scripted chat service, for a plugin that was registered with [sdk.Chat].
type Chat struct {
	// Config is the policy's "with", in JSON.
	Config string
	// Replies are keyed by method and path, as a [Forge]'s are.
	Replies map[string]abi.HTTPResponse
	// Serve, if set, answers in their place. Its error is a service that could not be reached, and
	// becomes a refusal with the code [abi.RefusedOther], since Sluice would try again.
	Serve func(abi.ChatRequest) (abi.HTTPResponse, error)
	// Sent collects the requests.
	Sent []abi.ChatRequest
}

// AskChat has a plugin perform an operation, and returns its answer or its refusal. The test ends if
// the plugin breaks, or makes a request that has no reply or that the operation may not make.
func AskChat[In, Out any](tb testing.TB, plugin string, chat *Chat, op abi.ChatOperation[In, Out], in In) (none Out, _ *abi.ChatRefusal) {
	tb.Helper()
	host, failure := relay(func(request abi.ChatRequest) (abi.HTTPResponse, error) { return chat.serve(request, op.Method) })
	call := abi.Call{Plugin: plugin, Method: op.Method}
	if op.Method != abi.DescribeChat.Method && chat.Config != "" {
		call.Config = json.RawMessage(chat.Config)
	}
	answer, err := ask[abi.ChatAnswer[Out]](host, call, in)
	if down, ok := (*failure).(*abi.ChatRefusal); ok { //nolint:errorlint // serve does not wrap it
		return none, down
	}
	endOn(tb, abi.KindChat, plugin, cmp.Or(*failure, err))
	return answer.Value, answer.Refusal
}

func (c *Chat) serve(request abi.ChatRequest, operation string) (none abi.HTTPResponse, _ error) {
	if operation == abi.DescribeChat.Method || operation == abi.ReadDelivery.Method {
		return none, fmt.Errorf("%s may make no request", operation)
	}
	target, err := parsePath(request.Path)
	if err != nil {
		return none, err
	}
	request.Method = cmp.Or(request.Method, "GET")
	c.Sent = append(c.Sent, request)
	if c.Serve == nil {
		return scriptedReply("Chat", c.Replies, request.Method+" "+target.EscapedPath(), request.Method, target)
	}
	response, err := c.Serve(request)
	if err != nil {
		return none, &abi.ChatRefusal{Code: abi.RefusedOther, Message: err.Error()}
	}
	response.Status = cmp.Or(response.Status, 200)
	return response, nil
}
