package sdk

import (
	"encoding/json"
	"fmt"

	"github.com/sluice/sluice/sdk/abi"
)

type (
	// HTTPRequest is what [Input.Fetch] sends.
	HTTPRequest = abi.HTTPRequest
	// HTTPResponse is what [Input.Fetch] returns.
	HTTPResponse = abi.HTTPResponse
)

// Fetch sends a request to a granted host. Sluice follows redirects among granted
// hosts, and adds any credential that the operator has named. A status such as 404
// is an answer, not an error. It needs [HTTP].
func (in *Input) Fetch(request HTTPRequest) (HTTPResponse, error) {
	var response HTTPResponse
	err := in.host.Ask(abi.HostHTTPFetch, request, &response)
	return response, err
}

// GetJSON fetches a URL and decodes its body into value. Any status outside 2xx
// is an error. It needs [HTTP].
func (in *Input) GetJSON(url string, value any) error {
	response, err := in.Fetch(HTTPRequest{URL: url, Headers: map[string]string{"accept": "application/json"}})
	if err != nil {
		return err
	}
	if response.Status/100 != 2 {
		return fmt.Errorf("get %s: status %d", url, response.Status)
	}
	if err := json.Unmarshal([]byte(response.Body), value); err != nil {
		return fmt.Errorf("get %s: %w", url, err)
	}
	return nil
}
