package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/confedit"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/host/sys/lookpath"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// maxEdits bounds one installer's answer.
const maxEdits = 1000

// Installer is the plugin that sets up one agent.
type Installer struct {
	Agent  string
	plugin plugin.Plugin
	call   func(context.Context, plugin.Request) (json.RawMessage, error)
}

// Installers has one for each agent.
type Installers []Installer

// Offered returns the installers on offer. Of two for one agent it takes the first.
func Offered(offer *plugin.Offer) (installers Installers) {
	for _, p := range offer.Plugins {
		agent := strings.TrimSuffix(p.Name, abi.InstallerSuffix)
		if !slices.Contains(installers.names(), agent) {
			installers = append(installers, Installer{agent, p, func(ctx context.Context, request plugin.Request) (json.RawMessage, error) {
				return plugin.Call[json.RawMessage](ctx, offer, p, request)
			}})
		}
	}
	return installers
}

func (list Installers) names() (agents []string) {
	for _, installer := range list {
		agents = append(agents, installer.Agent)
	}
	return agents
}

func (list Installers) find(agent string) (Installer, error) {
	for _, installer := range list {
		if strings.EqualFold(installer.Agent, agent) {
			return installer, nil
		}
	}
	return Installer{}, fault.NotFound.New("there is no installer for %q%s", agent, jsonc.Suggest(agent, list.names())).
		WithHint("Use one of: %s. An installer that you add is in force, in its repository, after `sluice policy apply`.", strings.Join(list.names(), ", "))
}

func (i Installer) run(ctx context.Context, request plugin.Request, result any) error {
	output, err := i.call(ctx, request)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(output, result); err != nil {
		return i.blame("answered nonsense to %s: %w", request.Method, err)
	}
	return nil
}

func (i Installer) blame(format string, args ...any) error {
	return i.plugin.Failure(fmt.Errorf("installer %q %w", i.plugin.Name, fmt.Errorf(format, args...)))
}

func (i Installer) reaches(input abi.InstallInput, path string) bool {
	return input.Reaches(abi.Places(i.plugin.Grants), path)
}

// folders returns the variables that the installer's grants name, if they are set,
// with links resolved.
func (i Installer) folders() (map[string]string, error) {
	folders := map[string]string{}
	for _, place := range abi.Places(i.plugin.Grants) {
		switch value := os.Getenv(place.Variable()); {
		case value == "":
		case !filepath.IsAbs(value):
			return nil, fault.Invalid.New("%s is not an absolute path", place.Root).
				WithHint("Set it to one, or unset it: %s would otherwise find its files from one folder only.", i.Agent)
		default:
			folder, err := filetx.Journal{}.Plan().Resolve(value) // it need not exist yet
			if err != nil {
				return nil, err
			}
			folders[place.Variable()] = filepath.ToSlash(folder)
		}
	}
	return folders, nil
}

// present tells whether the agent shows any sign of being on the machine.
func (i Installer) present(ctx context.Context, input abi.InstallInput) (bool, error) {
	var signs abi.Signs
	if err := i.run(ctx, plugin.Request{Method: abi.MethodLocate, Input: input}, &signs); err != nil {
		return false, err
	}
	for _, path := range signs.Paths {
		if !i.reaches(input, path) {
			return false, i.blame("looks for %.200q, which is outside its grants", path)
		}
		if _, err := os.Stat(path); err == nil {
			return true, nil
		}
	}
	return slices.ContainsFunc(signs.Programs, func(name string) bool {
		_, err := lookpath.Find(filepath.Base(name), ".")
		return err == nil
	}), nil
}

func (s *Service) input(target installation) abi.InstallInput {
	return abi.InstallInput{
		Scope: target.Scope, Sluice: s.Sluice, OS: goruntime.GOOS,
		Home: filepath.ToSlash(s.Home), Project: target.Project, Folders: target.Folders,
		Linked: target.Scope == Project && s.Repo.GitDir != s.Repo.CommonDir,
	}
}

