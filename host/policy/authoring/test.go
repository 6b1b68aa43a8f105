package authoring

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	goruntime "runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/runtime"
)

const (
	casesDir     = "cases"
	caseSuffix   = ".txtar"
	maxCaseBytes = 16 << 20
)

// TestRequest says which cases to run, and on what.
type TestRequest struct {
	// Dir is a project, or the file of one rule.
	Dir string
	// Module is a file to test in place of building Dir.
	Module string
	// Run selects the cases whose name holds it.
	Run string
}

// Report is the outcome of [Test].
type Report struct {
	Module   string   `json:"module"`
	Passed   int      `json:"passed"`
	Failed   int      `json:"failed"`
	Cases    []Result `json:"cases"`
	Warnings []string `json:"warnings,omitempty"`
}

// Result is the outcome of one case.
type Result struct {
	Name   string `json:"name"`
	Path   string `json:"path"`
	Plugin string `json:"plugin"`
	Passed bool   `json:"passed"`
	// Problems and Log hold the plugin's own text.
	Problems []string `json:"problems"`
	Got      Answer   `json:"got"`
	Log      string   `json:"log,omitempty"`
}

// Test builds a project and runs its cases. A case that fails is no error, but
// one that is malformed is, and so is having none.
func Test(ctx context.Context, loader *plugin.Loader, request TestRequest) (*Report, error) {
	var only string
	request.Dir, only = splitRule(request.Dir)
	files, warnings, err := findCases(request)
	if err != nil {
		return nil, err
	}
	built := &Built{Path: request.Module}
	switch l, unknown := detect(request.Dir); {
	case request.Module != "":
		built.Plugins, err = loader.Inspect(ctx, request.Module)
	case only == "" && (unknown != nil || l.build != nil):
		built, err = Build(ctx, loader, request.Dir, false)
	default:
		var untested []string
		if files, untested, err = rulesIn(request.Dir).assign(files, only); err == nil {
			built, err = ruleGate(ctx, loader)
		}
		if request.Run == "" {
			warnings = append(warnings, untested...)
		}
	}
	if err != nil {
		return nil, err
	}
	repo, err := git.NewScratch(ctx)
	if err != nil {
		return nil, err
	}
	defer repo.Close()

	report := &Report{Module: built.Path, Cases: make([]Result, len(files)), Warnings: append(warnings, built.Warnings...)}
	errs := make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(goruntime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			report.Cases[i], errs[i] = Stage{loader, repo}.play(ctx, file, built.Plugins)
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, cmp.Or(errs...) // the first in the order of the cases, whichever ended first
	}
	for _, result := range report.Cases {
		if result.Passed {
			report.Passed++
		} else {
			report.Failed++
		}
	}
	return report, nil
}

type caseFile struct {
	name, path string
	// dir is the project, and rule the file there that the case is for, if it holds rules.
	dir, rule string
}

// findCases also warns of each file that its author may take for a case.
func findCases(request TestRequest) (found []caseFile, warnings []string, err error) {
	if err := requireFolder(request.Dir); err != nil {
		return nil, nil, err
	}
	folder := filepath.Join(request.Dir, casesDir)
	var names []string
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name()[0] == '.' {
			return err
		}
		file := caseFile{name: strings.TrimSuffix(name, path.Ext(name)), path: filepath.Join(folder, filepath.FromSlash(name)), dir: request.Dir}
		switch strings.ToLower(path.Ext(name)) {
		case caseSuffix:
			if names = append(names, file.name); strings.Contains(file.name, request.Run) {
				found = append(found, file)
			}
		case ".md":
		default:
			warnings = append(warnings, file.path+" was not run, since its name does not end in "+caseSuffix)
		}
		return nil
	})
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, nil, err
	case len(names) == 0:
		return nil, nil, fault.NotFound.New("there are no %s files in %s", caseSuffix, folder).
			WithHint(`Write a case there. The least is {"want": {"verdict": "pass"}}; see docs/guides/plugins.md.`)
	case len(found) == 0:
		return nil, nil, fault.NotFound.New("no case has %q in its name%s", request.Run, jsonc.Suggest(request.Run, names)).
			WithHint("A case's name is that of its file in %s, less %s.", folder, caseSuffix)
	}
	return found, warnings, nil
}

func (s Stage) play(ctx context.Context, file caseFile, plugins []plugin.Plugin) (Result, error) {
	if info, err := os.Stat(file.path); err == nil && info.Size() > maxCaseBytes {
		return Result{}, fault.TooLarge.New("%s is larger than the limit of %d MiB", file.path, maxCaseBytes>>20).WithHint("Split the case.")
	}
	source, err := os.ReadFile(file.path)
	if err != nil {
		return Result{}, err
	}
	f, err := parseFixture(file.path, source, plugins)
	if err != nil {
		malformed := fault.From(err)
		return Result{}, malformed.WithHint("%s", cmp.Or(malformed.Hint, "Correct the case; docs/guides/plugins.md lists its keys."))
	}
	result := Result{Name: file.name, Path: file.path, Plugin: f.plugin.Name}
	if result.Got, result.Log, err = s.ask(ctx, f, file); err != nil {
		return Result{}, err
	}
	result.Problems = f.want.problems(result.Got)
	result.Passed = len(result.Problems) == 0
	return result, nil
}

// ask returns the plugin's answer to a case, and what it printed.
func (s Stage) ask(ctx context.Context, f *fixture, file caseFile) (got Answer, log string, err error) {
	if refusal := f.configure(ctx, file); errors.Is(refusal, fault.InvalidPlugin) {
		return got, "", refusal
	} else if refusal != nil {
		return Answer{Error: refusal.Error()}, "", nil //nolint:nilerr // a case may want the refusal
	}
	if f.method != "" {
		return s.call(ctx, f)
	} else if f.job != nil {
		return s.plan(ctx, f)
	}
	ruling, state, err := s.Judge(ctx, f.plugin, f.scene)
	if ruling.Broken != "" {
		return Answer{Error: ruling.Findings[0].Message}, ruling.Log, err
	}
	return Answer{Verdict: ruling.Verdict, Findings: ruling.Findings, State: state}, ruling.Log, err
}

// call runs a method of any kind of plugin, which may read the case's project.
func (s Stage) call(ctx context.Context, f *fixture) (got Answer, log string, err error) {
	module, err := s.Modules.Module(ctx, f.plugin.Digest)
	if err != nil {
		return got, "", err
	}
	project, remove, err := f.serveProject()
	if err != nil {
		return got, "", err
	}
	defer remove()
	result, err := module.Call(ctx, runtime.Call{
		Plugin: f.plugin.Name, Method: f.method, Config: f.scene.Config, Input: f.input, Grants: f.scene.grants(f.plugin), Host: project,
	})
	if broken, ok := errors.AsType[*runtime.Error](err); ok {
		return Answer{Error: broken.Error()}, result.Log, nil
	}
	return Answer{Output: result.Output}, result.Log, err
}
