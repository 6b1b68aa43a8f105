package telemetry

import (
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/protobuf/encoding/protowire"
)

// encodeSpans returns an ExportTraceServiceRequest. It has all that a [Span] can hold, and the
// spans must be of one tracer. The numbers are those of the fields in OTLP's trace.proto.
func encodeSpans(spans []sdktrace.ReadOnlySpan) []byte {
	scopeSpans := message{}.bytes(1, message{}.text(1, spans[0].InstrumentationScope().Name))
	for _, s := range spans {
		scopeSpans = scopeSpans.bytes(2, encodeSpan(s))
	}
	resource := message{}.attributes(1, spans[0].Resource().Attributes())
	return message{}.bytes(1, message{}.bytes(1, resource).bytes(2, scopeSpans))
}

func encodeSpan(s sdktrace.ReadOnlySpan) message {
	trace, id, parent := s.SpanContext().TraceID(), s.SpanContext().SpanID(), s.Parent().SpanID()
	m := message{}.bytes(1, trace[:]).bytes(2, id[:])
	if parent.IsValid() {
		m = m.bytes(4, parent[:])
	}
	return m.text(5, s.Name()).number(6, uint64(s.SpanKind())).time(7, s.StartTime()).time(8, s.EndTime()).attributes(9, s.Attributes())
}

// message is an encoded protocol buffer, whose methods append a field.
type message []byte

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(value, "\ufffd"))) // or the whole batch is refused
}

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) time(field protowire.Number, value time.Time) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), uint64(value.UnixNano()))
}

func (m message) attributes(field protowire.Number, pairs []attribute.KeyValue) message {
	for _, pair := range pairs {
		m = m.bytes(field, message{}.text(1, string(pair.Key)).bytes(2, message{}.text(1, pair.Value.AsString())))
	}
	return m
}
