// Package osproc is what tests and benchmarks need of processes that differs by system. It
// stands alone so that to lint it for each compiles nothing else.
//
// It is not a public API; only sdk/... is.
package osproc
