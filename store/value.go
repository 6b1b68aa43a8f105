package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Time is an instant in milliseconds since 1970. Zero means none, and is null
// in JSON.
type Time int64

// TimeOf converts a standard time.
func TimeOf(t time.Time) Time { return Time(t.UnixMilli()) }

// Std converts to a standard time in UTC.
func (t Time) Std() time.Time { return time.UnixMilli(int64(t)).UTC() }

// Add returns the instant d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// String formats t as RFC 3339, to the second.
func (t Time) String() string { return t.Std().Format(time.RFC3339) }

// MarshalJSON formats t as RFC 3339, to the millisecond.
func (t Time) MarshalJSON() ([]byte, error) {
	if t == 0 {
		return []byte("null"), nil
	}
	return t.Std().AppendFormat(nil, `"2006-01-02T15:04:05.000Z"`), nil
}

// UnmarshalJSON reads what [Time.MarshalJSON] writes.
func (t *Time) UnmarshalJSON(data []byte) error {
	var std *time.Time
	if err := json.Unmarshal(data, &std); err != nil || std == nil {
		return err
	}
	*t = TimeOf(*std)
	return nil
}

// document carries any value to and from a column of JSON text.
type document struct{ value any }

func (d document) Value() (driver.Value, error) {
	text, err := json.Marshal(d.value)
	return string(text), err
}

func (d document) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("want JSON text, found %T", column)
	}
	return json.Unmarshal([]byte(text), d.value)
}

// list is the document of a slice, with [] for nil.
func list(values []string) document { return document{append([]string{}, values...)} }

// words reads a column of ids joined by spaces, which ids never hold.
type words struct{ into *[]string }

func (w words) Scan(column any) error {
	text, _ := column.(string) // NULL joins nothing
	*w.into = strings.Fields(text)
	return nil
}

// Clock words the time for people who wait for it, rounded up to the minute.
func (t Time) Clock() string {
	return t.Std().Add(time.Minute - time.Millisecond).Format("2006-01-02 15:04 UTC")
}
