package runtime

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/sdk/abi"
)

// Host serves one granted request, and must return soon after ctx ends.
// Requests of one call never overlap.
//
// The result is sent as JSON; an [abi.Batch] is sent raw if the guest asked.
// Paths that a repo.read names are already known to be in scope, but a Host
// must leave out of its own listings whatever scope does not allow, and
// hold every hop of an http.fetch to [Scope.Endpoints].
//
// An [*abi.Error] is the guest's to handle. Any other error ends the call and
// is returned from it.
type Host func(ctx context.Context, request abi.Request, scope Scope) (result any, err error)

// Exchange is the record of one request and its reply.
type Exchange struct {
	// Request is empty if the guest sent something else than a request.
	Request abi.Request `json:"request"`
	// Reply is absent if it came from the repository, whose content is never
	// recorded. ReplyDigest is then the SHA-256 of the bytes sent.
	Reply       json.RawMessage `json:"reply,omitempty"`
	ReplyDigest string          `json:"reply_digest,omitempty"`
}

// Refuse returns the error with which a [Host] refuses a request.
func Refuse(code abi.ErrorCode, format string, args ...any) error {
	return &abi.Error{Code: code, Message: clip(fmt.Sprintf(format, args...), maxDetailBytes)}
}

// Params decodes a request's parameters, or refuses them as invalid.
func Params[T any](request abi.Request) (params T, err error) {
	if len(request.Params) == 0 {
		return params, nil
	}
	if err := json.Unmarshal(request.Params, &params); err != nil {
		return params, Refuse(abi.CodeInvalid, "bad parameters for %s: %v", request.Method, err)
	}
	return params, nil
}

// sluiceCall is the guest's one door to the host.
func sluiceCall(ctx context.Context, stack []uint64) {
	in := enter(ctx)
	reply, err := in.exchange(ctx, in.kernel.block(stack[0]))
	if err != nil {
		in.stop(err)
		panic(err) // wazero's way for an import to unwind the guest
	}
	stack[0] = in.kernel.put(reply)
}

// exchange answers a request that is within the limits.
func (in *instance) exchange(ctx context.Context, request []byte) ([]byte, error) {
	limits := in.call.Limits
	if len(in.exchanges) == limits.HostCalls {
		return nil, failure(CauseHostCalls, "ran past its limit of %d host calls", limits.HostCalls)
	}
	if len(request) > limits.Request {
		return nil, failure(CauseHostCalls, "sent a request of %d bytes, past the limit of %s", len(request), size(limits.Request))
	}
	return in.answer(ctx, request)
}

// answer serves and records a request.
func (in *instance) answer(ctx context.Context, message []byte) ([]byte, error) {
	var exchange Exchange
	var reply []byte
	err := json.Unmarshal(message, &exchange.Request)
	if err != nil {
		err = Refuse(abi.CodeInvalid, `a request is a JSON object with "method" and "params": %v`, err)
	} else {
		reply, err = in.serve(ctx, exchange.Request)
	}

	refusal, refused := errors.AsType[*abi.Error](err)
	switch {
	case refused:
		reply, _ = json.Marshal(abi.Reply{Error: refusal}) // two strings always encode
		exchange.Reply = reply
	case err != nil:
		return nil, fmt.Errorf("serve %s to plugin %q: %w", exchange.Request.Method, in.call.Plugin, err)
	case readsRepository(exchange.Request.Method.Capability()):
		digest := sha256.Sum256(reply)
		exchange.ReplyDigest = hex.EncodeToString(digest[:])
	default:
		exchange.Reply = reply
	}

	if in.recorded += len(message) + len(exchange.Reply); in.recorded > in.call.Limits.Record {
		return nil, failure(CauseHostCalls, "ran past its limit of %s of recorded host calls", size(in.call.Limits.Record))
	}
	in.exchanges = append(in.exchanges, exchange)
	return reply, nil
}

func (in *instance) serve(ctx context.Context, request abi.Request) ([]byte, error) {
	scope, err := authorize(in.call.Grants, request)
	if err != nil {
		return nil, err
	}
	if in.call.Host == nil {
		return nil, Refuse(abi.CodeUnavailable, "%s is not available here", request.Method)
	}
	answered := in.clock.wait()
	result, err := in.call.Host(ctx, request, scope)
	answered()
	if err != nil {
		return nil, err
	}
	reply, err := encodeReply(result, request.Raw)
	if limit := in.call.Limits.Reply; len(reply) > limit {
		return nil, Refuse(abi.CodeTooLarge, "the reply to %s has %d bytes, past the limit of %s", request.Method, len(reply), size(limit))
	}
	return reply, err
}

// encodeReply writes an [abi.Reply] that holds a result.
func encodeReply(result any, raw bool) ([]byte, error) {
	type reply struct {
		Result any `json:"result"`
	}
	batch, isBatch := result.(abi.Batch)
	if !raw || !isBatch {
		return json.Marshal(reply{result})
	}

	files, total := batch.Files, 0
	batch.Files = slices.Clone(files)
	for i, file := range files {
		batch.Files[i].Text = ""
		total += len(file.Text)
	}
	encoded, err := json.Marshal(reply{batch})
	encoded = append(slices.Grow(encoded, 1+total), '\n')
	for _, file := range files {
		encoded = append(encoded, file.Text...)
	}
	return encoded, err
}
