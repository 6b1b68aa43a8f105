package sdktest

import (
	"cmp"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// Server stands in for every host that a gate is granted. An error is a server
// that cannot be reached.
type Server func(sdk.HTTPRequest) (sdk.HTTPResponse, error)

var stub atomic.Pointer[Server]

// StubHTTP has server answer [sdk.Input.Fetch] until the test ends. Requests are
// checked against the grants as in Sluice, and nothing reaches the network. The
// answer is final: redirects are not followed, and a zero status means 200.
//
// Like [testing.T.Setenv], it cannot be used in parallel tests.
func StubHTTP(tb testing.TB, server Server) {
	tb.Helper()
	tb.Setenv("SDKTEST_STUBS_HTTP", "1") // has package testing enforce that
	before := stub.Swap(&server)
	tb.Cleanup(func() { stub.Store(before) })
}

func (h *host) fetch(request abi.HTTPRequest, _ scope) (any, error) {
	if err := endpoint.Granted(h.grants).Check(request); err != nil {
		return nil, err
	}
	server := stub.Load()
	if server == nil {
		return nil, refuse(abi.CodeUnavailable, "there is no network in tests: call sdktest.StubHTTP")
	}
	request.Method = cmp.Or(request.Method, "GET")
	response, err := (*server)(request)
	if err != nil {
		return nil, refuse(abi.CodeUnavailable, "%v", err)
	}
	response.Status = cmp.Or(response.Status, 200)
	return response, nil
}
