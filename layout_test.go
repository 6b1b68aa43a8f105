package sluice_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	modulePath    = "github.com/sluice/sluice"
	privateNotice = "It is not a public API; only sdk/... is."
)

// mayImport gives, for each top folder, the trees of this module that it may
// import besides its own. "." is the root package alone.
var mayImport = map[string][]string{
	".":        {"host/sys/lookpath", "host/sys/pack"},
	"cmd":      {"host"},
	"host":     {"store", "runtime", "sdk/abi", "."},
	"store":    nil,
	"runtime":  {"sdk/abi"},
	"sdk":      nil,
	"plugins":  {"sdk"},
	"examples": {"sdk"},
	"internal": {"host", "store", "runtime", "sdk", "."}, // tools for tests and builds
}

// layers are the folders of host. Each may import only itself and those before it. The host package,
// which wires them together, has its place among them.
var layers = []string{
	"sys", "plugin", "policy", "work", "knowledge", "review", "agent", "factory", "automation", "team", "overview", "", "api", "surface",
}

// rank returns the position in layers of a package of host, or -1.
func rank(dir string) int {
	layer, _, _ := strings.Cut(strings.TrimPrefix(dir+"/", "host/"), "/")
	return slices.Index(layers, layer)
}

var (
	// Few packages start programs at all, so git cannot hide in a variable.
	mayStartPrograms = []string{".", "host/sys/git", "host/sys/process", "host/sys/lookpath", "internal"}
	mayRunGit        = []string{"host/sys/git", "internal"}
	// All others find programs through host/sys/lookpath, and so never in the repository.
	maySearchPath = []string{"host/sys/lookpath", "internal"}
	// What DBOS has stored must outlast every release, so one package knows its names.
	mayUseDBOS = []string{"host/factory/queue"}
)

// Surfaces call only host/api. They import lower layers for their types, but have no Host, and
// make no service for themselves.
var (
	surfaces = []string{"cmd", "host/surface"}
	services = regexp.MustCompile(`^([a-z]{2,}\.(New)?Service|store\.(DB|Tx|Open\w*|Create)|git\.Open|plugin\.NewLoader|factory\.Factory|land\.Queue)$`)
)

// These answer clients, who must not be told where the store is.
var serving = []string{"host/surface/web", "host/surface/server"}

// lentService needs no store, and api.Env.Installs lends it whole.
const lentService = "install.Service"

func TestLayout(t *testing.T) {
	assert.Empty(t, layoutFaults(t, os.DirFS(".")))
}

// tooHeavy are packages that the command must not link, with what each would add to it.
var tooHeavy = map[string]string{
	"google.golang.org/grpc":           "2 MB",
	"google.golang.org/protobuf/proto": "2 MB, and work at every start",
	"golang.org/x/text/collate":        "1.4 MB",
}

func TestLayout_LinksNothingTooHeavy(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./cmd/sluice").Output()
	require.NoError(t, err)
	require.Contains(t, string(linked), "modernc.org/sqlite\n")
	for name := range strings.FieldsSeq(string(linked)) {
		assert.Empty(t, tooHeavy[name], "the command links %s; `go mod why` says through what", name)
	}
}

func TestLayout_CanFail(t *testing.T) {
	const header = "// " + privateNotice + "\npackage p\n"
	ours := func(name string) string { return header + "import _ " + strconv.Quote(path.Join(modulePath, name)) }
	for _, c := range []struct{ dir, source, fault string }{
		{"cmd/sluice", ours("store"), "may not import store"},
		{"host/work", ours("sdk"), "may not import sdk"},
		{"host/work", ours("host/surface/web/page"), "may not import host/surface/web/page"},
		{"host/work", ours("internal/gittest"), "may not import internal/gittest"},
		{"host/work/spec", ours("host/review"), "may not import host/review"},
		{"host/sys/wait", ours("host/plugin"), "may not import host/plugin"},
		{"host/overview", ours("host"), "may not import host"},
		{"host", ours("host/api"), "may not import host/api"},
		{"cmd/sluice", ours("host"), "may not import host"},
		{"host/surface/web", ours("host"), "may not import host"},
		{"host/surface/tui", header + `var _ = review.Service{}`, "may not use review.Service but through host/api"},
		{"cmd/sluice", header + `var _, _ = git.Open(ctx, ".")`, "may not use git.Open but through host/api"},
		{"host/surface/web", header + `var _ = api.Explain(err)`, "must show errors with api.Disclose"},
		{"host/util", header, "is in no known layer"},
		{"store", ours("."), "may not import ."},
		{"runtime", ours("store"), "may not import store"},
		{"plugins/gates", "//go:build wasip1\n\n" + ours("runtime"), "may not import runtime"},
		{"examples/a", ours("plugins/gates"), "may not import plugins/gates"},
		{"sdk", header + `import _ "golang.org/x/text"`, "may not import golang.org/x/text"},
		{"host/factory", header + `import _ "github.com/dbos-inc/dbos-transact-golang/dbos"`, "may not import github.com/dbos-inc/dbos-transact-golang/dbos"},
		{"host/work", header + `import _ "os/exec"`, "may not import os/exec"},
		{"host/sys/process", header + `var _ = program.Command(ctx, "", nil, "git", "status")`, "may not run git"},
		{"host/sys/process", header + `var _ = exec.CommandContext(ctx, "node")`, "may not search PATH but through host/sys/lookpath"},
		{"host/sys/git", header + `var find = exec.LookPath`, "may not search PATH but through host/sys/lookpath"},
		{"host/agent/install", header + `var _ = filepath.SplitList(os.Getenv("PATH"))`, "may not search PATH but through host/sys/lookpath"},
		{"host/policy/check", header + `var _ = process.Command{Argv: []string{"git"}}`, "may not run git"},
		{"store", "// Package p is a store.\npackage p", "does not end its package comment with: " + privateNotice},
		{"host/work", header + `var _ = lazy.Regexp("(")`, "has the invalid pattern ("},
		{"util", header, "is in no known layer"},
	} {
		tree := fstest.MapFS{c.dir + "/p.go": {Data: []byte(c.source)}}
		assert.Equal(t, []string{c.dir + " " + c.fault}, layoutFaults(t, tree))
	}
}

