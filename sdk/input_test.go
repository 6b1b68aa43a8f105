package sdk

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The suite in sdktest covers hosts that keep to the ABI. These do not, or use
// parts of the diff format that sdktest never writes.

func replying(reply string) *Input {
	return &Input{
		Change: Change{Files: []File{{Path: "a", Additions: 1}}},
		host:   func([]byte) ([]byte, error) { return []byte(reply), nil },
	}
}

func patchReply(patch string) string {
	return fmt.Sprintf(`{"result":{"files":[{"path":"a","size":%d}]}}`+"\n%s", len(patch), patch)
}

func TestHunkHeadingIsIgnored(t *testing.T) {
	in := replying(patchReply("@@ -7 +9,2 @@ func f(a +1,2 @@ b\n x\n+y\n"))
	assert.Equal(t, []Line{{Kind: LineAdded, Path: "a", Number: 10, Text: "y"}}, slices.Collect(in.AddedLines()))
	require.NoError(t, in.err)
}

func TestBrokenReplyFailsTheGate(t *testing.T) {
	for reply, want := range map[string]string{
		``:   "unexpected end",
		`{}`: "no result",
		`{"error":{"code":"too_large","message":"too big"}}`:    "change.read: too big",
		`{"result":{"files":[{"path":"a","size":9}]}}` + "\n+x": "ends inside a",
		patchReply("+before any header\n"):                      "not a unified diff",
		patchReply("@@ -x +1 @@\n+a\n"):                         "not a unified diff",
		patchReply("@@ -1 +1 @@\nstray\n"):                      "not a unified diff",
	} {
		in := replying(reply)
		assert.Empty(t, slices.Collect(in.AddedLines()))
		require.ErrorContains(t, in.err, want)
	}
}
