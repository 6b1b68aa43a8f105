package sdk

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"strconv"

	"github.com/sluice/sluice/sdk/internal/scan"
)

// Object is a JSON object whose values are decoded only when asked for. A hook's
// payload may hold a whole file, over which encoding/json is slow in the
// sandbox. Keys match exactly, and the last of a repeated one counts.
type Object map[string]json.RawMessage

// ParseObject splits a JSON object, and fails for other text. It does not look
// inside the values: one that is malformed reads as absent.
func ParseObject(text []byte) (Object, error) {
	members, err := scan.Members(text)
	if err == nil && members == nil {
		err = errors.New("null is not an object")
	}
	return members, err
}

// Text returns the string under a key, or "" if there is none.
func (o Object) Text(key string) string { return scan.Text(o[key]) }

// Object returns the object under a key, or nil if there is none.
func (o Object) Object(key string) Object {
	inner, _ := ParseObject(o[key])
	return inner
}

// Number returns the number under a key, which may be in quotes. It is 0 if there
// is none, or if it is beyond ±2⁵³, so that sums stay finite and can be encoded.
func (o Object) Number(key string) float64 {
	value, _ := strconv.ParseFloat(cmp.Or(o.Text(key), string(o[key])), 64)
	if math.Abs(value) <= 1<<53 {
		return value
	}
	return 0
}

// Objects returns the objects of the array under a key, or nil if there is none.
func (o Object) Objects(key string) (all []Object) {
	_ = json.Unmarshal(o[key], &all) // anything else holds none
	return all
}
