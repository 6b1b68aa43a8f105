package run

import (
	"bytes"
	"cmp"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/host/work"
)

const maxPlanBytes = 1 << 20

// ReadPlan reads a file, which errors call name, that holds a [Plan], an array of
// its tasks, or the lines that `work import` takes.
func ReadPlan(name string, file io.Reader) (plan Plan, err error) {
	src, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxPlanBytes+1))
	if err != nil {
		return plan, err
	}
	if len(src) > maxPlanBytes {
		return plan, fault.TooLarge.New("%s is larger than the limit of %d MiB", name, maxPlanBytes>>20).WithHint("Plan less, or in fewer words.")
	}
	root, wholeErr := jsonc.Parse(name, src, fault.Invalid)
	if wholeErr == nil && !root.Get("task_id").Exists() {
		if bytes.HasPrefix(root.JSON(), []byte("[")) {
			return plan, root.Decode(&plan.Tasks)
		}
		return plan, root.Decode(&plan)
	}
	drafts, err := work.ReadJSONL(name, bytes.NewReader(src))
	if err != nil && bytes.Contains(src, []byte(`"tasks"`)) {
		return plan, cmp.Or(wholeErr, err)
	}
	for _, draft := range drafts {
		plan.Tasks = append(plan.Tasks, StepOf(draft.Spec))
	}
	return plan, err
}
