package sdktest

import (
	"cmp"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

func (h *host) fetch(request abi.HTTPRequest, _ scope) (any, error) {
	if err := endpoint.Granted(h.grants).Check(request); err != nil {
		return nil, err
	}
	if h.HTTP == nil {
		return nil, refuse(abi.CodeUnavailable, "there is no network in tests: set Case.HTTP")
	}
	request.Method = cmp.Or(request.Method, "GET")
	response, err := h.HTTP(request)
	if err != nil {
		return nil, refuse(abi.CodeUnavailable, "%v", err)
	}
	response.Status = cmp.Or(response.Status, 200)
	return response, nil
}
