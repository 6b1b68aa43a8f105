package edit

import (
	"encoding/json"

	"github.com/pelletier/go-toml/v2"

	"github.com/sluice/sluice/host/fault"
)

// Plain returns a JSONC or TOML file as standard JSON, and a blank one as {}. It
// refuses what [Apply] would refuse to parse.
func Plain(file File) ([]byte, error) {
	d := open(file, Record{})
	if !d.isTOML() {
		t, err := d.openTree()
		if err != nil {
			return nil, err
		}
		t.root.Minimize()
		return t.root.Pack(), nil
	}
	if err := d.checkEncoding(); err != nil {
		return nil, err
	}
	if err := d.checkTOML(nil); err != nil {
		return nil, err
	}
	tables := map[string]any{}
	if err := toml.Unmarshal([]byte(d.text), &tables); err != nil {
		return nil, err
	}
	text, err := json.Marshal(tables)
	if err != nil {
		return nil, fault.Invalid.New("%s: %w", d.name, err).WithHint("Write a number in place of inf or nan.")
	}
	return text, nil
}
