package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/automation/conductor"
	"github.com/sluice/sluice/host/surface/web"
	"github.com/sluice/sluice/host/sys/fault"
)

// These routes ask for no token: the signature of the forge, or of the chat service, is their proof.
const webhookRoute, chatRoute = "POST /webhook", "POST /chat"

// ConductOptions configure a process that only conducts.
type ConductOptions struct {
	// Addr has the routes for webhooks and chat, and MonitorAddr health and metrics. Either may be "".
	Addr, MonitorAddr string
	Transport         Transport
	Interval          time.Duration
}

// Conduct runs the standing loop until ctx ends. If it listens, it tells ready the URL for webhooks.
func Conduct(ctx context.Context, env api.Env, options ConductOptions, ready func(url string) error) error {
	env.Progress = func(phrase string) { env.Log.Debug(phrase) }
	local, c, err := env.OpenConductor(ctx, options.Interval)
	if err != nil {
		return err
	}
	defer local.Close()
	monitor := Monitor{Service: "sluice-conductor", Addr: options.MonitorAddr, Transport: options.Transport, Log: env.Log, Health: local.Health, Gauges: local.Overview().Gauges}
	return monitor.During(ctx, func(ctx context.Context) error {
		if options.Addr == "" {
			c.Run(ctx)
			return nil
		}
		path, err := hookedPath(ctx, c)
		if err != nil {
			return err
		}
		listener, url, err := options.Transport.listen(ctx, options.Addr)
		if err != nil {
			return err
		}
		defer listener.Close()
		if err := ready(url + path); err != nil {
			return err
		}
		defer inBackground(ctx, c.Run, c.AttendChat)()
		return serveUntil(ctx, listener, front(hookRoutes(c, DefaultRate), Options{Rate: DefaultRate}, env.Log), env.Log)
	})
}

// hookedPath returns where the forge's webhooks go or, if only chat sends anything, where that does.
// It fails if neither could be received.
func hookedPath(ctx context.Context, c *conductor.Conductor) (string, error) {
	expected, err := c.Chat().Hooked(ctx)
	if err != nil {
		return "", err
	}
	if err = c.Hooked(ctx); expected && errors.Is(err, fault.NotFound) {
		return "/chat", nil
	}
	return "/webhook", err
}

func hookRoutes(c *conductor.Conductor, rate int) web.Routes {
	return web.Routes{
		webhookRoute: hook(rate, http.StatusAccepted, func(r *http.Request) (string, error) { return "", c.Receive(r) }),
		chatRoute:    hook(rate, http.StatusOK, c.Chat().Receive),
	}
}

// hook answers with a status, and with the JSON that receive returns, if any.
func hook(rate, status int, receive func(*http.Request) (string, error)) http.Handler {
	byAddress := newAllowance(rate)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var answer string
		err := byAddress.take(w, addressOf(r))
		if err == nil {
			answer, err = receive(r)
		}
		if err != nil {
			web.WriteError(w, r, err)
			return
		}
		if answer != "" {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer) // the sender may have left
	})
}

// inBackground runs until ctx ends or stop is called, which waits for them.
func inBackground(ctx context.Context, runs ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, run := range runs {
		running.Go(func() { run(ctx) })
	}
	return func() { cancel(); running.Wait() }
}
