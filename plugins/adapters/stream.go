package main

import (
	"encoding/json"
	"strconv"

	"github.com/sluice/sluice/sdk"
)

// readEvent returns nil for a line that is no JSON object, such as a warning.
func readEvent(line string) sdk.Object {
	if line == "" || line[0] != '{' || !json.Valid([]byte(line)) {
		return nil
	}
	event, _ := sdk.ParseObject([]byte(line))
	return event
}

// number returns the number under a key, which may be in quotes, or else 0.
func number(o sdk.Object, key string) float64 {
	text := o.Text(key)
	if text == "" {
		text = string(o[key])
	}
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

func integer(o sdk.Object, key string) int64 { return int64(number(o, key)) }

// objects returns the objects of the array under a key.
func objects(o sdk.Object, key string) (all []sdk.Object) {
	_ = json.Unmarshal(o[key], &all) // anything else holds none
	return all
}

const tooManyRequests = 429
