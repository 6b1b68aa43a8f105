package authoring

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/host/plugin/hostapi"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// jobKeys are those that a job's case may have.
var jobKeys = []string{"plugin", "config", "grants", "input", "before", "after", "tasks", "notes", "raw_inputs", "want"}

// parseJobInput reads the "input" of a job's case, all of which is optional.
func parseJobInput(n jsonc.Node, name string) (*abi.JobInput, error) {
	in := &abi.JobInput{Job: name, Now: "2026-01-05T09:00:00Z"}
	if err := cmp.Or(n.Decode(in), oneOf(n.Get("cause"), abi.CauseSchedule, abi.CauseEvent, abi.CausePerson, abi.CauseAgain)); err != nil {
		return nil, err
	}
	for key, text := range map[string]string{"now": in.Now, "last": in.Last} {
		if _, err := time.Parse(time.RFC3339, text); err != nil && n.Get(key).Exists() {
			return nil, n.Get(key).Want(`a time such as "2026-01-05T09:00:00Z"`)
		}
	}
	if i := slices.IndexFunc([]string{"tip", "since"}, func(key string) bool { return n.Get(key).Exists() }); i >= 0 {
		return nil, n.Errorf("the commits are made of the case's files").WithHint(`Leave out "tip" and "since". Put the target's files under after/, and what the job last saw under before/.`)
	}
	if len(in.Events) > 0 {
		in.Cause = cmp.Or(in.Cause, abi.CauseEvent)
	}
	in.Cause = cmp.Or(in.Cause, abi.CauseSchedule)
	return in, nil
}

// plan calls a job, which reads the case's change as what has landed. With no file before it, the job has seen nothing yet.
func (s Stage) plan(ctx context.Context, f *fixture) (got Answer, log string, err error) {
	module, err := s.Modules.Module(ctx, f.plugin.Digest)
	if err != nil {
		return got, "", err
	}
	scene, in := f.scene, *f.job
	if len(scene.Before) == 0 {
		scene.Before = scene.After
	}
	subject, reader, err := s.set(ctx, scene)
	if err != nil {
		return got, "", err
	}
	defer reader.Close()
	if in.Tip = subject.Input.Change.Head; len(f.scene.Before) > 0 {
		in.Since = subject.Input.Change.Base
	}
	subject.State = nil // a job is given its own
	serve, end := gate.Serve(&subject)
	defer end()
	call := runtime.Call{Plugin: f.plugin.Name, Method: abi.MethodCheckJob, Config: scene.Config, Input: json.RawMessage("{}")}
	result, err := module.Call(ctx, call)
	if err == nil {
		call.Method, call.Grants, call.Host = abi.MethodPlan, scene.grants(f.plugin), f.withRawInputs(serve)
		if call.Input, err = json.Marshal(in); err == nil {
			result, err = module.Call(ctx, call)
		}
	}
	if broken, ok := errors.AsType[*runtime.Error](err); ok {
		return Answer{Error: broken.Error()}, result.Log, nil
	}
	return Answer{Output: result.Output}, result.Log, err
}

// withRawInputs also answers [abi.HostInputs], from those of the case.
func (f *fixture) withRawInputs(serve runtime.Host) runtime.Host {
	list := func(_ context.Context, wanted abi.InputsParams, _ runtime.Scope) (abi.InputList, error) { //nolint:unparam // Handle takes this shape.
		inputs := slices.DeleteFunc(append([]abi.RawInput{}, f.rawInputs...), func(in abi.RawInput) bool {
			return len(wanted.Sources) > 0 && !slices.Contains(wanted.Sources, in.Source)
		})
		return abi.InputList{Inputs: inputs[:min(cmp.Or(max(wanted.Limit, 0), len(inputs)), len(inputs))], Waiting: len(inputs)}, nil
	}
	return func(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
		if request.Method == abi.HostInputs {
			return hostapi.Handle(ctx, request, scope, list)
		}
		return serve(ctx, request, scope)
	}
}