// job is one installer's work on one installation.
type job struct {
	Installer
	draft  *draft
	target installation
	input  abi.InstallInput
	// answer is the latest, and probes are from the first: of the files as they are.
	answer abi.InstallPlan
	probes abi.Probes
}

func (d *draft) newJob(installer Installer, target installation) *job {
	input := d.service.input(target)
	input.Servers = d.record.servers(target.site)
	return &job{Installer: installer, draft: d, target: target, input: input}
}

// ask gets the installer's answer for the files as the draft has them, and checks it.
func (j *job) ask(ctx context.Context) error {
	j.answer = abi.InstallPlan{}
	if err := j.run(ctx, plugin.Request{Method: abi.MethodInstall, Input: j.input, Host: j.serve}, &j.answer); err != nil {
		return err
	}
	switch refusal := j.answer.Refusal; {
	case refusal != nil:
		return fault.Invalid.New("cannot set up %s: %.2000s", j.Agent, refusal.Message).WithHint("Nothing was changed. %.2000s", refusal.Fix)
	case len(j.answer.Edits) == 0 || len(j.answer.Edits) > maxEdits:
		return j.blame("gave %d edits, not 1 to %d", len(j.answer.Edits), maxEdits)
	}
	for at, e := range j.answer.Edits {
		if !j.reaches(j.input, e.Path) {
			return j.blame("would edit %.200q, which is outside its grants", e.Path)
		}
		if _, err := translate(e); err != nil {
			return j.blame("gave a bad edit of %s: %w", e.Path, err)
		}
		if e.Value != nil { // as the record will spell it
			j.answer.Edits[at].Value = json.RawMessage(strings.TrimSpace(string(encode(e.Value))))
		}
	}
	return nil
}

// serve is the installer's one host call, config.read.
func (j *job) serve(_ context.Context, request abi.Request, _ runtime.Scope) (any, error) {
	if request.Method != abi.HostConfigRead {
		return nil, runtime.Refuse(abi.CodeDenied, "an installer cannot call %s", request.Method)
	}
	params, err := runtime.Params[abi.ConfigReadParams](request)
	if err != nil {
		return nil, err
	}
	if !j.reaches(j.input, params.Path) {
		return nil, runtime.Refuse(abi.CodeDenied, "%q is outside the grants of %s", params.Path, abi.AgentConfig)
	}
	path, err := j.draft.resolve(params.Path)
	if err != nil {
		return nil, err
	}
	file, err := j.draft.read(path)
	if err == nil && file.Exists && params.JSON {
		file.Name = params.Path // which tells the syntax, whatever a link's target is called
		file.Data, err = confedit.Plain(file)
	}
	return abi.Content{Path: params.Path, Size: len(file.Data), Text: string(file.Data), Missing: !file.Exists}, err
}

// translate turns an installer's edit into one of package edit.
func translate(e abi.Edit) (confedit.Edit, error) {
	switch e.Op {
	case abi.EditFile:
		return confedit.Whole{Text: e.Text}, nil
	case abi.EditSet, abi.EditAppend:
		if len(e.Keys) == 0 || e.Value == nil {
			return nil, errors.New("it needs keys and a value")
		} else if e.Op == abi.EditSet {
			return confedit.Value{Path: e.Keys, JSON: e.Value}, nil
		}
		return confedit.Element{Path: e.Keys, JSON: e.Value}, nil
	case abi.EditTOMLBlock, abi.EditMarkdownBlock:
		if e.Block == "" {
			return nil, errors.New("its block has no name")
		} else if isTOML(e.Path) != (e.Op == abi.EditTOMLBlock) {
			return nil, fmt.Errorf("a %s does not suit that kind of file", e.Op)
		}
		return confedit.Block{Name: e.Block, Text: e.Text}, nil
	}
	return nil, fmt.Errorf("there is no operation %.40q", e.Op)
}

func isTOML(path string) bool { return strings.EqualFold(filepath.Ext(path), ".toml") }
