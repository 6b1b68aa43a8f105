package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/internal/wasmtest"
	"github.com/sluice/sluice/sdk/abi"
)

func builtinAdapters(t *testing.T) (*plugin.Loader, func(name string) Adapter) {
	t.Helper()
	loader := plugin.NewLoader(wasmtest.CacheDir(t), nil)
	t.Cleanup(func() { assert.NoError(t, loader.Close()) })
	offer, err := loader.Offer(t.Context(), abi.KindAdapter, nil)
	require.NoError(t, err)
	return loader, func(name string) Adapter {
		found, err := offer.Find(name)
		require.NoError(t, err)
		return Adapter{found, offer}
	}
}

const (
	claudeEdit = `{"session_id":"s","agent_id":"k","cwd":"/r","tool_name":"Edit","tool_input":%s}`
	codexEdit  = `{"session_id":"s","cwd":"/r","tool_name":"apply_patch","tool_input":{"command":"%s"}}`
	everyVerb  = `*** Begin Patch\r\n*** Add File:  my notes.md \r\n+*** Add File: x\n*** Update File: C:\\b\n*** Move to: c\n*** Add File:\n*** Delete File: d`
)

var usualEdits = [][2]string{
	{"claude", fmt.Sprintf(claudeEdit, `{"file_path":"a","FILE_PATH":"b","content":"\"file_path\":\"c\""}`)},
	{"claude", `{"session_id":"s","tool_name":"NotebookEdit","tool_input":{"notebook_path":"n"}}`},
	{"codex", fmt.Sprintf(codexEdit, everyVerb)},
	{"opencode", `{"directory":"/r","tool":"write","sessionID":"g","ancestors":["s","k"],"args":{"filePath":"a","path":"b"}}`},
	{"opencode", `{"tool":"patch","sessionID":"s","ancestors":null,"args":{"patchText":"` + everyVerb + `"}}`},
}

func TestReadEdit_AgreesWithTheAdapters(t *testing.T) {
	_, adapter := builtinAdapters(t)
	agrees := func(name, payload string) (read bool) {
		profile, err := adapter(name).profile(t.Context())
		require.NoError(t, err)
		got, read := readEdit(profile.Edits, []byte(payload))
		if read {
			want, err := adapter(name).Hook(t.Context(), []byte(payload))
			require.NoError(t, err, payload)
			assert.Equal(t, fmt.Sprintf("%#v", []any{want.Session, want.Dir, want.Paths, append([]string{}, want.Subagents...)}),
				fmt.Sprintf("%#v", []any{got.Session, got.Dir, got.Paths, got.Subagents}), payload)
		}
		return read
	}
	for _, edit := range usualEdits {
		assert.True(t, agrees(edit[0], edit[1]), edit[1])
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(edit[1]), &fields))
		keys := slices.Sorted(maps.Keys(fields))
		if edit[0] == "opencode" {
			keys = append(keys, "input", "event", "parentID", "call")
		}
		for _, key := range keys {
			for _, value := range []string{`null`, `""`, `"x"`, `[7]`, `{"tool":"edit","sessionID":"o","input":{"path":"z"}}`} {
				altered := maps.Clone(fields)
				altered[key] = json.RawMessage(value)
				payload, err := json.Marshal(altered)
				require.NoError(t, err)
				agrees(edit[0], string(payload))
			}
		}
	}
	for _, input := range []string{`{"file_path":"a","file_path":"b"}`, `{"file\u005fpath":"a\ud800\u00e9"}`, "{\"file_path\":\"a\xff\"}", `{"file_path":"a"},"tool_input":{"notebook_path":"b"}`} {
		assert.True(t, agrees("claude", fmt.Sprintf(claudeEdit, input)), input)
	}
	assert.False(t, agrees("claude", fmt.Sprintf(claudeEdit, `{"target":"a"}`)), "the adapter refuses an edit of no file")
	assert.False(t, agrees("codex", fmt.Sprintf(codexEdit, `*** Add File: a\n  *** Delete File: b`)), "only the adapter can tell a header from context")
}

func TestAdapter_Edit_LoadsOnlyForAnUnusualOne(t *testing.T) {
	loader, adapter := builtinAdapters(t)
	edit := func(patch string) (paths []string, loaded bool) {
		use, err := adapter("codex").Edit(t.Context(), fmt.Appendf(nil, codexEdit, patch))
		require.NoError(t, err)
		return use.Paths, loader.Shed(0)
	}
	paths, loaded := edit(` *** Add File: a`)
	assert.Equal(t, []string{"a"}, paths)
	assert.True(t, loaded)
	paths, loaded = edit(`*** Add File: b`)
	assert.Equal(t, []string{"b"}, paths)
	assert.False(t, loaded)
}
