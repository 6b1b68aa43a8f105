package sdk

import (
	"encoding/json"

	"github.com/sluice/sluice/sdk/internal/scan"
)

// Object is a JSON object whose values are decoded only when asked for. A hook's
// payload may hold a whole file, over which encoding/json is slow in the
// sandbox. Keys match exactly, and the last of a repeated one counts.
type Object map[string]json.RawMessage

// ParseObject splits JSON that came from the host, and so is valid. It fails if
// that is not an object.
func ParseObject(text []byte) (Object, error) { return scan.Members(text) }

// Text returns the string under a key, or "" if there is none.
func (o Object) Text(key string) string { return scan.Text(o[key]) }

// Object returns the object under a key, or nil if there is none.
func (o Object) Object(key string) Object {
	inner, _ := ParseObject(o[key])
	return inner
}
