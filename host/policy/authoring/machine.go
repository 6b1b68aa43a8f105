package authoring

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/sluice/sluice/host/plugin/hostapi"
	"github.com/sluice/sluice/host/sys/confedit"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// serveMachine shows an installer the case's files, and none of the real machine's.
func (f *fixture) serveMachine(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
	if request.Method != abi.HostConfigRead {
		return nil, hostapi.Unavailable(request)
	}
	return hostapi.Handle(ctx, request, scope, f.readConfig)
}

func (f *fixture) readConfig(_ context.Context, params abi.ConfigReadParams, _ runtime.Scope) (abi.Content, error) {
	var machine abi.InstallInput
	if err := json.Unmarshal(f.input, &machine); err != nil {
		return abi.Content{}, fault.Invalid.New(`the case's "input" is not an installer's: %w`, err).WithHint("Give its scope, home and sluice.")
	}
	if !machine.Reaches(abi.Places(f.scene.grants(f.plugin)), params.Path) {
		return abi.Content{}, runtime.Refuse(abi.CodeDenied, "%q is outside the grants of %s", params.Path, abi.AgentConfig)
	}
	text, found := f.scene.After[strings.TrimPrefix(params.Path, "/")]
	if found && params.JSON {
		plain, err := confedit.Plain(confedit.File{Name: "machine" + params.Path, Exists: true, Data: []byte(text)})
		if err != nil {
			return abi.Content{}, err
		}
		text = string(plain)
	}
	return abi.Content{Path: params.Path, Size: len(text), Text: text, Missing: !found}, nil
}
