package gate_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/sdk/abi"
)

func TestHost_HTTP(t *testing.T) {
	t.Setenv("SLUICE_SECRET_A", "hunter2")
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
		fmt.Fprint(w, r.Header.Get("Authorization"))
	})
	server, untrusted := httptest.NewServer(echo), httptest.NewTLSServer(echo)
	defer server.Close()
	defer untrusted.Close()
	get := func(s *httptest.Server) string { return fmt.Sprintf(`{"url":%q}`, s.URL) }
	grant := func(s *httptest.Server) abi.Capability {
		return abi.Capability("http:" + s.Listener.Addr().String() + ",bearer=SLUICE_SECRET_A")
	}
	const want = `{"status":200,"headers":{"content-length":"14"},"body":"Bearer [redacted]"}`

	guest := loadGuest(t)
	ruling := guest.converse(t, gate.Subject{}, []exchange{
		{"http.fetch", get(server), want},
		{"http.fetch", get(untrusted), "unavailable"},
	}, grant(server), grant(untrusted))
	assert.JSONEq(t, `{"result":`+want+`}`, string(ruling.Record.Exchanges[0].Reply))
	record, err := json.Marshal(ruling.Record)
	require.NoError(t, err)
	assert.NotContains(t, string(record), "hunter2")

	for _, other := range []abi.Capability{abi.HTTP, abi.State, grant(untrusted)} {
		guest.converse(t, gate.Subject{}, []exchange{{"http.fetch", get(server), "denied"}}, other)
	}
}