// layoutFaults reads every file but tests, whatever its build constraints.
func layoutFaults(t *testing.T, tree fs.FS) (faults []string) {
	t.Helper()
	noticed := map[string]bool{}
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (base == "testdata" || base == "node_modules" || base[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		dir := path.Dir(name)
		noticed[dir] = noticed[dir] || strings.HasSuffix(strings.Join(strings.Fields(file.Doc.Text()), " "), privateNotice)
		faults = append(faults, fileFaults(dir, file)...)
		return nil
	}))
	require.NotEmpty(t, noticed)
	for dir, ok := range noticed {
		if !ok && !within(dir, "sdk") {
			faults = append(faults, dir+" does not end its package comment with: "+privateNotice)
		}
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

func fileFaults(dir string, file *ast.File) (faults []string) {
	layer, _, _ := strings.Cut(dir, "/")
	if _, known := mayImport[layer]; !known || layer == "host" && rank(dir) < 0 {
		return []string{dir + " is in no known layer"}
	}
	for _, spec := range file.Imports {
		target, allowed := stringValue(spec.Path), true
		switch first, _, _ := strings.Cut(target, "/"); {
		case within(target, modulePath):
			target = path.Clean("." + strings.TrimPrefix(target, modulePath))
			allowed = within(target, layer) || within(target, mayImport[layer]...)
			if layer == "host" && within(target, "host") {
				allowed = rank(target) <= rank(dir)
			}
			allowed = allowed && (target != "host" || !within(dir, surfaces...))
		case target == "os/exec":
			allowed = within(dir, mayStartPrograms...)
		case within(target, "github.com/dbos-inc"):
			allowed = within(dir, mayUseDBOS...)
		case strings.Contains(first, "."):
			allowed = layer != "sdk"
		}
		if !allowed {
			faults = append(faults, fmt.Sprintf("%s may not import %s", dir, target))
		}
	}
	if name := service(file); name != "" && within(dir, surfaces...) {
		faults = append(faults, dir+" may not use "+name+" but through host/api")
	}
	if within(dir, serving...) && explains(file) {
		faults = append(faults, dir+" must show errors with api.Disclose")
	}
	if !within(dir, mayRunGit...) && runsGit(file) {
		faults = append(faults, dir+" may not run git")
	}
	if !within(dir, maySearchPath...) && searchesPath(file) {
		faults = append(faults, dir+" may not search PATH but through host/sys/lookpath")
	}
	for node := range ast.Preorder(file) { // which would otherwise show only on first use
		if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "lazy.Regexp" {
			if _, err := regexp.Compile(stringValue(call.Args[0])); err != nil {
				faults = append(faults, dir+" has the invalid pattern "+stringValue(call.Args[0]))
			}
		}
	}
	return faults
}

func explains(file *ast.File) bool {
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok && types.ExprString(selector) == "api.Explain" {
			return true
		}
	}
	return false
}

// service returns the first name of a service, or of a way to make one, that a file uses, or "".
func service(file *ast.File) string {
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if name := types.ExprString(selector); services.MatchString(name) && name != lentService {
				return name
			}
		}
	}
	return ""
}

// searchesPath looks for the functions that search PATH, or that split it for a search.
func searchesPath(file *ast.File) bool {
	searchers := []string{"exec.Command", "exec.CommandContext", "exec.LookPath", "filepath.SplitList"}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains(searchers, types.ExprString(selector)) {
			return true
		}
	}
	return false
}

// runsGit looks for git as the program of a call or of an argument list.
func runsGit(file *ast.File) bool {
	isGit := func(e ast.Expr) bool { return strings.TrimSuffix(path.Base(stringValue(e)), ".exe") == "git" }
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.CallExpr:
			function, ok := node.Fun.(*ast.SelectorExpr)
			starters := []string{"Command", "CommandContext", "LookPath", "StartProcess", "Exec", "ForkExec"}
			if ok && slices.Contains(starters, function.Sel.Name) && slices.ContainsFunc(node.Args, isGit) {
				return true
			}
		case *ast.CompositeLit:
			if len(node.Elts) > 0 && isGit(node.Elts[0]) {
				return true
			}
		}
	}
	return false
}

// stringValue returns the value of a string literal, or "" for anything else.
func stringValue(e ast.Expr) (value string) {
	if literal, ok := e.(*ast.BasicLit); ok {
		value, _ = strconv.Unquote(literal.Value)
	}
	return value
}

func within(name string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return name == tree || strings.HasPrefix(name, tree+"/") })
}
