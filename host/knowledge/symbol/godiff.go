package symbol

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
)

// GoEdit is how two versions of a Go file differ. It needs no index, so it holds whichever
// of them is indexed.
type GoEdit struct {
	// Names are the declarations that were added, removed or changed, with their lines.
	Names map[string]int
	// Loading is true if something differs that runs when the package is loaded.
	Loading bool
	// Whole is true if any symbol of the file may differ.
	Whole bool
}

// CompareGo takes nil for a version that does not exist.
func CompareGo(before, after []byte) GoEdit {
	old, now := outlineGo(before), outlineGo(after)
	edit := GoEdit{Names: map[string]int{}, Whole: old.broken || now.broken || old.header != now.header, Loading: old.loading != now.loading}
	for _, side := range []goOutline{old, now} {
		for name, line := range side.lines {
			if old.texts[name] != now.texts[name] {
				edit.Names[name] = line
				// To add or remove a "min" changes calls of it in every file.
				edit.Loading = edit.Loading || types.Universe.Lookup(name) != nil && (old.texts[name] == "" || now.texts[name] == "")
			}
		}
	}
	return edit
}

type goOutline struct {
	broken bool
	// header is the package's name, the build constraints, and imports that no declaration names.
	header, loading string
	// texts has each declaration's source, with the imports that it names.
	texts map[string]string
	lines map[string]int
}

func outlineGo(src []byte) goOutline {
	o := goOutline{texts: map[string]string{}, lines: map[string]int{}}
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", string(src), parser.ParseComments|parser.SkipObjectResolution)
	if o.broken = err != nil && src != nil; err != nil {
		return o
	}
	o.header = file.Name.Name
	for _, group := range file.Comments {
		if group.End() < file.Package {
			o.header += directives(group)
		}
	}
	imports, named := map[string]string{}, map[string]bool{}
	for _, spec := range file.Imports {
		imports[importName(spec)] += spec.Path.Value
	}
	for _, decl := range file.Decls {
		for name, parts := range declared(decl) {
			var text strings.Builder
			for _, part := range parts {
				if comments, is := part.(*ast.CommentGroup); is {
					text.WriteString(directives(comments))
					continue
				}
				text.Write(src[part.Pos()-file.FileStart : part.End()-file.FileStart])
				for node := range ast.Preorder(part) {
					if id, is := node.(*ast.Ident); is && id.Name != "_" {
						text.WriteString(imports[id.Name])
						named[id.Name] = true
					}
				}
			}
			o.texts[name], o.lines[name] = o.texts[name]+text.String(), fset.Position(parts[0].Pos()).Line
			if spec, is := parts[0].(*ast.ValueSpec); name == "init" || name == "TestMain" || is && slices.ContainsFunc(spec.Values, callsOwnFunction) {
				o.loading += text.String()
			}
		}
	}
	o.loading += imports["_"]
	for _, name := range slices.Sorted(maps.Keys(imports)) {
		if !named[name] && name != "_" {
			o.header += imports[name]
		}
	}
	return o
}

func callsOwnFunction(value ast.Expr) bool {
	call, is := ast.Unparen(value).(*ast.CallExpr)
	if !is {
		return false
	}
	id, is := call.Fun.(*ast.Ident)
	return is && types.Universe.Lookup(id.Name) == nil
}

// declared returns the syntax of each name in a declaration. It starts with the name's own.
func declared(decl ast.Decl) map[string][]ast.Node {
	names := map[string][]ast.Node{}
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		name := decl.Name.Name
		if decl.Recv != nil && len(decl.Recv.List) > 0 {
			receiver, _, _ := strings.Cut(strings.Trim(types.ExprString(decl.Recv.List[0].Type), "(*)"), "[")
			name = receiver + "." + name
		}
		names[name] = []ast.Node{decl, decl.Doc}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names[spec.Name.Name] = []ast.Node{spec}
			case *ast.ValueSpec:
				for _, id := range spec.Names {
					if names[id.Name] = append(names[id.Name], spec, spec.Doc, decl.Doc); isCounted(decl) {
						names[id.Name] = append(names[id.Name], counting(decl, spec)...)
					}
				}
			}
		}
	}
	return names
}

// isCounted reports whether a group's constants depend on their places in it.
func isCounted(decl *ast.GenDecl) bool {
	return decl.Tok == token.CONST && slices.ContainsFunc(decl.Specs, func(spec ast.Spec) bool { return spec.(*ast.ValueSpec).Values == nil })
}

// counting returns what decides a counted constant's value: its place, and the expression that it repeats.
func counting(decl *ast.GenDecl, spec ast.Spec) (nodes []ast.Node) {
	at := slices.Index(decl.Specs, spec)
	nodes = append(nodes, &ast.CommentGroup{List: []*ast.Comment{{Text: "//go:iota " + strconv.Itoa(at)}}})
	for _, earlier := range slices.Backward(decl.Specs[:at]) {
		if earlier.(*ast.ValueSpec).Values != nil {
			return append(nodes, earlier)
		}
	}
	return nodes
}

func directives(group *ast.CommentGroup) (text string) {
	if group != nil {
		for _, comment := range group.List {
			if strings.HasPrefix(comment.Text, "//go:") {
				text += comment.Text
			}
		}
	}
	return text
}

var majorVersion = lazy.Regexp(`[./]v\d+$`)

// importName guesses where none is given. A wrong guess is named by nothing.
func importName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return path.Base(majorVersion().ReplaceAllString(strings.Trim(spec.Path.Value, "\"`"), ""))
}
