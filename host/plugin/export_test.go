package plugin

import (
	"context"
	"net/http"

	"github.com/sluice/sluice/runtime"
)

// Trial compiles a module in a process of its own, with no cache.
func Trial(ctx context.Context, wasm []byte, limits runtime.CompileLimits) error {
	return trial{Limits: limits}.run(ctx, wasm)
}

// Trust has the shelf download through a transport that knows a test's certificate.
func (s *Shelf) Trust(network http.RoundTripper) { s.network = network }
