package gate_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/sdk/abi"
)

// sizedPatches is a change whose patches have the given sizes.
type sizedPatches struct {
	gate.Content
	sizes map[string]int
}

func (c sizedPatches) OpenPatch(_ context.Context, path string, _ io.Writer) io.ReadCloser {
	return io.NopCloser(bytes.NewReader(make([]byte, c.sizes[path])))
}

func (sizedPatches) Decoded(string) bool { return false }

func TestHost_GivesNoPartOfABatchWithAHugePatch(t *testing.T) {
	subject := gate.Subject{
		Input:   abi.GateInput{Change: abi.Change{Files: []abi.File{{Path: "small"}, {Path: "huge"}}}},
		Content: sizedPatches{sizes: map[string]int{"small": 1, "huge": 32<<20 + 1}},
	}
	loadGuest(t).converse(t, subject, []exchange{
		{"change.read", `{"paths":["small"]}`, `{"files":[{"path":"small","size":1,"text":"\u0000"}]}`},
		{"change.read", `{}`, "too_large"},
		{"change.read", `{"paths":["huge"],"split":true,"offset":33554432}`, `{"files":[{"path":"huge","size":1,"text":"\u0000"}]}`},
		{"change.read", `{"split":true,"offset":-1}`, "invalid"},
	})
}

func TestHost_ScansOnlyTheChangesVersionsWithinTheGrant(t *testing.T) {
	subject := changed(t, map[string]string{"docs/a": "old\n"}, map[string]string{"docs/a": "new\n", "key": "hush\n"})
	doc, key := subject.Input.Change.Files[0], subject.Input.Change.Files[1]
	scan := func(path, id, form string) string {
		return fmt.Sprintf(`{"versions":[{"path":%q,"id":%q}],"form":%q}`, path, id, form)
	}
	loadGuest(t).converse(t, subject, []exchange{
		{"repo.scan", scan(doc.Path, doc.OldID, "text"), `{"files":[{"path":"docs/a","size":4,"text":"old\n"}]}`},
		{"repo.scan", scan(doc.Path, doc.ID, "strings"), `{"files":[{"path":"docs/a","size":1,"text":"\n"}]}`},
		{"repo.scan", scan(doc.Path, doc.ID, "raw"), "invalid"},
		{"repo.scan", scan(key.Path, key.ID, "text"), "denied"},
		{"repo.scan", scan(doc.Path, key.ID, "text"), "not_found"},
		{"change.history", `{}`, `{"revisions":[]}`},
		{"change.history", `{"from":1}`, "invalid"},
	}, "repo.read:docs", abi.ChangeRead)
}
