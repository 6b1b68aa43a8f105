// Package wait waits, but no longer than a context lasts.
//
// It is not a public API; only sdk/... is.
package wait

import (
	"context"
	"time"
)

// For returns nil after a time or, if ctx ends first, its cause.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
