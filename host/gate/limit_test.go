package gate_test

import (
	"context"
	"testing"

	"github.com/sluice/sluice/host/gate"
	"github.com/sluice/sluice/sdk/abi"
)

// sizedPatches is a change whose patches have the given sizes.
type sizedPatches struct {
	gate.Content
	sizes map[string]int
}

func (c sizedPatches) Patch(_ context.Context, path string) ([]byte, error) {
	return make([]byte, c.sizes[path]), nil
}

func TestHost_GivesNoPartOfABatchWithAHugePatch(t *testing.T) {
	subject := gate.Subject{
		Input:   abi.GateInput{Change: abi.Change{Files: []abi.File{{Path: "small"}, {Path: "huge"}}}},
		Content: sizedPatches{sizes: map[string]int{"small": 1, "huge": 32<<20 + 1}},
	}
	loadGuest(t).converse(t, subject, []exchange{
		{"change.read", `{"paths":["small"]}`, `{"files":[{"path":"small","size":1,"text":"\u0000"}]}`},
		{"change.read", `{}`, "too_large"},
	})
}
