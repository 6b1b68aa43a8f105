package policy

import (
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/host/sys/jsonc"
)

// Duration is a positive time, written as in "90s" or "1h30m".
type Duration struct{ time.Duration }

// DecodeJSONC implements [jsonc.Decoder].
func (d *Duration) DecodeJSONC(n jsonc.Node) error {
	var text string
	err := n.Decode(&text)
	if err == nil {
		d.Duration, err = time.ParseDuration(text)
	}
	if err != nil || d.Duration <= 0 {
		return n.Want(`a time above zero with a lower-case unit, such as "90s" or "10m"`)
	}
	return nil
}

// Size is a positive number of bytes, written as in "512MiB".
type Size int64

// DecodeJSONC implements [jsonc.Decoder].
func (s *Size) DecodeJSONC(n jsonc.Node) error {
	var text string
	var bytes uint64
	err := n.Decode(&text)
	if err == nil {
		bytes, err = humanize.ParseBytes(text)
	}
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return n.Want(`a size with a unit, such as "512MiB"`)
	}
	*s = Size(bytes)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }

// DecodeJSONC implements [jsonc.Decoder]. The file has an object, keyed by name.
func (c *Checks) DecodeJSONC(n jsonc.Node) error {
	var byName map[string]Check
	if err := n.Decode(&byName); err != nil {
		return err
	}
	for name := range n.Members() {
		check := byName[name]
		check.Name = name
		*c = append(*c, check)
	}
	return nil
}
