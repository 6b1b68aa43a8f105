package extract

import (
	"bytes"
	"io"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
)

const maxReportBytes = 1 << 20

// ReadFacts reads a file, which errors call name, that holds {"facts": [...]} or that array alone.
func ReadFacts(name string, file io.Reader) ([]Fact, error) {
	src, err := io.ReadAll(io.LimitReader(file, maxReportBytes+1))
	if err != nil {
		return nil, err
	}
	if len(src) > maxReportBytes {
		return nil, fault.TooLarge.New("%s is larger than the limit of %d MiB", name, maxReportBytes>>20).WithHint("Report the facts that matter most.")
	}
	root, err := jsonc.Parse(name, src, fault.Invalid)
	if err != nil {
		return nil, err
	}
	var report struct {
		Facts []Fact `json:"facts"`
	}
	if bytes.HasPrefix(root.JSON(), []byte("[")) {
		err = root.Decode(&report.Facts)
	} else if err = root.Require("facts"); err == nil {
		err = root.Decode(&report)
	}
	return report.Facts, err
}
