// Package telemetry times what a server or a worker does. Each span is both part of a trace
// and a sample of a metric. Until [Enable] it does nothing.
//
// It is not a public API; only sdk/... is.
package telemetry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// Kind is what a span is of. Its metric is sluice_KIND_seconds.
type Kind string

// The kinds, whose spans are named by a route, a gate, nothing and a role.
const (
	Request Kind = "request"
	Gate    Kind = "gate"
	Checks  Kind = "checks"
	Attempt Kind = "attempt"
)

// Recorder keeps the metrics of this process, and sends its traces.
type Recorder struct {
	tracer    trace.Tracer
	flush     func(context.Context) error
	began     time.Time
	durations durations
}

var enabled atomic.Pointer[Recorder]

// Enable starts to record. Traces are sent only if OpenTelemetry's own variables say where.
func Enable(ctx context.Context, service string, complain func(error)) (*Recorder, error) {
	r := &Recorder{
		tracer: noop.Tracer{}, flush: func(context.Context) error { return nil },
		began: time.Now(), durations: durations{byKind: map[Kind]map[string]histogram{}},
	}
	if setting("ENDPOINT") != "" {
		exporter, exporterErr := newExporter()
		about, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", service)), resource.WithFromEnv())
		if err := cmp.Or(exporterErr, err); err != nil {
			return nil, err
		}
		otel.SetErrorHandler(otel.ErrorHandlerFunc(complain))
		provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(about))
		r.tracer, r.flush = provider.Tracer("sluice"), provider.Shutdown
	}
	enabled.Store(r)
	return r, nil
}

// Close sends the last spans.
func (r *Recorder) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return r.flush(ctx)
}

// Span is something under way.
type Span struct {
	// Name and Outcome can be set until it ends. Neither may have many values.
	Name, Outcome string

	recorder *Recorder
	kind     Kind
	began    time.Time
	traced   trace.Span
}

// Start begins a span. The details are keys and values, which only the trace has.
func Start(ctx context.Context, kind Kind, name string, details ...string) (context.Context, *Span) {
	s := &Span{Name: name, recorder: enabled.Load(), kind: kind, began: time.Now()}
	if s.recorder != nil {
		ctx, s.traced = s.recorder.tracer.Start(ctx, string(kind))
		for pair := range slices.Chunk(details, 2) {
			s.traced.SetAttributes(attribute.String("sluice."+pair[0], pair[1]))
		}
	}
	return ctx, s
}

// End ends a span. One with no outcome has failed.
func (s *Span) End() {
	if s.recorder == nil {
		return
	}
	outcome := cmp.Or(s.Outcome, "error")
	s.recorder.durations.observe(s.kind, s.Name, outcome, time.Since(s.began))
	s.traced.SetName(strings.TrimSpace(string(s.kind) + " " + s.Name))
	s.traced.SetAttributes(attribute.String("sluice.outcome", outcome))
	s.traced.End()
}

const traceHeader = "traceparent"

// Parent returns the span of a context as a W3C traceparent, or "" if it has none.
func Parent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceHeader]
}

// Under returns a context whose spans belong to one of another process.
func Under(ctx context.Context, parent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceHeader: parent})
}
