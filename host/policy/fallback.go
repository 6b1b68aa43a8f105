package policy

import (
	_ "embed"
	"sync"

	"github.com/sluice/sluice/host/plugin"
)

//go:embed fallback.jsonc
var fallbackSource []byte

// Fallback returns the policy that speaks for one that leaves out notes.gates or
// mcp.catalogue. Its gates are the built-in ones, whatever a team has added.
var Fallback = sync.OnceValue(func() *Applied {
	a, err := New("the fallback policy", fallbackSource, &plugin.Lock{})
	if err != nil {
		panic(err)
	}
	return a
})
