// Caller is a gate that takes its findings from a URL, on a host that it leaves to
// the operator.
package main

import "github.com/sluice/sluice/sdk"

type config struct {
	URL string `json:"url"`
}

func init() { sdk.Gate("caller", evaluate, sdk.HTTP) }

func evaluate(in *sdk.Input, c config) (sdk.Result, error) {
	var findings []sdk.Finding
	err := in.GetJSON(c.URL, &findings)
	return sdk.FailIfAny(findings), err
}

func main() {}
