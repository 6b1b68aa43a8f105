// Package forge speaks to the forge that a policy names. The forge's plugin turns each operation
// into requests, and this package confines them and sends them.
//
// It is not a public API; only sdk/... is.
package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// limits bound one operation. They leave room for a list of [maxListBytes].
var limits = runtime.Limits{Wait: 2 * time.Hour, Memory: 1 << 30, HostCalls: 2000, Output: 64 << 20, Reply: 128 << 20, Record: 256 << 20}

// Options say which forge to open. Only Forge and Loader are required.
type Options struct {
	// Forge says where the credential goes, so it must never come from a change under review.
	Forge policy.Forge
	// Lock has the added plugins, whose modules the Loader must know.
	Lock   *plugin.Lock
	Loader *plugin.Loader
	// Repo is the clone that fetches and pushes.
	Repo *git.Repo
	// Getenv defaults to [os.Getenv].
	Getenv func(string) string
	// Progress is told of each wait for a rate limit.
	Progress func(string)
	// MaxWait is the longest that one request waits for rate limits. It defaults to two minutes.
	MaxWait time.Duration
	// Standing is for a client that lives long. It keeps answers, and asks only whether they have changed.
	Standing bool
}

// Client is one repository on a forge. It is safe for concurrent use.
type Client struct {
	Site    abi.ForgeSite
	Profile abi.ForgeProfile

	plugin        plugin.Plugin
	call          func(context.Context, plugin.Request) (json.RawMessage, error)
	api           *rest.API
	repo          *git.Repo
	webhookSecret string
	listings      sync.Map // the last [listing] of each [abi.IssueQuery], if the client is a standing one

	mu   sync.Mutex // held while self is asked for
	self abi.Account
}

// Open finds the forge's plugin and reads its credential. It makes no request.
func Open(ctx context.Context, o Options) (*Client, error) {
	if o.Forge.Use == "" {
		return nil, fault.InvalidPolicy.New("the policy names no forge").
			WithHint(`Add one to %s, as in "forge": { "use": "github", "repo": "team/app" }.`, policy.Path)
	}
	offer, err := o.Loader.Offer(ctx, abi.KindForge, o.Lock)
	if err != nil {
		return nil, err
	}
	p, err := offer.Find(o.Forge.Use)
	if err != nil {
		return nil, err
	}
	return open(ctx, o, p, func(ctx context.Context, request plugin.Request) (json.RawMessage, error) {
		return plugin.Call[json.RawMessage](ctx, offer, p, request)
	})
}

func open(ctx context.Context, o Options, p plugin.Plugin, call func(context.Context, plugin.Request) (json.RawMessage, error)) (*Client, error) {
	f, err := o.Forge.Complete()
	if err != nil {
		return nil, err
	}
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	c := &Client{Site: abi.ForgeSite{URL: f.URL, Repo: f.Repo}, plugin: p, call: call, repo: o.Repo}
	if f.WebhookSecretEnv != "" {
		c.webhookSecret = strings.TrimSpace(o.Getenv(f.WebhookSecretEnv))
	}
	if c.Profile, err = Ask(ctx, c, abi.DescribeForge, struct{}{}); err != nil {
		return nil, err
	}
	root, err := checkProfile(c.Site, c.Profile)
	if err != nil {
		return nil, p.Failure(fmt.Errorf("forge plugin %q cannot be used: %w", p.Name, err))
	}
	c.api = rest.New(root, "forge", "forge")
	c.api.Headers, c.api.Progress, c.api.MaxWait = c.Profile.Headers, o.Progress, cmp.Or(o.MaxWait, c.api.MaxWait)
	if o.Standing {
		c.api.Kept = &rest.Cache{}
	}
	c.api.Credential, err = readCredential(f, o.Getenv, c.Profile, c.api)
	return c, err
}

// Ask has the plugin perform an operation. If a request could not be completed, it fails whatever
// the plugin answers. The forge's own no is an [*abi.ForgeRefusal].
//
// A write is sent once. [Client.Post], [Client.OpenPull] and [Client.Merge] are safe to repeat.
func Ask[In, Out any](ctx context.Context, c *Client, op abi.ForgeOperation[In, Out], args In) (none Out, _ error) {
	s := &session{client: c, operation: op.Method, writes: op.Writes}
	run := func() (json.RawMessage, error) {
		return c.call(ctx, plugin.Request{Method: op.Method, Input: abi.ForgeCall[In]{Site: c.Site, Args: args}, Host: s.serve, Limits: limits})
	}
	var output json.RawMessage
	var err error
	if query, lists := any(args).(abi.IssueQuery); lists && c.api.Kept != nil {
		output, err = s.recall(ctx, query, run)
	} else {
		output, err = run()
	}
	if err := cmp.Or(ctx.Err(), s.failure, err); err != nil {
		return none, err
	}
	var answer abi.ForgeAnswer[Out]
	if err := json.Unmarshal(output, &answer); err != nil {
		return none, c.plugin.Failure(fmt.Errorf("plugin %q answered nonsense to %s: %w", c.plugin.Name, op.Method, err))
	}
	if answer.Refusal != nil {
		return none, c.refusal(answer.Refusal.Code, "%s", safetext.Line(safetext.Excerpt(answer.Refusal.Message, 1000)))
	}
	return answer.Value, nil
}

