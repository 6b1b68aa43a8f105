package telemetry_test

import (
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/telemetry"
)

func TestMetrics_AreReadByPrometheus(t *testing.T) {
	recorder, err := telemetry.Enable(t.Context(), "test", func(err error) { t.Error(err) })
	require.NoError(t, err)
	for _, name := range []string{"a\"\\\né\xff", "a\"\\\né\xff", "b"} {
		_, span := telemetry.Start(t.Context(), telemetry.Gate, name)
		span.End()
	}
	page := httptest.NewRecorder()
	recorder.Metrics(func() []telemetry.Gauge {
		return []telemetry.Gauge{{Name: "tasks", Help: "Tasks.", Status: "ready", Value: 2}, {Name: "tasks", Help: "Tasks.", Status: "done", Value: 3}}
	}).ServeHTTP(page, nil)

	assert.Equal(t, expfmt.TypeTextPlain, expfmt.ResponseFormat(page.Header()).FormatType())
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(page.Body)
	require.NoError(t, err)
	gates := families["sluice_gate_seconds"].GetMetric()
	require.Len(t, gates, 2)
	assert.Equal(t, "a\"\\\né\ufffd", gates[0].GetLabel()[0].GetValue())
	assert.Equal(t, "error", gates[0].GetLabel()[1].GetValue())
	times := gates[0].GetHistogram()
	assert.EqualValues(t, 2, times.GetSampleCount())
	require.Len(t, times.GetBucket(), 12)
	assert.EqualValues(t, 2, times.GetBucket()[10].GetCumulativeCount())
	assert.InDelta(t, 3, families["sluice_tasks"].GetMetric()[1].GetGauge().GetValue(), 0)
	assert.Positive(t, families["go_goroutines"].GetMetric()[0].GetGauge().GetValue())
}

func TestTraces_ReachACollectorThatWasBusy(t *testing.T) {
	var traces otlp.TracesData // which is the request, field for field
	busy := true
	collector := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if busy {
			busy = false
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		assert.Equal(t, []string{"/base/v1/traces", "Basic a=", "application/x-protobuf"}, []string{r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("Content-Type")})
		if unpacked, err := gzip.NewReader(r.Body); assert.NoError(t, err) {
			body, _ := io.ReadAll(unpacked)
			assert.NoError(t, proto.Unmarshal(body, &traces))
		}
	}))
	defer collector.Close()
	certificate := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: collector.Certificate().Raw}), 0o600))
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL+"/base/")
	t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", certificate)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=overruled")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "x=y, authorization=Basic%20a=,")
	t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")

	recorder, err := telemetry.Enable(t.Context(), "test", func(err error) { t.Error(err) })
	require.NoError(t, err)
	ctx, request := telemetry.Start(t.Context(), telemetry.Request, "GET /")
	_, gate := telemetry.Start(ctx, telemetry.Gate, "size\xff", "task", "a")
	gate.Outcome = "pass"
	gate.End()
	request.End()
	require.NoError(t, recorder.Close())

	require.Len(t, traces.GetResourceSpans(), 1)
	assert.Equal(t, map[string]string{"service.name": "test"}, values(traces.GetResourceSpans()[0].GetResource().GetAttributes()))
	spans := traces.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans()
	require.Len(t, spans, 2)
	assert.Equal(t, "gate size\ufffd", spans[0].GetName())
	assert.Equal(t, otlp.Span_SPAN_KIND_INTERNAL, spans[0].GetKind())
	assert.Equal(t, map[string]string{"sluice.task": "a", "sluice.outcome": "pass"}, values(spans[0].GetAttributes()))
	assert.Equal(t, telemetry.Parent(ctx), fmt.Sprintf("00-%x-%x-01", spans[0].GetTraceId(), spans[0].GetParentSpanId()))
	assert.Equal(t, spans[1].GetSpanId(), spans[0].GetParentSpanId())
	assert.Empty(t, spans[1].GetParentSpanId())
	assert.WithinRange(t, time.Unix(0, int64(spans[0].GetEndTimeUnixNano())), time.Unix(0, int64(spans[1].GetStartTimeUnixNano())), time.Now().Add(time.Hour))
}

func values(attributes []*common.KeyValue) map[string]string {
	found := map[string]string{}
	for _, pair := range attributes {
		found[pair.GetKey()] = pair.GetValue().GetStringValue()
	}
	return found
}

func TestEnable_NamesABadSettingButNotItsValue(t *testing.T) {
	for _, name := range []string{"ENDPOINT", "HEADERS", "TIMEOUT"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1")
			t.Setenv("OTEL_EXPORTER_OTLP_"+name, "secret")
			_, err := telemetry.Enable(t.Context(), "test", nil)
			require.ErrorIs(t, err, fault.Invalid)
			assert.ErrorContains(t, err, name)
			assert.NotContains(t, err.Error(), "secret")
		})
	}
}
