package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/work"
)

// The model knows two tasks and these paths, of which the first holds the next two.
var modelPaths = [...]string{"src", "src/a.go", "src/b.go", "docs"}

func modelOverlap(a, b int) bool { return a == b || min(a, b) == 0 && max(a, b) <= 2 }

// modelCall is a command on task number task. Not every verb uses the rest.
type modelCall struct {
	verb       string
	task, path int
	token      work.Token
}

func (c modelCall) args() []string {
	id, path, token := fmt.Sprint("t", c.task), "--path="+modelPaths[c.path], "--claim-token="+string(c.token)
	return map[string][]string{
		"claim":   {"work", "claim", id, "--owner=alice", path},
		"lease":   {"work", "lease", id, token, path},
		"unlease": {"work", "release", id, token, path},
		"release": {"work", "release", id, token},
		"renew":   {"work", "renew", id, token},
		"recover": {"work", "recover", id, "--reason=lost"},
		"status":  {"work", "status", id},
		"guard":   {"guard", path},
	}[c.verb]
}

// modelReply is an error code, or else the task as the command left it.
type modelReply struct {
	code     string
	revision int64
	claimed  bool
	leases   int
	token    work.Token
}

type modelTask struct {
	changes int64
	token   work.Token
	holds   [len(modelPaths)]bool
}

func (t modelTask) blocks(path int) bool {
	for held, holds := range t.holds {
		if holds && modelOverlap(held, path) {
			return true
		}
	}
	return false
}

// apply runs a call on t, alone. It returns the error code, if any.
func (t *modelTask) apply(c modelCall, other modelTask, minted work.Token) string {
	switch {
	case c.verb == "guard" && (t.blocks(c.path) || other.blocks(c.path)):
		return "guard_denied"
	case c.verb == "guard", c.verb == "status":
		return ""
	case c.verb == "claim" && t.token != "":
		return "claimed"
	case c.verb == "recover" && t.token == "":
		return "wrong_status"
	case c.verb != "claim" && c.verb != "recover" && c.token != t.token:
		return "invalid_token"
	case (c.verb == "claim" || c.verb == "lease") && other.blocks(c.path):
		return "leased"
	case c.verb == "unlease" && !t.holds[c.path]:
		return "not_found"
	}
	switch c.verb {
	case "renew":
		return ""
	case "claim":
		t.token, t.holds[c.path] = minted, true
	case "lease", "unlease":
		t.holds[c.path] = c.verb == "lease"
	case "release", "recover":
		*t = modelTask{changes: t.changes}
	}
	t.changes++
	return ""
}

var claimModel = porcupine.Model{
	Init: func() any { return [2]modelTask{} },
	Step: func(state, input, output any) (bool, any) {
		tasks, call, got := state.([2]modelTask), input.(modelCall), output.(modelReply)
		task := &tasks[call.task]
		want := modelReply{code: task.apply(call, tasks[1-call.task], got.token), token: got.token}
		if want.code == "" && call.verb != "guard" {
			want.revision, want.claimed = task.changes+1, task.token != ""
			for _, holds := range task.holds {
				if holds {
					want.leases++
				}
			}
		}
		return got == want, tasks
	},
}

func TestRaceHistoriesAreLinearizable(t *testing.T) {
	const clients, calls = 6, 40
	verbs := []string{"claim", "claim", "claim", "lease", "lease", "unlease", "release", "renew", "recover", "status", "guard"}
	p := newProject(t)
	p.must(nil, "work", "import", p.taskFile(2, `{"task_id":"t#","title":"Task"}`))

	var (
		clock   atomic.Int64
		mu      sync.Mutex
		history []porcupine.Operation
		// Clients share the latest tokens, so that they race as one owner too.
		tokens = [2]work.Token{"none", "none"}
	)
	together(clients, func(client int) {
		random := rand.New(rand.NewPCG(1, uint64(client)))
		for range calls {
			call := modelCall{verb: verbs[random.IntN(len(verbs))], task: random.IntN(2), path: random.IntN(len(modelPaths))}
			mu.Lock()
			call.token = tokens[call.task]
			mu.Unlock()

			began := clock.Add(1)
			r := p.run(call.args()...)
			ended := clock.Add(1)

			var printed work.Claim
			if r.status == 0 {
				assert.NoError(t, json.Unmarshal([]byte(r.stdout), &printed))
			}
			reply := modelReply{r.errorCode(), printed.Revision, printed.Status == work.InProgress, len(printed.Leases), printed.Token}
			mu.Lock()
			if reply.token != "" {
				tokens[call.task] = reply.token
			}
			history = append(history, porcupine.Operation{ClientId: client, Input: call, Call: began, Output: reply, Return: ended})
			mu.Unlock()
		}
	})
	require.True(t, porcupine.CheckOperations(claimModel, history), "%+v", history)

	// The control: the same history, had one claim been granted to a second caller too.
	won := slices.IndexFunc(history, func(op porcupine.Operation) bool { return op.Output.(modelReply).token != "" })
	require.GreaterOrEqual(t, won, 0)
	assert.False(t, porcupine.CheckOperations(claimModel, append(history, history[won])))
}

func TestRaceModelRejectsBadHistories(t *testing.T) {
	op := func(began, ended int64, call modelCall, reply modelReply) porcupine.Operation {
		return porcupine.Operation{Input: call, Call: began, Output: reply, Return: ended}
	}
	claim := op(1, 4, modelCall{verb: "claim"}, modelReply{revision: 2, claimed: true, leases: 1, token: "x"})
	granted, unclaimed := modelReply{revision: 2, claimed: true, leases: 1, token: "y"}, modelReply{revision: 1}
	for name, test := range map[string]struct {
		other porcupine.Operation
		legal bool
	}{
		"a separate lease":         {op(2, 3, modelCall{verb: "claim", task: 1, path: 3}, granted), true},
		"an overlapping lease":     {op(2, 3, modelCall{verb: "claim", task: 1, path: 1}, granted), false},
		"an old read meanwhile":    {op(2, 3, modelCall{verb: "status"}, unclaimed), true},
		"an old read afterwards":   {op(5, 6, modelCall{verb: "status"}, unclaimed), false},
		"a release by a bad token": {op(5, 6, modelCall{verb: "release", token: "y"}, modelReply{revision: 3}), false},
	} {
		assert.Equal(t, test.legal, porcupine.CheckOperations(claimModel, []porcupine.Operation{claim, test.other}), name)
	}
}
