// Package server is the team's server. Each profile is made of only its own routes, and nothing
// but a token or an identity provider says who calls.
//
// It is not a public API; only sdk/... is.
package server

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/surface/web"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/telemetry"
)

// Profile is whom a server is for.
type Profile string

// The profiles.
const (
	Operator Profile = "operator"
	Agents   Profile = "agents"
	Public   Profile = "public"
)

// DefaultRate is how many requests a second each caller may make.
const DefaultRate = 100

// Options configure a server.
type Options struct {
	Profile Profile
	// Addr has the profile's routes, and MonitorAddr, unless it is "", health and metrics.
	Addr, MonitorAddr string
	Transport         Transport
	OIDC              OIDC
	Rate              int
	Version           string
}

// site is a profile, ready to be served.
type site struct {
	routes web.Routes
	health func(context.Context) doctor.Report
	gauges func(context.Context) []telemetry.Gauge
	close  func() error
}

// Run serves until ctx ends, and then lets the requests that are under way finish. It tells
// ready the URL once it answers.
func Run(ctx context.Context, env host.Env, options Options, ready func(url string) error) error {
	if err := env.Caller.RequireOperator("run a server"); err != nil {
		return err
	}
	if options.Rate < 1 {
		return fault.Invalid.New("the rate cannot be %d", options.Rate).WithHint("Give --rate a number of requests a second.")
	}
	listener, url, err := options.Transport.listen(ctx, options.Addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	s, err := open(ctx, env, options, url)
	if err != nil {
		return err
	}
	defer s.close() //nolint:errcheck // Every request has had its answer.
	monitor := Monitor{Service: "sluice-" + string(options.Profile), Addr: options.MonitorAddr, Transport: options.Transport, Log: env.Log, Health: s.health, Gauges: s.gauges}
	return monitor.During(ctx, func(ctx context.Context) error {
		if err := ready(url); err != nil {
			return err
		}
		return serveUntil(ctx, listener, front(s.routes, options, env.Log), env.Log)
	})
}

func open(ctx context.Context, env host.Env, options Options, url string) (site, error) {
	switch options.Profile {
	case Public:
		return openPublic(ctx, env)
	case Operator, Agents:
	default:
		return site{}, fault.Invalid.New("%.40q is not a profile", options.Profile).WithHint("Give --profile operator, agents or public.")
	}
	provider, err := options.OIDC.discover(ctx, options.Profile, url)
	if err != nil {
		return site{}, err
	}
	env.Progress = func(phrase string) { env.Log.Debug(phrase) }
	h, err := env.Open(ctx)
	if err != nil {
		return site{}, err
	}
	checks := factory.NewDispatcher(h.DB, env.Log)
	h.Review.RemoteChecks, h.Repo.Served = checks.Run, true
	following, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	follower.Go(func() { follow(following, h, env.Log) })
	s := site{health: h.Health, gauges: h.Gauges, close: func() error { stop(); follower.Wait(); checks.Close(); return h.Close() }}
	d := &door{host: h, provider: provider, allowance: newAllowance(options.Rate)}
	if options.Profile == Agents {
		s.routes = agentRoutes(d, options.Version, env.Log)
	} else {
		s.routes = operatorRoutes(ctx, d)
	}
	return s, nil
}

// follow keeps the server's checkout at the target's tip. Leases, notes and the index are held to it.
func follow(ctx context.Context, h *host.Host, log hclog.Logger) {
	for ticks := time.Tick(time.Minute); ctx.Err() == nil; {
		rules, err := h.Policies.Active(ctx)
		if err == nil && rules.Policy.Remote != "" {
			err = h.Repo.Remote(rules.Policy.Remote).Follow(context.WithoutCancel(ctx), rules.Target)
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("cannot follow the target branch", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
}
