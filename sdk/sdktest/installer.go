package sdktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// Machine is where an installer is tried. The zero Machine is an empty home,
// /home/user, on Linux, in user scope, with Sluice at /usr/local/bin/sluice. In
// project scope the project is /home/user/project unless it is given.
type Machine struct {
	abi.InstallInput
	// Files are by absolute path. One that is read as JSON must be plain JSON.
	Files Files
}

// Install asks an installer that was registered with [sdk.Installer] once for its
// plan. It ends the test if the installer breaks, or edits a path that its
// capabilities do not reach.
func Install(tb testing.TB, installer string, m Machine) abi.InstallPlan {
	tb.Helper()
	plan, reaches := askInstaller[abi.InstallPlan](tb, installer, abi.MethodInstall, m)
	for _, edit := range plan.Edits {
		if !reaches(edit.Path) {
			tb.Fatalf("installer %q edits %s, which is outside its requests for %s", installer, edit.Path, abi.AgentConfig)
		}
	}
	return plan
}

// Locate asks an installer how its agent is found. It ends the test as [Install] does.
func Locate(tb testing.TB, installer string, m Machine) abi.Signs {
	tb.Helper()
	signs, reaches := askInstaller[abi.Signs](tb, installer, abi.MethodLocate, m)
	for _, path := range signs.Paths {
		if !reaches(path) {
			tb.Fatalf("installer %q looks for %s, which is outside its requests for %s", installer, path, abi.AgentConfig)
		}
	}
	return signs
}

func askInstaller[Result any](tb testing.TB, installer, method string, m Machine) (result Result, reaches func(string) bool) {
	tb.Helper()
	plugin, err := guest.Find(installer)
	endOn(tb, abi.KindInstaller, installer, err)
	places := abi.Places(plugin.Capabilities)
	in := m.input(places)
	reaches = func(path string) bool { return in.Reaches(places, path) }
	result, err = ask[Result](func(message []byte) ([]byte, error) { return m.answer(message, reaches) }, abi.Call{Plugin: installer, Method: method}, in)
	endOn(tb, abi.KindInstaller, installer, err)
	return result, reaches
}

// input fills in the defaults, and hides the variables that no place names.
func (m Machine) input(places []abi.Place) abi.InstallInput {
	in := m.InstallInput
	in.Scope, in.OS = cmp.Or(in.Scope, abi.ScopeUser), cmp.Or(in.OS, "linux")
	in.Sluice, in.Home = cmp.Or(in.Sluice, "/usr/local/bin/sluice"), cmp.Or(in.Home, "/home/user")
	if in.Scope == abi.ScopeProject {
		in.Project = cmp.Or(in.Project, in.Home+"/project")
	}
	in.Folders = maps.Clone(in.Folders)
	maps.DeleteFunc(in.Folders, func(name, _ string) bool {
		return !slices.ContainsFunc(places, func(p abi.Place) bool { return p.Variable() == name })
	})
	return in
}

func (m Machine) answer(message []byte, reaches func(string) bool) ([]byte, error) {
	var request struct{ Params abi.ConfigReadParams }
	if err := json.Unmarshal(message, &request); err != nil {
		return nil, err
	}
	path := request.Params.Path
	if !reaches(path) {
		return json.Marshal(abi.Reply{Error: &abi.Error{Code: abi.CodeDenied, Message: fmt.Sprintf("%q is outside the grants of %s", path, abi.AgentConfig)}})
	}
	text, found := m.Files[path]
	result, err := json.Marshal(abi.Content{Path: path, Size: len(text), Text: text, Missing: !found})
	if err != nil {
		return nil, err
	}
	return json.Marshal(abi.Reply{Result: result})
}
