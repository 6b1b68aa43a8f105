// Command sluice lets several coding agents work on one repository, and lets
// nothing count as done until the team's review policy says so.
//
// Its commands parse, call package api and print. It is not a public API; only
// sdk/... is.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
)

func main() {
	postponeCollection()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, which winds down, a second one kills at once.
	context.AfterFunc(ctx, stop)
	os.Exit(newApp().execute(ctx, os.Args[1:]))
}

// postponeCollection lets the heap reach 32 MB, and not Go's 4, before garbage is first collected.
// Most commands have ended by then. Any other goes on at the usual pace, and GOGC overrules both.
func postponeCollection() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(800)
		runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
