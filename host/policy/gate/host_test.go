package gate_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/sdk/abi"
)

// changed makes a subject of a real change, from one set of files to another.
func changed(t *testing.T, before, after map[string]string) gate.Subject {
	t.Helper()
	scratch := gittest.New(t)
	var commits []string
	for _, files := range []map[string]string{before, after} {
		for name := range before {
			scratch.Remove(name)
		}
		for name, content := range files {
			scratch.Write(name, content)
		}
		commits = append(commits, scratch.Commit("Change"))
	}
	repo, err := git.Open(t.Context(), scratch.Dir)
	require.NoError(t, err)
	reader, err := change.Open(t.Context(), repo, commits[0], commits[1])
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, reader.Close()) })
	return gate.Subject{Input: abi.GateInput{Change: abi.Change{Files: reader.Files()}}, Content: reader}
}

// exchange is a request, and the result or the error code that it must get.
type exchange struct{ method, params, want string }

// converse has one gate send all the requests, with the grants if any are given.
func (g guest) converse(t *testing.T, subject gate.Subject, exchanges []exchange, grants ...abi.Capability) gate.Ruling {
	t.Helper()
	var asking script
	for _, e := range exchanges {
		asking.Ask = append(asking.Ask, fmt.Sprintf(`{"method":%q,"params":%s}`, e.method, e.params))
	}
	one := asking.as("pass")
	if grants != nil {
		one.Grants = grants
	}
	ruling := g.decide(t, one, subject)
	require.Equal(t, abi.Pass, ruling.Verdict, ruling.Findings)

	log := json.NewDecoder(strings.NewReader(ruling.Log))
	for _, e := range exchanges {
		var line []byte
		var reply abi.Reply
		require.NoError(t, log.Decode(&line))
		require.NoError(t, json.Unmarshal(line, &reply))
		if reply.Error != nil {
			assert.Equal(t, e.want, string(reply.Error.Code), "%s %.80s: %s", e.method, e.params, reply.Error)
		} else {
			assert.JSONEq(t, e.want, string(reply.Result), "%s %.80s", e.method, e.params)
		}
	}
	return ruling
}

func TestHost_Repository(t *testing.T) {
	guest := loadGuest(t)
	subject := changed(t,
		map[string]string{"docs/é.md": "old\n", "gone": "bye\n", "same": "hush\n"},
		map[string]string{"docs/é.md": "new\n", "image": "\x00\x01", "same": "hush\n"})
	const (
		doc  = `{"path":"docs/é.md","size":22,"text":"@@ -1 +1 @@\n-old\n+new\n"}`
		gone = `{"path":"gone","size":19,"text":"@@ -1 +0,0 @@\n-bye\n"}`
	)

	ruling := guest.converse(t, subject, []exchange{
		{"change.read", `{}`, `{"files":[` + doc + `,` + gone + `]}`},
		{"change.read", `{"paths":["gone","same","docs/é.md","gone"]}`, `{"files":[` + doc + `,` + gone + `]}`},
		{"change.read", `{"paths":["image"]}`, `{"files":[]}`},
		{"change.read", `{"from":-1}`, "invalid"},
		{"change.read", `{"from":4}`, "invalid"},
		{"repo.read", `{"path":"same"}`, `{"files":[{"path":"same","size":5,"text":"hush\n"}]}`},
		{"repo.read", `{"path":"gone","side":"base"}`, `{"files":[{"path":"gone","size":4,"text":"bye\n"}]}`},
		{"repo.read", `{"path":"gone"}`, "not_found"},
		{"repo.read", `{"path":"docs"}`, "not_found"},
		{"repo.read", `{"path":"same\nsame"}`, "not_found"},
		{"repo.read", `{"paths":["gone"]}`, `{"files":[{"path":"gone","size":0,"missing":true}]}`},
		{"repo.read", `{}`, "invalid"},
		{"repo.read", `{"path":"same","paths":["same"]}`, "invalid"},
		{"repo.read", `{"path":"same","side":"main"}`, "invalid"},
		{"repo.list", `null`, `{"paths":["docs/é.md","image","same"]}`},
		{"repo.list", `{"patterns":["g*","**/*.md"],"side":"base"}`, `{"paths":["docs/é.md","gone"]}`},
		{"repo.list", `{"patterns":[""]}`, "invalid"},
		{"tasks.read", `{}`, "unavailable"},
		{"state.get", `{"key":"k"}`, "unavailable"},
	})
	record, err := json.Marshal(ruling.Record)
	require.NoError(t, err)
	assert.NotRegexp(t, "hush|bye", string(record))
	assert.Len(t, ruling.Record.Exchanges[0].ReplyDigest, 64)

	guest.converse(t, subject, []exchange{
		{"change.read", `{}`, `{"files":[` + doc + `]}`},
		{"change.read", `{"paths":["gone"]}`, `{"files":[]}`},
		{"repo.read", `{"path":"same"}`, "denied"},
		{"repo.read", `{"path":"absent"}`, "denied"},
		{"repo.list", `{}`, `{"paths":["docs/é.md"]}`},
		{"tasks.read", `{}`, "denied"},
	}, "change.read:docs", "repo.read:docs/**")
}

