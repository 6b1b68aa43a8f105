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
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, which winds down, a second one kills at once.
	context.AfterFunc(ctx, stop)
	os.Exit(newApp().execute(ctx, os.Args[1:]))
}
