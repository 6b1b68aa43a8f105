package change_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
)

func TestNameThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	w := newTree(t, files{"a": "a"})
	w.Write("caf\xe9", "0")
	req := w.begin("t")
	assert.Empty(t, w.changed(w.freeze(req)), "it is harmless while it is left out")

	w.Write("caf\xe9", "1")
	_, err := change.Freeze(t.Context(), w.repo, req)
	require.ErrorIs(t, err, fault.Invalid)
	_, err = change.Open(t.Context(), w.repo, req.Start.Commit, w.Commit("all"))
	require.ErrorIs(t, err, fault.Invalid)
}
