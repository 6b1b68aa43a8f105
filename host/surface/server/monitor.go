package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/surface/web"
	"github.com/sluice/sluice/host/sys/telemetry"
)

// Monitor tells a team's tools how a server or a worker is doing. It has an address of its own,
// since it asks for no token.
type Monitor struct {
	// Service names the process in traces.
	Service string
	// Addr is "" for traces alone.
	Addr      string
	Transport Transport
	Log       hclog.Logger
	Health    func(context.Context) doctor.Report
	Gauges    func(context.Context) []telemetry.Gauge
}

// lookTime bounds one look at the store, which a worker would otherwise wait for.
const lookTime = 5 * time.Second

// During records, and answers, for as long as work takes.
func (m Monitor) During(ctx context.Context, work func(context.Context) error) error {
	recorder, err := telemetry.Enable(ctx, m.Service, func(err error) { m.Log.Warn("cannot send traces", "error", err) })
	if err != nil {
		return err
	}
	defer recorder.Close()
	if m.Addr == "" {
		return work(ctx)
	}
	listener, url, err := m.Transport.listen(ctx, m.Addr)
	if err != nil {
		return err
	}
	m.Log.Info("monitoring", "url", url)
	answering, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() { served <- serveUntil(answering, listener, m.routes(answering, recorder).Mux(), m.Log) }()
	err = work(ctx)
	stop()
	return errors.Join(err, <-served)
}

func (m Monitor) routes(ctx context.Context, recorder *telemetry.Recorder) web.Routes {
	return web.Routes{
		"GET /healthz": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }),
		"GET /api/health": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), lookTime)
			defer cancel()
			if report := m.Health(ctx); report.Healthy {
				web.WriteJSON(w, http.StatusOK, report)
			} else {
				web.WriteJSON(w, http.StatusServiceUnavailable, report)
			}
		}),
		"GET /metrics": recorder.Metrics(func() []telemetry.Gauge {
			ctx, cancel := context.WithTimeout(ctx, lookTime)
			defer cancel()
			return m.Gauges(ctx)
		}),
	}
}
