package sdk

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// perform calls a method of a forge or a chat plugin, which may be nil, and makes an answer of a refusal.
func perform[API, In, Out any](name string, method func(API, In) (Out, error), api API, in In) (abi.ForgeAnswer[Out], error) {
	if method == nil {
		return abi.ForgeAnswer[Out]{Refusal: &abi.ForgeRefusal{Code: abi.RefusedUnsupported, Message: "the plugin lacks " + name}}, nil
	}
	value, err := method(api, in)
	if refusal, ok := errors.AsType[*abi.ForgeRefusal](err); ok {
		return abi.ForgeAnswer[Out]{Refusal: refusal}, nil
	}
	return abi.ForgeAnswer[Out]{Value: value}, err
}

// exchange has the host send a request, and decodes the answer into result unless that is nil.
// Errors call the request what.
func exchange(host guest.Host, method abi.HostMethod, request any, what string, result any) error {
	var response abi.HTTPResponse
	switch err := host.Ask(method, request, &response); {
	case err != nil:
		return err
	case response.Status/100 != 2:
		return &StatusError{response.Status, fmt.Sprintf("%s: status %d: %.300s", what, response.Status, response.Body), response.Body}
	case result == nil:
		return nil
	}
	if err := json.Unmarshal([]byte(response.Body), result); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// StatusError is an answer outside 2xx. It is an [*abi.ForgeRefusal] or [*abi.ChatRefusal] too,
// with the code that the status usually means.
type StatusError struct {
	Status  int
	Message string
	// Body is the whole answer.
	Body string
}

func (e *StatusError) Error() string { return e.Message }

func (e *StatusError) Unwrap() error {
	code := abi.RefusedOther
	switch e.Status {
	case 401, 403:
		code = abi.RefusedForbidden
	case 404, 410:
		code = abi.RefusedNotFound
	}
	return &abi.ForgeRefusal{Code: code, Message: e.Message}
}

// StatusOf returns the status of the answer behind an error, or 0 if it is no [StatusError].
func StatusOf(err error) int {
	if refused, ok := errors.AsType[*StatusError](err); ok {
		return refused.Status
	}
	return 0
}
