package scan

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/quick"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk/abi"
)

func TestLines(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 2000 {
		text := make([]byte, random.Intn(40))
		for i := range text {
			text[i] = "\n\x0b\x09\x8a\x00\xffabcdef"[random.Intn(12)]
		}
		for line := range strings.Lines(string(text)) {
			require.Equal(t, line, FirstLine(string(text)))
			require.Equal(t, len(text)-len(strings.TrimLeft(string(text), "\n"))+11, Blanks(strings.Repeat("\n", 11)+string(text)))
			text = text[len(line):]
		}
	}
}

func agrees[T any](t *testing.T, message string) {
	t.Helper()
	var want, got T
	wantErr := json.Unmarshal([]byte(message), &want)
	require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(JSON([]byte(message), &got)), message)
	require.Equal(t, want, got, message)
}

func TestJSON_ReadsTheHostsMessagesItself(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 30 {
		value, _ := quick.Value(reflect.TypeFor[abi.Batch](), random)
		message, err := json.Marshal(value.Interface())
		require.NoError(t, err)
		agrees[abi.Batch](t, string(message))
	}

	// encoding/json would allocate each of the strings.
	file := abi.File{Path: "dir/é.go", Status: abi.Modified, Mode: abi.ModeFile, ID: "1234", Additions: 12, Binary: true}
	message, err := json.Marshal(abi.GateInput{Change: abi.Change{Files: slices.Repeat([]abi.File{file}, 5000)}})
	require.NoError(t, err)
	agrees[abi.GateInput](t, string(message))
	require.Less(t, testing.AllocsPerRun(1, func() { _ = JSON(message, new(abi.GateInput)) }), 1000.0)
}

func TestJSON_AgreesWithTheStandardLibrary(t *testing.T) {
	type embedding struct{ abi.Finding }
	type node struct {
		Text   string          `json:"text,omitempty"`
		Count  int             `json:"count"`
		On     bool            `json:"on"`
		Nodes  []node          `json:"nodes"`
		Raw    json.RawMessage `json:"raw"`
		Bytes  []byte          `json:"bytes"`
		Time   time.Time       `json:"time"`
		Table  map[string]*int `json:"table"`
		Nested embedding       `json:"nested"`
	}
	for _, message := range []string{
		`{"text":"a\\","count":-7,"on":true,"nodes":[{"text":"\"\\\"}],"},{"nodes":[]},{}],"raw":{"a":["]"]},"bytes":"AQI="}`,
		`{"text":"\u00e9\n","time":"2026-01-02T03:04:05Z","table":{"a":1,"b":null},"nested":{"line":3}}`,
		`{"text":null,"count":null,"on":null,"nodes":null,"raw":null,"nested":null}`,
		`{"later":{"text":"no"},"text":"yes","more":[1,[2]]}`,
		`{"on":true,"text":"out of order","text":"twice"}`,
		`{"te\u0078t":"escaped key"}`,
		`{ "text": "spaced" , "count" : 1 }`, `{"text":"a" }`, `{"raw": 1}`, "{}\n",
		`{"text":1}`, `{"count":"1"}`, `{"count":1.5}`, `{"count":99999999999999999999}`, `{"on":1}`, `{"nodes":{}}`,
		`{"nodes":[{},]}`, `{"count":1,}`, `{"raw":}`, `{}{}`, `[]`, `null`,
	} {
		for end := range len(message) + 1 {
			agrees[node](t, message[:end])
		}
	}
}

func TestHolds(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	some := func(most int) string {
		text := make([]byte, random.Intn(most))
		for i := range text {
			text[i] = "ab\x00\x01\x80\xff"[random.Intn(6)]
		}
		return string(text)
	}
	for range 20_000 {
		text, part := some(60), some(5)
		require.Equal(t, strings.Contains(text, part), Holds(text, part), "%q in %q", part, text)
	}
}
