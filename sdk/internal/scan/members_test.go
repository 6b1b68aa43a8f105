package scan

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzMembers(f *testing.F) {
	for _, message := range []string{
		`{}`, `null`, `[1]`, `"a"`, `{"a":"\"},\\","b":{"c":["}"]},"d":1.5}`, `{"\u0061":"\ud83d\ude00\n","":null}`,
		`{"a":"1","a":"2","A":"3"}`, `{ "a" : "b" }`, `{"a": "b"}`, `{"a":[1, 2]}`, "{}\n",
	} {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		if message = strings.ToValidUTF8(message, string(utf8.RuneError)); !json.Valid([]byte(message)) {
			message = `{"text":` + string(quoted(t, message)) + `}`
		}
		var want map[string]json.RawMessage
		wantErr := json.Unmarshal([]byte(message), &want)
		got, err := Members([]byte(message))
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
		for _, value := range got {
			var text string
			_ = json.Unmarshal(value, &text) // anything else is ""
			require.Equal(t, text, Text(value))
		}
	})
}

func quoted(t *testing.T, text string) []byte {
	t.Helper()
	encoded, err := json.Marshal(text)
	require.NoError(t, err)
	return encoded
}