func TestHost_LargeFiles(t *testing.T) {
	guest := loadGuest(t)
	half := strings.Repeat("x", 2<<20)
	files := map[string]string{"a": half, "b": half, "c": "last", "huge": strings.Repeat("\x00", 32<<20+1)}
	subject := changed(t, files, files)

	guest.converse(t, subject, []exchange{
		{"repo.read", `{"path":"huge"}`, "too_large"},
		{"repo.read", `{"paths":["a","b","c"],"from":2}`, `{"files":[{"path":"c","size":4,"text":"last"}]}`},
	})

	first := script{Ask: []string{`{"method":"repo.read","params":{"paths":["a","b","c"]},"raw":true}`}}.as("pass")
	first.Limits.Log = 8 << 20
	var reply []byte
	require.NoError(t, json.Unmarshal([]byte(guest.decide(t, first, subject).Log), &reply))
	line, content, _ := strings.Cut(string(reply), "\n")
	assert.JSONEq(t, `{"result":{"files":[{"path":"a","size":2097152},{"path":"b","size":2097152}],"next":2}}`, line)
	assert.Len(t, content, 4<<20)
}

func TestHost_Tasks(t *testing.T) {
	subject := gate.Subject{Tasks: func(_ context.Context, params abi.TasksReadParams) ([]abi.Task, error) {
		return []abi.Task{{ID: "T1", Board: params.Board}}, nil
	}}
	const want = `{"tasks":[{"task_id":"T1","board_id":"b","title":"","status":"","attempt":0,
		"labels":[],"dependencies":[],"allowed_files":[],"leases":[],"authors":[]}]}`
	ruling := loadGuest(t).converse(t, subject, []exchange{{"tasks.read", `{"board_id":"b"}`, want}})
	assert.JSONEq(t, `{"result":`+want+`}`, string(ruling.Record.Exchanges[0].Reply))
}

func TestHost_State(t *testing.T) {
	subject := stored(map[string]string{"pass/count": "1", "pass/old": "true", "other/theirs": "1"})
	ruling := loadGuest(t).converse(t, subject, []exchange{
		{"state.get", `{"key":"count"}`, `{"key":"count","value":1}`},
		{"state.set", `{"key":"count","value":2}`, `{"key":"count","value":2}`},
		{"state.get", `{"key":"count"}`, `{"key":"count","value":2}`},
		{"state.get", `{"key":"theirs"}`, `{"key":"theirs"}`},
		{"state.set", `{"key":"old","value":null}`, `{"key":"old"}`},
		{"state.get", `{"key":"old"}`, `{"key":"old"}`},
		{"state.get", `{"key":""}`, "invalid"},
		{"state.set", `{"key":"a\u0000b","value":1}`, "invalid"},
		{"state.set", `{"key":"` + strings.Repeat("k", 257) + `"}`, "invalid"},
		{"state.set", `{"key":"k","value":"` + strings.Repeat("v", 64<<10) + `"}`, "too_large"},
	})
	assert.Equal(t, []abi.StateEntry{{Key: "count", Value: json.RawMessage("1")}, {Key: "theirs"}}, ruling.StateReads)
	assert.Equal(t, []abi.StateEntry{{Key: "count", Value: json.RawMessage("2")}, {Key: "old"}}, ruling.StateWrites)
}

func TestHost_StateLimits(t *testing.T) {
	guest := loadGuest(t)
	for keys, value := range map[int]string{1000: "1", 16: `"` + strings.Repeat("v", 64<<10-2) + `"`} {
		writing := script{Quiet: true}
		for key := range keys + 1 {
			writing.Ask = append(writing.Ask, fmt.Sprintf(`{"method":"state.set","params":{"key":"%d","value":%s}}`, key, value))
		}
		ruling := guest.decide(t, writing.as("pass"), stored(nil))
		require.Len(t, ruling.StateWrites, keys)
		assert.Contains(t, string(ruling.Record.Exchanges[keys].Reply), "too_large")
	}
}
