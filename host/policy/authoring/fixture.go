package authoring

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// fixture is one case, as docs/guides/plugins.md describes it.
type fixture struct {
	config jsonc.Node // for the line of a mistake
	plugin plugin.Plugin
	scene  Scene
	// method, if set, is called with input, whatever the plugin's kind.
	method string
	input  json.RawMessage
	// job is the input of a job, whose case needs no method.
	job       *abi.JobInput
	rawInputs []abi.RawInput
	want      want
}

// header is the JSON that a case starts with.
type header struct {
	Plugin  string                     `json:"plugin"`
	Config  json.RawMessage            `json:"config"`
	Grants  []abi.Capability           `json:"grants"`
	Method  string                     `json:"method"`
	Input   json.RawMessage            `json:"input"`
	Before  map[string]string          `json:"before"`
	After   map[string]string          `json:"after"`
	Shared  []string                   `json:"shared"`
	Task    abi.Task                   `json:"task"`
	Commits []abi.Commit               `json:"commits"`
	Reviews []abi.Review               `json:"reviews"`
	Checks  []abi.Check                `json:"checks"`
	Tasks   []abi.Task                 `json:"tasks"`
	State   map[string]json.RawMessage `json:"state"`
	Impact  abi.Impact                 `json:"impact"`
	Notes   []abi.Note                 `json:"notes"`
	Want    want                       `json:"want"`

	Acceptances []abi.Acceptance `json:"acceptances"`
	RawInputs   []abi.RawInput   `json:"raw_inputs"`

	Branch      string                       `json:"branch"`
	BaseBranch  string                       `json:"base_branch"`
	Pull        *abi.PullFacts               `json:"pull"`
	Teams       map[string][]string          `json:"teams"`
	Permissions map[string]abi.Permission    `json:"permissions"`
	Edits       map[string]map[string]string `json:"edits"`
}

func (h header) people() abi.People {
	people := (&policy.Policy{Teams: h.Teams}).People()
	if len(h.Permissions) > 0 {
		people.Permissions = map[string]abi.Permission{}
	}
	for login, permission := range h.Permissions {
		people.Permissions[abi.Handle(login)] = permission
	}
	return people
}

// parseFixture reads a case for one of a module's plugins.
func parseFixture(file string, source []byte, plugins []plugin.Plugin) (*fixture, error) {
	archive, err := parseArchive(file, source)
	if err != nil {
		return nil, err
	}
	root, err := jsonc.Parse(file, archive.Comment, fault.Invalid)
	if err != nil {
		return nil, err
	}
	h := header{Before: map[string]string{}, After: map[string]string{}}
	if err := root.Decode(&h); err != nil {
		return nil, err
	}
	chosen, choiceErr := choosePlugin(root, h.Plugin, plugins)
	ofJob := chosen.Kind == abi.KindJob && !root.Get("method").Exists()
	if err := cmp.Or(checkKeys(root, ofJob), checkValues(root, h), choiceErr); err != nil {
		return nil, err
	}
	f := &fixture{plugin: chosen, config: root.Get("config"), method: h.Method, input: h.Input, rawInputs: h.RawInputs, want: h.Want, scene: Scene{
		Config: h.Config, Grants: h.Grants, Before: h.Before, After: h.After, Shared: h.Shared,
		Task: h.Task, Commits: h.Commits, Reviews: h.Reviews, Checks: h.Checks, Tasks: h.Tasks, State: h.State, Impact: h.Impact, Notes: h.Notes,
		Acceptances: h.Acceptances, Branch: h.Branch, BaseBranch: h.BaseBranch, Pull: h.Pull, People: h.people(), Edits: h.Edits,
	}}
	if ofJob {
		if f.job, err = parseJobInput(root.Get("input"), chosen.Name); err != nil {
			return nil, err
		}
	} else if f.plugin.Kind != abi.KindGate && f.method == "" {
		return nil, root.Errorf("plugin %s is of kind %s, so the case needs a method", f.plugin.Name, f.plugin.Kind).
			WithHint(`Give "method", "input" and "want": {"output": ...}.`)
	}
	line := 1 + strings.Count(string(archive.Comment), "\n")
	for _, section := range archive.Files {
		if err := f.addSection(section.Name, string(section.Data)); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, line, err)
		}
		line += 1 + strings.Count(string(section.Data), "\n")
	}
	if err := cmp.Or(checkTree(f.scene.Before), checkTree(f.scene.After)); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return f, nil
}

