package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// limits bound one operation.
var limits = runtime.Limits{Wait: 10 * time.Minute, HostCalls: 200}

// client calls the plugin, and sends its requests.
type client struct {
	offer   *plugin.Offer
	plugin  plugin.Plugin
	config  []byte
	profile abi.ChatProfile
	// noToken is why api has no credential. Deliveries can be read all the same.
	api     *rest.API
	noToken error
	secret  string
	echoes  *httpx.Redactor
}

// clientOf finds the plugin and reads the credentials, once. It makes no request.
func (s *Service) clientOf(ctx context.Context, u *setup) (_ *client, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if c := u.client.Load(); c != nil {
		return c, nil
	}
	c := &client{config: u.With, secret: rest.Secret(s.Getenv, u.SecretEnv)}
	if c.offer, err = s.Loader.Offer(ctx, abi.KindChat, u.lock); err != nil {
		return nil, err
	}
	if c.plugin, err = c.offer.Find(u.Use); err != nil {
		return nil, err
	}
	if c.plugin, err = s.Loader.Locate(ctx, c.plugin); err != nil {
		return nil, err
	}
	described, err := plugin.Constant[abi.ChatAnswer[abi.ChatProfile]](ctx, c.offer, c.plugin, abi.DescribeChat.Method)
	if err != nil {
		return nil, err
	}
	c.profile = described.Value
	if err := checkProfile(c.profile); err != nil {
		return nil, c.plugin.Failure(fmt.Errorf("chat plugin %q cannot be used: %w", c.plugin.Name, err))
	}
	root, err := url.Parse(u.URL)
	if err != nil {
		return nil, err
	}
	var token string
	token, c.noToken = rest.ReadToken(s.Getenv, u.TokenEnv, root.Host)
	c.echoes = c.echoes.With(token, c.secret)
	c.api = rest.New(root, "chat service", "chat")
	c.api.Credential = rest.Fixed{Variable: u.TokenEnv, Value: rest.Token{Header: c.profile.AuthHeader, Prefix: c.profile.AuthPrefix, Secret: token, Echoes: c.echoes}}
	c.api.Headers = map[string]string{"Content-Type": "application/json; charset=utf-8"}
	for name, value := range c.profile.Headers {
		c.api.Headers[http.CanonicalHeaderKey(name)] = value
	}
	c.api.MaxWait = 30 * time.Second // the outbox waits out what lasts longer
	u.client.Store(c)
	return c, nil
}

var harmlessHeader = lazy.Regexp(`(?i)^(user-agent|accept|content-type|[\w-]+-version)$`)

func checkProfile(p abi.ChatProfile) error {
	for name := range p.Headers {
		if !harmlessHeader().MatchString(name) {
			return fmt.Errorf("it may not set the header %.50q", name)
		}
	}
	switch s := p.Signature; {
	case !rest.IsAuthHeader(p.AuthHeader):
		return fmt.Errorf("the header %.50q is not one for a credential", p.AuthHeader)
	case s.Algorithm != hmacSHA256 && s.Algorithm != ed25519Key:
		return fmt.Errorf("its signatures use %.50q, not %s or %s", s.Algorithm, hmacSHA256, ed25519Key)
	case s.Header == "" || s.TimestampHeader == "" || strings.Count(s.Signed, "{timestamp}") != 1 || strings.Count(s.Signed, "{body}") != 1:
		return errors.New("its signatures must have a header, and cover the timestamp and the body")
	}
	return nil
}

// ask has the plugin perform an operation. If a request could not be completed, it fails whatever the
// plugin answers. The service's own no is an [*abi.ChatRefusal].
func ask[In, Out any](ctx context.Context, c *client, op abi.ChatOperation[In, Out], in In) (none Out, _ error) {
	var failure error // the first, after which nothing is sent
	request := plugin.Request{Method: op.Method, Config: c.config, Input: in, Limits: limits}
	if op.Method != abi.DescribeChat.Method && op.Method != abi.ReadDelivery.Method {
		if c.noToken != nil {
			return none, c.noToken
		}
		request.Host = func(ctx context.Context, call abi.Request, _ runtime.Scope) (response any, _ error) {
			if failure == nil {
				response, failure = c.send(ctx, call, op.Method == abi.Respond.Method)
			}
			return response, failure
		}
	}
	answer, err := plugin.Call[abi.ChatAnswer[Out]](ctx, c.offer, c.plugin, request)
	if err := cmp.Or(ctx.Err(), failure, err); err != nil {
		return none, err
	}
	if r := answer.Refusal; r != nil {
		r.Message = safetext.Line(safetext.Excerpt(r.Message, 1000))
		return none, fault.Failed.New("plugin %q: %w", c.plugin.Name, r).WithHint("Check the token, the channel and the bot's permissions, as docs/guides/chat.md lists them.")
	}
	return answer.Value, nil
}

// refused reports whether an error is the service's no, with one of some codes.
func refused(err error, codes ...abi.RefusalCode) bool {
	refusal, ok := errors.AsType[*abi.ChatRefusal](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// send lets the plugin judge a 401 if it is responding, since an interaction has a token that lapses.
func (c *client) send(ctx context.Context, call abi.Request, responding bool) (abi.HTTPResponse, error) {
	r, err := c.admit(call)
	if err != nil {
		return abi.HTTPResponse{}, c.plugin.Failure(fmt.Errorf("plugin %q made a request that was not sent: %w", c.plugin.Name, err))
	}
	r.Proven = responding
	answer, err := c.api.Send(ctx, r)
	runtime.Served(ctx, r.Method+" "+r.URL.String()+r.Body, int64(len(answer.Body)))
	return abi.HTTPResponse{Status: answer.Status, Headers: answer.Headers, Body: answer.Body}, err
}

// No operation needs the parts of an API that make credentials, or that give people access.
var accessWords = lazy.Regexp(`(?i)[/.](oauth2?|openid|admin|manifest|tooling|tokens?|revoke|invites?|members?|roles?|bans?|permissions)([/.]|$)|./webhooks(/|$)`)

// admit returns the request that a plugin asks for, unless it must not be sent.
func (c *client) admit(call abi.Request) (r rest.Request, _ error) {
	if call.Method != abi.HostChatRequest {
		return r, fmt.Errorf("%s is not available there", call.Method)
	}
	asked, err := runtime.Params[abi.ChatRequest](call)
	if err != nil {
		return r, err
	}
	r = rest.Request{Method: cmp.Or(asked.Method, http.MethodGet), Body: asked.Body}
	if r.URL, err = rest.Beneath(c.api.Root, asked.Path); err != nil {
		return r, errors.New("its path is not an escaped one within the API")
	}
	// Past its first part, a path may hold the token of an interaction.
	path := strings.TrimPrefix(r.URL.EscapedPath(), c.api.Root.EscapedPath())
	first, _, more := strings.Cut(path[1:], "/")
	if r.Shown = c.api.Root.EscapedPath() + "/" + first; more {
		r.Shown += "/…"
	}
	switch {
	case !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch}, r.Method):
		return r, fmt.Errorf("the method is %.20q, not GET, POST, PUT or PATCH", r.Method)
	case r.Reads() && r.Body != "":
		return r, errors.New("a GET has no body")
	case accessWords().MatchString(rest.Decoded(path)):
		return r, fmt.Errorf("%s is about credentials or access", r)
	}
	return r, nil
}
