package sdktest

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk"
)

func init() {
	sdk.Gate("fetcher", func(in *sdk.Input, _ struct{}) (sdk.Result, error) {
		var findings []sdk.Finding
		err := in.GetJSON(in.Task.Title, &findings)
		return sdk.FailIfAny(findings), err
	}, sdk.HTTP.Only("a.example"))
}

func TestCase_HTTP(t *testing.T) {
	var server func(sdk.HTTPRequest) (sdk.HTTPResponse, error)
	get := func(url string) Case { return Case{Task: sdk.Task{Title: url}, HTTP: server} }
	_, err := Evaluate("fetcher", get("https://a.example/ok"))
	require.ErrorContains(t, err, "Case.HTTP")

	server = func(request sdk.HTTPRequest) (sdk.HTTPResponse, error) {
		switch request.Method + " " + request.URL {
		case "GET https://a.example/ok":
			return sdk.HTTPResponse{Body: `[{"message":"closed"}]`}, nil
		case "GET https://a.example/down":
			return sdk.HTTPResponse{}, errors.New("no route")
		}
		return sdk.HTTPResponse{Status: 404}, nil
	}
	assert.Equal(t, []sdk.Finding{{Message: "closed"}}, Run(t, "fetcher", get("https://a.example/ok")).Findings)
	for url, want := range map[string]string{
		"https://a.example/down": "no route", "https://a.example/none": "status 404", "https://b.example/ok": "outside the grant",
	} {
		_, err := Evaluate("fetcher", get(url))
		require.ErrorContains(t, err, want)
	}
}
