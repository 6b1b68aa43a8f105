package guest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/scan"
)

// Host answers an encoded [abi.Request]. It is the sluice_call import in a
// module, and a function of sdktest under go test.
type Host func(request []byte) (reply []byte, err error)

// Ask makes one request and decodes its result. A refusal wraps an [abi.Error].
func (h Host) Ask(method abi.HostMethod, params, result any) error {
	_, err := h.exchange(abi.Request{Method: method}, params, result)
	return err
}

// Contents asks for one [abi.Batch] after another, with the params for each
// starting point, and yields what they hold until yield returns false.
func (h Host) Contents(method abi.HostMethod, params func(from int) any, yield func(abi.Content) bool) error {
	for from := 0; ; {
		var batch abi.Batch
		raw, err := h.exchange(abi.Request{Method: method, Raw: true}, params(from), &batch)
		if err != nil {
			return err
		}
		for _, content := range batch.Files {
			if content.Size < 0 || content.Size > len(raw) {
				return fmt.Errorf("%s: the reply ends inside %s", method, content.Path)
			}
			// A copy, so that keeping one line does not keep the whole batch.
			content.Text, raw = string(raw[:content.Size]), raw[content.Size:]
			if !yield(content) {
				return nil
			}
		}
		if batch.Next == 0 {
			return nil
		}
		from = batch.Next
	}
}

// exchange returns the bytes that follow the reply's line.
func (h Host) exchange(request abi.Request, params, result any) (raw []byte, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", request.Method, err)
		}
	}()
	if request.Params, err = json.Marshal(params); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	answer, err := h(encoded)
	if err != nil {
		return nil, err
	}
	line, raw, _ := bytes.Cut(answer, []byte("\n"))
	var reply abi.Reply
	switch err := scan.JSON(line, &reply); {
	case err != nil:
		return nil, err
	case reply.Error != nil:
		return nil, reply.Error
	case reply.Result == nil:
		return nil, errors.New("the reply has no result")
	}
	return raw, scan.JSON(reply.Result, result)
}
