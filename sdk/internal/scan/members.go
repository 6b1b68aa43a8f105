package scan

import (
	"encoding/json"
)

// Members is [JSON] for an object whose values stay encoded.
func Members(message []byte) (map[string]json.RawMessage, error) {
	d := decoder{rest: string(message)}
	if members := (map[string]json.RawMessage{}); d.members(members) && d.rest == "" {
		return members, nil
	}
	var members map[string]json.RawMessage
	err := json.Unmarshal(message, &members)
	return members, err
}

func (d *decoder) members(into map[string]json.RawMessage) bool {
	if !d.skip('{') {
		return false
	}
	for first := true; !d.skip('}'); first = false {
		if !first && !d.skip(',') {
			return false
		}
		key := d.next()
		if !d.skip(':') {
			return false
		}
		into[Text([]byte(key))] = []byte(d.next())
	}
	return true
}

// Text decodes a value if it is a string, and otherwise returns "".
func Text(value json.RawMessage) (text string) {
	if len(value) >= 2 && value[0] == '"' {
		text, _ = unescape(string(value[1 : len(value)-1]))
	}
	return text
}
