package endpoint_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]endpoint.Endpoint{
		"API.example.com":                     {Host: "api.example.com", Port: 443},
		"[::1]:8080":                          {Host: "::1", Port: 8080},
		"a.example,X-Api-Key=SLUICE_SECRET_A": {Host: "a.example", Port: 443, How: "x-api-key", Variable: "SLUICE_SECRET_A"},
	} {
		got, err := endpoint.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{
		"", "*.example.com", "https://a.example", "a.example/v1", "me:hunter2@a.example", "a.example:0", "a.example:70000", "é.example",
		"a.example,", "a.example,bearer=hunter2", "a.example,bearer=HOME", "a.example,bearer=SLUICE_SECRET_", "a.example,Host=SLUICE_SECRET_A",
	} {
		_, err := endpoint.Parse(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSet_Check(t *testing.T) {
	granted := endpoint.Granted([]abi.Capability{"http", "http:a.example", "http:b.example:80", "http:localhost:81", "repo.read:c.example"})
	code := func(request abi.HTTPRequest) abi.ErrorCode {
		if refusal, ok := errors.AsType[*abi.Error](granted.Check(request)); ok {
			return refusal.Code
		}
		return "sent"
	}
	for url, want := range map[string]abi.ErrorCode{
		"https://a.example/x?y":        "sent",
		"HTTPS://A.example:443":        "sent",
		"http://localhost:81":          "sent",
		"http://localhost:82":          abi.CodeDenied,
		"https://a.example:444":        abi.CodeDenied,
		"http://a.example:443":         abi.CodeDenied,
		"http://b.example":             abi.CodeDenied,
		"ftp://a.example":              abi.CodeDenied,
		"https://c.example":            abi.CodeDenied,
		"https://sub.a.example":        abi.CodeDenied,
		"https://a.example.c.example":  abi.CodeDenied,
		"https://c.example#@a.example": abi.CodeDenied,
		"https://a.example@c.example":  abi.CodeInvalid,
		"a.example/x":                  abi.CodeInvalid,
		"https://a.example/%":          abi.CodeInvalid,
	} {
		assert.Equal(t, want, code(abi.HTTPRequest{URL: url}), url)
	}
	const url = "https://a.example"
	assert.Equal(t, abi.CodeInvalid, code(abi.HTTPRequest{URL: url, Method: "DELETE"}))
	assert.Equal(t, abi.CodeTooLarge, code(abi.HTTPRequest{URL: url, Body: strings.Repeat("x", 1<<20)}))
	for name, value := range map[string]string{"HOST": "c.example", "Range": "bytes=0-3", "Accept-Encoding": "br", "a b": "", "a": "b\r\nc: d"} {
		assert.Equal(t, abi.CodeInvalid, code(abi.HTTPRequest{URL: url, Headers: map[string]string{name: value}}), name)
	}
}
