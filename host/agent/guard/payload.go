package guard

import (
	"encoding/json"
	"io"

	"github.com/sluice/sluice/host/sys/fault"
)

const maxPayloadBytes = 16 << 20

// readPayload reads one JSON value, and does not wait for the stream to end.
func readPayload(stream io.Reader) (payload json.RawMessage, err error) {
	limited := &io.LimitedReader{R: stream, N: maxPayloadBytes}
	switch err = json.NewDecoder(limited).Decode(&payload); {
	case err == nil:
		return payload, nil
	case limited.N == 0:
		return nil, fault.TooLarge.New("the hook's payload is larger than the limit of %d MiB", maxPayloadBytes>>20).WithHint("Make the edit in smaller parts.")
	}
	return nil, fault.Invalid.New("the hook's payload is not JSON: %w", err).WithHint("The agent must write it to standard input. Run `sluice doctor`.")
}