// configure checks the case's config, and gives it the project's files that it names.
func (f *fixture) configure(ctx context.Context, file caseFile) (err error) {
	if file.rule != "" {
		f.config = f.config.WithDefault(policy.RuleFile, file.rule)
	}
	if err = policy.CheckSettings(f.config, f.plugin); err == nil && f.config.Exists() {
		f.scene.Config, err = policy.NamedFiles{}.Config(ctx, f.config, f.plugin, plugin.Folder(file.dir))
	}
	return err
}

// parseArchive forgives spaces after a section's first line, and refuses one that
// is otherwise so spaced that it would be taken for content.
func parseArchive(file string, source []byte) (*txtar.Archive, error) {
	lines := slices.Collect(strings.Lines(jsonc.Text(source)))
	for i, line := range lines {
		bare := strings.TrimSpace(line)
		side, _, _ := strings.Cut(strings.TrimLeft(bare, "- "), "/")
		if !strings.HasPrefix(bare, "--") || !strings.HasSuffix(bare, "--") || !slices.Contains([]string{"before", "after", "both", "project", "machine"}, side) {
			continue
		}
		if lines[i] = strings.TrimRight(line, " \t\n") + "\n"; len(txtar.Parse([]byte(lines[i])).Files) == 0 {
			return nil, fault.Invalid.New("%s:%d: this line starts no section, because of its spaces or dashes", file, i+1).
				WithHint(`Write it as "-- %s/PATH --", at the start of the line.`, side)
		}
	}
	return txtar.Parse([]byte(strings.Join(lines, ""))), nil
}

// checkKeys refuses a case that asserts nothing, and a key that would be ignored.
func checkKeys(root jsonc.Node, ofJob bool) error {
	wanted := root.Get("want")
	answer, unused := "verdict", []jsonc.Node{root.Get("input"), wanted.Get("output")}
	reason := `it needs a "method"`
	if inputs := root.Get("raw_inputs"); inputs.Exists() && !ofJob {
		return inputs.Errorf("only a job reads raw inputs").WithHint("Leave them out.")
	}
	if root.Get("method").Exists() || ofJob {
		allowed := []string{"plugin", "config", "grants", "method", "input", "want"}
		answer, unused = "output", []jsonc.Node{wanted.Get("verdict"), wanted.Get("findings"), wanted.Get("state")}
		reason = `a case with a "method" has only "input", and wants "output" or "error"`
		if ofJob {
			allowed, reason = jobKeys, `a job's case has "input", files, "tasks", "notes" and "raw_inputs", and wants "output" or "error"`
		}
		for key, member := range root.Members() {
			if !slices.Contains(allowed, key) {
				unused = append(unused, member)
			}
		}
	}
	if i := slices.IndexFunc(unused, jsonc.Node.Exists); i >= 0 {
		return unused[i].Errorf("%s", reason)
	}
	if !wanted.Get("error").Exists() {
		return cmp.Or(root.Require("want"), wanted.Require(answer))
	}
	for key, member := range wanted.Members() {
		if key != "error" {
			return member.Errorf(`a plugin that breaks gives no answer, so "error" stands alone`)
		}
	}
	return nil
}

