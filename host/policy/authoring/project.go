package authoring

import (
	"os"
	"strings"

	"github.com/sluice/sluice/host/plugin/hostapi"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// addProjectFile takes a section of a case that calls a method.
func (f *fixture) addProjectFile(name, content string) error {
	place := "project"
	if f.plugin.Kind == abi.KindInstaller {
		place = "machine"
	}
	file, inPlace := strings.CutPrefix(name, place+"/")
	if !inPlace {
		return fault.Invalid.New(`a case with a "method" has no files but those of a %s`, place).
			WithHint(`Start the section's name with %s/, or give the plugin all that it needs in "input".`, place)
	}
	if _, repeated := f.scene.After[file]; repeated {
		return fault.Invalid.New("section %q gives a file for the second time", name).WithHint("Delete one of the two.")
	}
	f.scene.After[file] = content
	return nil
}

// serveProject serves a case's files from a scratch folder, until it is removed.
func (f *fixture) serveProject() (host runtime.Host, remove func(), err error) {
	if f.plugin.Kind == abi.KindInstaller {
		return f.serveMachine, func() {}, nil
	}
	dir, err := os.MkdirTemp("", "sluice-case-")
	if err != nil {
		return nil, nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	project := files{}
	for name, content := range f.scene.After {
		project[name] = []byte(content)
	}
	if err := project.write(dir); err != nil {
		remove()
		return nil, nil, err
	}
	return hostapi.Folder(dir), remove, nil
}