// session serves the requests of one operation.
type session struct {
	client    *Client
	operation string
	writes    bool
	failure   error // the first, after which nothing is sent

	ahead  []exchange     // fetched before the plugin has asked
	served func(exchange) // may be nil
}

func (s *session) serve(ctx context.Context, call abi.Request, _ runtime.Scope) (any, error) {
	if s.failure != nil {
		return nil, s.failure
	}
	var e exchange
	if len(s.ahead) > 0 && s.ahead[0].isFor(call) {
		e, s.ahead = s.ahead[0], s.ahead[1:]
	} else {
		e, s.ahead = s.fetch(ctx, call), nil
	}
	if s.served != nil {
		s.served(e)
	}
	runtime.Served(ctx, e.name, int64(len(e.answer.Body)))
	return e.answer, s.failure
}

// fetch sends a plugin's request, or sets the session's failure.
func (s *session) fetch(ctx context.Context, call abi.Request) exchange {
	r, paging, err := s.admit(call)
	if err != nil {
		p := s.client.plugin
		s.failure = p.Failure(fmt.Errorf("plugin %q made a request in %s that was not sent: %w", p.Name, s.operation, err))
		return exchange{}
	}
	var answer httpx.Answer
	switch {
	case r.Public:
		answer, s.failure = s.client.api.Browse(ctx, r)
	case paging != nil:
		answer, s.failure = s.client.api.List(ctx, r, *paging)
	default:
		answer, s.failure = s.client.api.Send(ctx, r)
	}
	return exchange{call, r.URL.String() + r.Body, abi.ForgeResponse(answer)}
}

func (c *Client) refusal(code abi.RefusalCode, format string, args ...any) error {
	refusal := &abi.ForgeRefusal{Code: code, Message: fmt.Sprintf(format, args...)}
	kind, hint := fault.Failed, "The forge's answer says why."
	switch code {
	case abi.RefusedNotFound:
		kind, hint = fault.NotFound, "Check that it exists, and that the token may see "+c.Site.Repo+"."
	case abi.RefusedForbidden:
		kind, hint = fault.Forbidden, "Give the token the permissions that docs/reference/forges.md lists."
	case abi.RefusedHeadMoved:
		kind, hint = fault.Conflict, "The new head must be judged first. Run the command again."
	case abi.RefusedNotReady:
		kind, hint = fault.NotReady, "See what the pull request's page says is missing."
	case abi.RefusedExists:
		kind, hint = fault.Exists, "Use the one that exists."
	case abi.RefusedUnsupported:
		hint = "Use a plugin that has this operation."
	}
	return kind.New("%s refused: %w", c.plugin.Name, refusal).WithHint("%s", hint)
}

// Refused reports whether an error is the forge's refusal, with a code.
func Refused(err error, code abi.RefusalCode) bool {
	refusal, ok := errors.AsType[*abi.ForgeRefusal](err)
	return ok && refusal.Code == code
}

// Transient reports whether an error may pass by itself.
func Transient(err error) bool {
	return errors.Is(err, fault.Unavailable) || errors.Is(err, fault.RateLimited)
}

// Self returns the account that the credential acts as. The forge is asked once.
func (c *Client) Self(ctx context.Context) (self abi.Account, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.self.Login != "" {
		return c.self, nil
	}
	if self, err = Ask(ctx, c, abi.GetSelf, struct{}{}); err == nil && self.Login == "" {
		err = c.plugin.Failure(fmt.Errorf("plugin %q named no account in %s", c.plugin.Name, abi.GetSelf.Method))
	}
	c.self = self
	return self, err
}

// Tracker reports whether the site has only issues: no git and no pull requests.
func (c *Client) Tracker() bool { return c.Profile.Git == "" }

// Requests counts those that were sent to the API.
func (c *Client) Requests() int64 { return c.api.Sent.Load() }

// PullRef returns the ref of a pull request's head.
func (c *Client) PullRef(number int) string {
	return strings.ReplaceAll(c.Profile.PullRef, "{number}", strconv.Itoa(number))
}
