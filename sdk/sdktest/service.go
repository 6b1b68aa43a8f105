package sdktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// relay is the host of a forge or a chat plugin. It keeps serve's first error in failure: as in Sluice,
// a request that could not be completed fails the operation, whatever the plugin makes of it.
func relay[Request any](serve func(Request) (abi.HTTPResponse, error)) (_ guest.Host, failure *error) {
	failure = new(error)
	return func(message []byte) ([]byte, error) {
		var request struct {
			Params Request `json:"params"`
		}
		if err := json.Unmarshal(message, &request); err != nil {
			return nil, err
		}
		response, err := serve(request.Params)
		if *failure = cmp.Or(*failure, err); *failure != nil {
			return nil, *failure
		}
		result, err := json.Marshal(response)
		if err != nil {
			return nil, err
		}
		return json.Marshal(abi.Reply{Result: result})
	}, failure
}

func parsePath(path string) (*url.URL, error) {
	target, err := url.Parse(path)
	if err != nil || !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "# ") {
		return nil, fmt.Errorf("%q is not an escaped path", path)
	}
	return target, nil
}

// scriptedReply returns the reply whose key is asked, with the most of the target's parameters.
// Errors say that the replies are the owner's.
func scriptedReply(owner string, replies map[string]abi.HTTPResponse, asked, method string, target *url.URL) (best abi.HTTPResponse, _ error) {
	most := -1
	for _, key := range slices.Sorted(maps.Keys(replies)) {
		path, query, _ := strings.Cut(key, "?")
		wanted, err := url.ParseQuery(query)
		if err != nil {
			return best, fmt.Errorf("the key %q of Replies: %w", key, err)
		}
		matches := path == asked && len(wanted) > most
		for name, values := range wanted {
			matches = matches && slices.Equal(values, target.Query()[name])
		}
		if matches {
			best, most = replies[key], len(wanted)
		}
	}
	if most < 0 {
		return best, fmt.Errorf("there is no reply to %s %s; add one to %s.Replies", method, target, owner)
	}
	best.Status = cmp.Or(best.Status, 200)
	return best, nil
}
