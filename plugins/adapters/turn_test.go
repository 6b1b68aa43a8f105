package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

type realTurns = sdk.Turns[settings, progress]

// lastEvents gives an adapter one line a call, and returns its last event of each kind.
func lastEvents[Config, State any](t *testing.T, turns sdk.Turns[Config, State], exit int, lines ...string) map[abi.EventKind]abi.Event {
	t.Helper()
	last, parsed := map[abi.EventKind]abi.Event{}, abi.Parsed{}
	parse := func(output abi.Output) {
		var err error
		output.State = parsed.State
		parsed, err = turns.Parse(output)
		require.NoError(t, err)
		for _, event := range parsed.Events {
			last[event.Kind] = event
		}
	}
	for _, line := range lines {
		parse(abi.Output{Lines: []string{line}})
	}
	parse(abi.Output{Exit: &abi.Exit{Code: exit}})
	require.Contains(t, last, abi.EventOutcome)
	return last
}

func TestTurns_SucceedOnlyIfStreamAndStatusAgree(t *testing.T) {
	for name, c := range map[string]struct {
		turns realTurns
		end   string
	}{
		"claude":   {claudeTurns, `{"type":"result","subtype":"success"}`},
		"codex":    {codexTurns, `{"type":"turn.completed"}`},
		"opencode": {openCodeTurns, `{"type":"step_finish","part":{"reason":"stop"}}`},
	} {
		succeeds := func(exit int, lines ...string) bool {
			return lastEvents(t, c.turns, exit, lines...)[abi.EventOutcome].Success
		}
		assert.True(t, succeeds(0, "a warning", "", "[1]", c.end), name)
		assert.False(t, succeeds(1, c.end), name)
		assert.False(t, succeeds(0), name)
		assert.False(t, succeeds(0, c.end[:len(c.end)-1]), name)
	}
}

func TestTurns_CountEachTokenOnce(t *testing.T) {
	const block = `{"type":"assistant","message":{"id":"m","usage":{"input_tokens":5,"cache_read_input_tokens":7}}}`
	assert.Equal(t, abi.Usage{Input: 5, CacheRead: 7}, lastEvents(t, claudeTurns, 1, block, block)[abi.EventUsage].Usage)

	const total = `{"type":"turn.completed","usage":{"input_tokens":12,"cached_input_tokens":7}}`
	assert.Equal(t, abi.Usage{Input: 5, CacheRead: 7}, lastEvents(t, codexTurns, 0, total)[abi.EventUsage].Usage)
}

func TestCommand_CannotPrintItsOwnOutcome(t *testing.T) {
	const claim = `{"kind":"outcome","success":true}`
	events := lastEvents(t, commandTurns, 3, claim)
	assert.JSONEq(t, claim, events[abi.EventText].Text)
	assert.Equal(t, abi.Event{Kind: abi.EventOutcome, Text: "it exited with status 3"}, events[abi.EventOutcome])
}