// checkValues refuses what no real submission could hold.
func checkValues(root jsonc.Node, h header) error {
	errs := []error{oneOf(root.Get("want").Get("verdict"), abi.Pass, abi.Fail, abi.Pending)}
	if method := root.Get("method"); method.Exists() && h.Method == "" {
		errs = append(errs, method.Want("a method's name"))
	}
	for _, review := range root.Get("reviews").Elements() {
		errs = append(errs, review.Require("reviewer", "verdict"), oneOf(review.Get("verdict"), abi.ReviewPass, abi.ReviewFail))
	}
	for _, check := range root.Get("checks").Elements() {
		errs = append(errs, check.Require("name", "status"),
			oneOf(check.Get("status"), abi.CheckPassed, abi.CheckFailed, abi.CheckTimedOut, abi.CheckPending, abi.CheckSkipped))
	}
	for _, commit := range root.Get("commits").Elements() {
		errs = append(errs, oneOf(commit.Get("signature"), abi.Verified, abi.Unverified))
	}
	for _, permission := range root.Get("permissions").Members() {
		errs = append(errs, oneOf(permission, abi.Permissions()...))
	}
	for id, edits := range root.Get("edits").Members() {
		if i := slices.IndexFunc(h.Commits, func(c abi.Commit) bool { return c.ID == id }); i < 0 || i == len(h.Commits)-1 {
			errs = append(errs, edits.Errorf("this is not the id of one of the commits before the last").WithHint("The last commit brings the files to their state after the change."))
		}
		errs = append(errs, checkTree(h.Edits[id]))
	}
	for i, grant := range h.Grants {
		if err := runtime.CheckCapability(grant); err != nil {
			errs = append(errs, root.Get("grants").Errorf("grant %d: %w", i+1, err))
		}
	}
	for _, pattern := range h.Shared {
		if _, err := abi.ParsePattern(pattern); err != nil {
			errs = append(errs, root.Get("shared").Errorf("%w", err))
		}
	}
	return cmp.Or(errs...)
}

// oneOf refuses a value that is present and is none of the valid ones.
func oneOf[S ~string](n jsonc.Node, valid ...S) error {
	var value S
	if err := n.Decode(&value); err != nil || !n.Exists() || slices.Contains(valid, value) {
		return err
	}
	words := make([]string, len(valid))
	for i, word := range valid {
		words[i] = string(word)
	}
	return n.Unknown("value", string(value), words)
}

func choosePlugin(root jsonc.Node, name string, plugins []plugin.Plugin) (plugin.Plugin, error) {
	var names []string
	for _, p := range plugins {
		if p.Name == name || name == "" && len(plugins) == 1 {
			return p, nil
		}
		names = append(names, p.Name)
	}
	if name == "" {
		return plugin.Plugin{}, root.Errorf("the module holds %d plugins, and the case names none", len(plugins)).
			WithHint(`Set "plugin" to one of: %s.`, strings.Join(names, ", "))
	}
	return plugin.Plugin{}, root.Get("plugin").Unknown("plugin", name, names)
}

func (f *fixture) addSection(name, content string) error {
	if f.method != "" {
		return f.addProjectFile(name, content)
	}
	sides := map[string][]map[string]string{
		"before": {f.scene.Before}, "after": {f.scene.After}, "both": {f.scene.Before, f.scene.After},
	}
	side, file, _ := strings.Cut(name, "/")
	if sides[side] == nil {
		return fault.Invalid.New("section %q is on no side%s", name, jsonc.Suggest(side, slices.Sorted(maps.Keys(sides)))).
			WithHint("Start its name with before/, after/ or both/.")
	}
	for _, tree := range sides[side] {
		if _, repeated := tree[file]; repeated {
			return fault.Invalid.New("section %q gives a file for the second time", name).WithHint("Delete one of the two.")
		}
		tree[file] = content
	}
	return nil
}

// checkTree refuses files that no commit could hold.
func checkTree(tree map[string]string) error {
	for _, file := range slices.Sorted(maps.Keys(tree)) {
		if !fs.ValidPath(file) || file == "." || strings.ContainsRune(file, 0) || strings.Contains(strings.ToLower("/"+file+"/"), "/.git/") {
			return fault.Invalid.New("%q is not a file's path", file).WithHint(`Write it from the repository's root, as in src/a.go, with no "." or ".." in it.`)
		}
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			if _, clash := tree[folder]; clash {
				return fault.Invalid.New("%q is both a file and the folder of %q", folder, file).WithHint("Rename one of the two.")
			}
		}
	}
	return nil
}
