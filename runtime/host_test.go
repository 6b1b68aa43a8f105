package runtime_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

func answering(result any, err error) runtime.Host {
	return func(context.Context, abi.Request, runtime.Scope) (any, error) { return result, err }
}

// ask has the guest send one request, and returns the reply as it saw it.
func ask(t *testing.T, guest *runtime.Module, call runtime.Call, request string) (string, runtime.Exchange) {
	t.Helper()
	call.Config = script{Ask: []string{request}}.config()
	result, err := guest.Call(t.Context(), call)
	require.NoError(t, err)
	require.Len(t, result.Exchanges, 1)
	var reply []byte
	require.NoError(t, json.Unmarshal([]byte(result.Log), &reply))
	return string(reply), result.Exchanges[0]
}

func TestHost_Grants(t *testing.T) {
	guest := loadGuest(t)
	read := func(params string) string { return `{"method":"repo.read","params":` + params + `}` }
	for _, test := range []struct {
		grants  []abi.Capability
		request string
		refusal abi.ErrorCode
	}{
		{nil, read(`{"path":"a"}`), abi.CodeDenied},
		{[]abi.Capability{"change.read", "state"}, read(`{"path":"a"}`), abi.CodeDenied},
		{[]abi.Capability{"repo.read"}, read(`{"path":"a"}`), ""},
		{[]abi.Capability{"repo.read"}, `{"method":"repo.list"}`, ""},
		{[]abi.Capability{"repo.read:docs/**"}, read(`{"path":"docs/a.md"}`), ""},
		{[]abi.Capability{"repo.read:docs/**", "repo.read:a"}, read(`{"paths":["docs/a.md","a"]}`), ""},
		{[]abi.Capability{"repo.read:docs/**"}, read(`{"path":"key"}`), abi.CodeDenied},
		{[]abi.Capability{"repo.read:docs/**"}, read(`{"paths":["docs/a.md","key"]}`), abi.CodeDenied},
		{[]abi.Capability{"repo.read:docs/**"}, read(`{"path":"docs/../key"}`), abi.CodeInvalid},
		{[]abi.Capability{"repo.read"}, read(`{"path":"/key"}`), abi.CodeInvalid},
		{[]abi.Capability{"repo.read"}, read(`{"path":1}`), abi.CodeInvalid},
		{[]abi.Capability{"repo.read:"}, read(`{"path":"a"}`), abi.CodeDenied},
		{[]abi.Capability{"state:a"}, `{"method":"state.get"}`, abi.CodeDenied},
		{[]abi.Capability{""}, `{"method":"shell"}`, abi.CodeInvalid},
		{nil, `not JSON`, abi.CodeInvalid},
		{nil, ``, abi.CodeInvalid},
	} {
		served := false
		host := func(context.Context, abi.Request, runtime.Scope) (any, error) { served = true; return 1, nil }
		reply, exchange := ask(t, guest, runtime.Call{Grants: test.grants, Host: host}, test.request)
		assert.Equal(t, test.refusal == "", served, "%+v", test)
		if test.refusal != "" {
			assert.Contains(t, reply, `{"error":{"code":"`+test.refusal+`"`, "%+v", test)
			assert.Equal(t, reply, string(exchange.Reply))
		}
	}
}

func TestHost_Replies(t *testing.T) {
	guest := loadGuest(t)
	grants := []abi.Capability{abi.ChangeRead, abi.State}
	batch := abi.Batch{Files: []abi.Content{{Path: "a", Size: 2, Text: "a\n"}, {Path: "b", Size: 2, Text: "\xff\x00"}}, Next: 2}

	t.Run("raw content is exact, and recorded by digest", func(t *testing.T) {
		reply, exchange := ask(t, guest, runtime.Call{Grants: grants, Host: answering(batch, nil)}, `{"method":"change.read","raw":true}`)
		line, content, _ := strings.Cut(reply, "\n")
		assert.JSONEq(t, `{"result":{"files":[{"path":"a","size":2},{"path":"b","size":2}],"next":2}}`, line)
		assert.Equal(t, "a\n\xff\x00", content)
		assert.Equal(t, runtime.Exchange{
			Request:     abi.Request{Method: abi.HostChangeRead, Raw: true},
			ReplyDigest: fmt.Sprintf("%x", sha256.Sum256([]byte(reply))),
		}, exchange)
	})
	t.Run("content as JSON", func(t *testing.T) {
		reply, exchange := ask(t, guest, runtime.Call{Grants: grants, Host: answering(batch, nil)}, `{"method":"change.read"}`)
		assert.Contains(t, reply, `{"path":"a","size":2,"text":"a\n"}`)
		assert.Nil(t, exchange.Reply)
	})
	t.Run("others are recorded whole", func(t *testing.T) {
		reply, exchange := ask(t, guest, runtime.Call{Grants: grants, Host: answering(1, nil)}, `{"method":"state.get","params":{"key":"k"},"raw":true}`)
		assert.JSONEq(t, `{"result":1}`, reply)
		assert.Equal(t, reply, string(exchange.Reply))
		assert.JSONEq(t, `{"key":"k"}`, string(exchange.Request.Params))
	})
	t.Run("too large", func(t *testing.T) {
		reply, _ := ask(t, guest, runtime.Call{Grants: grants, Host: answering(batch, nil), Limits: runtime.Limits{Reply: 10}}, `{"method":"change.read"}`)
		assert.Contains(t, reply, `"code":"too_large"`)
	})
	t.Run("no host", func(t *testing.T) {
		reply, _ := ask(t, guest, runtime.Call{Grants: grants}, `{"method":"change.read"}`)
		assert.Contains(t, reply, `"code":"unavailable"`)
	})
	t.Run("wild handle", func(t *testing.T) {
		result, err := guest.Call(t.Context(), runtime.Call{Plugin: "wild-request"})
		require.NoError(t, err)
		assert.Contains(t, string(result.Output), `"code":"invalid"`)
	})
}

func TestHost_EndsTheCall(t *testing.T) {
	guest := loadGuest(t)
	call := func(host runtime.Host, limits runtime.Limits) error {
		config := script{Ask: []string{`{"method":"state.get"}`}}.config()
		_, err := guest.Call(t.Context(), runtime.Call{Config: config, Grants: []abi.Capability{abi.State}, Host: host, Limits: limits})
		return err
	}

	t.Run("by failing", func(t *testing.T) {
		errDisk := errors.New("disk on fire")
		err := call(answering(nil, errDisk), runtime.Limits{})
		require.ErrorIs(t, err, errDisk)
		assert.NotErrorAs(t, err, new(*runtime.Error))
	})
	t.Run("by outlasting the limit", func(t *testing.T) {
		waiting := func(ctx context.Context, _ abi.Request, _ runtime.Scope) (any, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		requireBlame(t, call(waiting, runtime.Limits{Wait: brief.Time}), runtime.CauseTimeout, "waited for the host")
	})
	t.Run("not by being slower than the guest may be", func(t *testing.T) {
		slow := func(context.Context, abi.Request, runtime.Scope) (any, error) {
			time.Sleep(2 * brief.Time)
			return 1, nil
		}
		assert.NotRegexp(t, "time limit", fmt.Sprint(call(slow, brief)))
	})
	t.Run("with a reply that memory cannot hold", func(t *testing.T) {
		err := call(answering(strings.Repeat("x", 16<<20), nil), runtime.Limits{Memory: 16 << 20})
		requireBlame(t, err, runtime.CauseMemory, "memory limit")
	})
}
