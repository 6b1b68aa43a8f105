package telemetry

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/wait"
)

// exporter sends spans over OTLP/HTTP. OpenTelemetry's own would link all of gRPC.
type exporter struct {
	url    string
	header http.Header
	client *http.Client
}

// setting returns one of the exporter's standard variables.
func setting(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

// badSetting does not quote the value, which may hold a secret.
func badSetting(name, need string) error {
	return fault.Invalid.New("OTEL_EXPORTER_OTLP_%s or OTEL_EXPORTER_OTLP_TRACES_%[1]s is not %s", name, need).WithHint("Correct it, or unset it.")
}

func newExporter() (*exporter, error) {
	endpoint, err := url.Parse(setting("ENDPOINT"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, badSetting("ENDPOINT", "an http:// or https:// URL")
	}
	if os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		endpoint = endpoint.JoinPath("v1/traces")
	}
	header := http.Header{}
	for pair := range strings.SplitSeq(setting("HEADERS"), ",") {
		name, escaped, paired := strings.Cut(pair, "=")
		if value, err := url.PathUnescape(escaped); paired && err == nil {
			header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		} else if strings.TrimSpace(pair) != "" {
			return nil, badSetting("HEADERS", "a list of NAME=VALUE, with commas between and percent-encoded values")
		}
	}
	header.Set("Content-Type", "application/x-protobuf")
	if strings.EqualFold(setting("COMPRESSION"), "gzip") {
		header.Set("Content-Encoding", "gzip")
	}
	timeout, err := strconv.ParseUint(cmp.Or(setting("TIMEOUT"), "10000"), 10, 32)
	if err != nil {
		return nil, badSetting("TIMEOUT", "a number of milliseconds")
	}
	certificates, err := tlsSettings()
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: certificates, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	return &exporter{endpoint.String(), header, &http.Client{Transport: transport, Timeout: time.Duration(timeout) * time.Millisecond}}, err
}

func tlsSettings() (*tls.Config, error) {
	var config tls.Config
	if file := setting("CERTIFICATE"); file != "" {
		config.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(file); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.Join(badSetting("CERTIFICATE", "a PEM file"), err)
		}
	}
	if file := setting("CLIENT_CERTIFICATE"); file != "" {
		own, err := tls.LoadX509KeyPair(file, setting("CLIENT_KEY"))
		if err != nil {
			return nil, errors.Join(badSetting("CLIENT_CERTIFICATE", "a PEM file that fits the CLIENT_KEY"), err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	return &config, nil
}

// ExportSpans tries until the collector has answered for good, or ctx ends.
func (e *exporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if len(spans) == 0 {
		return nil
	}
	body := encodeSpans(spans)
	if e.header.Get("Content-Encoding") == "gzip" {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(body) // a buffer cannot fail
		_ = packer.Close()
		body = packed.Bytes()
	}
	for pause := 250 * time.Millisecond; ; pause *= 2 {
		again, after, err := e.post(ctx, body)
		if !again || wait.For(ctx, max(pause, after)) != nil {
			return err
		}
	}
}

// post says whether OTLP has a client try again, and after how long.
func (e *exporter) post(ctx context.Context, body []byte) (again bool, after time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return false, 0, err
	}
	request.Header = e.header.Clone()
	response, err := e.client.Do(request)
	if err != nil {
		return true, 0, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return false, 0, nil
	}
	passing := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return slices.Contains(passing, response.StatusCode), time.Duration(seconds) * time.Second, fmt.Errorf("the collector answered %s", response.Status)
}

func (e *exporter) Shutdown(context.Context) error {
	e.client.CloseIdleConnections()
	return nil
}
