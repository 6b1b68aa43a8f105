// Package server is the team's server. Each profile is made of only its own routes, and nothing
// but a token or an identity provider says who calls.
//
// It is not a public API; only sdk/... is.
package server

import (
	"context"
	"errors"
	"maps"

	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/api"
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
	// URL is the console's as browsers reach it, if that is not where it listens.
	URL       string
	Transport Transport
	OIDC      OIDC
	Rate      int
	Version   string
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
func Run(ctx context.Context, env api.Env, options Options, ready func(url string) error) error {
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

func open(ctx context.Context, env api.Env, options Options, url string) (site, error) {
	switch options.Profile {
	case Public:
		return openPublic(ctx, env)
	case Operator, Agents:
	default:
		return site{}, fault.Invalid.New("%.40q is not a profile", options.Profile).WithHint("Give --profile operator, agents or public.")
	}
	provider, err := options.OIDC.discover(ctx, options.Profile)
	if err != nil {
		return site{}, err
	}
	env.Progress = func(phrase string) { env.Log.Debug(phrase) }
	local, err := env.OpenLocal(ctx)
	if err != nil {
		return site{}, err
	}
	stop := local.Serve(ctx)
	conductor := local.Watcher()
	stopConducting := inBackground(ctx, conductor.Run, conductor.AttendChat)
	s := site{health: local.Health, gauges: local.Overview().Gauges, close: func() error { stopConducting(); stop(); return local.Close() }}
	d := &door{local: local, authenticate: local.Authenticate, provider: provider, allowance: newAllowance(options.Rate), maxBody: maxBodyBytes}
	if options.Profile == Agents {
		s.routes = agentRoutes(d, options.Version, env.Log)
	} else {
		e, err := newEntrance(d, options, url, env.Log)
		if err != nil {
			return site{}, errors.Join(err, s.close())
		}
		s.routes = operatorRoutes(ctx, e)
	}
	maps.Copy(s.routes, hookRoutes(conductor, options.Rate))
	return s, nil
}
