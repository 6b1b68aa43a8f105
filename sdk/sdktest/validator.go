package sdktest

import (
	"encoding/json"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// Validate has a validator that was registered with [sdk.Validator] validate all
// of a project. It ends the test if the validator breaks or refuses.
func Validate(tb testing.TB, validator string, project Files) []sdk.Item {
	tb.Helper()
	result := AskValidator[abi.ValidateResult](tb, validator, project, abi.MethodValidate, sdk.Selection{})
	if result.Refusal != nil {
		tb.Fatalf("validator %q refused: %v", validator, result.Refusal)
	}
	return result.Items
}

// AskValidator calls any method of a validator on a project, with the capabilities
// that it requests. It ends the test if the validator breaks.
func AskValidator[Result any](tb testing.TB, validator string, project Files, method string, input any) (result Result) {
	tb.Helper()
	plugin, err := guest.Find(validator)
	endOn(tb, abi.KindValidator, validator, err)
	h, err := newHost(Case{Before: project, After: project}, plugin.Capabilities)
	endOn(tb, abi.KindValidator, validator, err)
	result, err = ask[Result](h.answerValidator, abi.Call{Plugin: validator, Method: method}, input)
	endOn(tb, abi.KindValidator, validator, err)
	return result
}

// answerValidator adds repo.walk to what a gate is served.
func (h *host) answerValidator(message []byte) ([]byte, error) {
	var request struct {
		Method abi.HostMethod
		Params abi.RepoWalkParams
	}
	if err := json.Unmarshal(message, &request); err != nil {
		return nil, err
	}
	allows, denied := h.authorize(request.Method)
	if request.Method != abi.HostRepoWalk || denied != nil {
		return h.answer(message)
	}
	tree := fstest.MapFS{}
	for name := range h.After {
		tree[name] = &fstest.MapFile{}
	}
	var list abi.EntryList
	_ = fs.WalkDir(tree, request.Params.Path, func(name string, entry fs.DirEntry, missing error) error {
		if missing == nil && allows(name) {
			list.Entries = append(list.Entries, abi.Entry{Path: name, Folder: entry.IsDir()})
		}
		if missing == nil && entry.IsDir() && slices.Contains(request.Params.Skip, name) {
			return fs.SkipDir
		}
		return missing // it ends the walk, with no entries
	})
	result, err := json.Marshal(list)
	if err != nil {
		return nil, err
	}
	return json.Marshal(abi.Reply{Result: result})
}
