package sluice_test

import (
	"fmt"
	"go/types"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/sluice/sluice/internal/frozen"
)

func TestContract_SDK(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "./sdk/...")
	require.NoError(t, err)
	var api []string
	for _, p := range loaded {
		require.Empty(t, p.Errors)
		if strings.Contains(p.PkgPath, "/internal/") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				api = append(api, declarations(p.Name+"."+name, object)...)
			}
		}
	}
	frozen.Require(t, "testdata/contract/sdk.txt", api)
}

// declarations gives a line to each thing that code can rely on, so that an addition changes no line.
func declarations(name string, object types.Object) []string {
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s %s = %s", name, spell(object.Type()), constant.Val().ExactString())}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{name + " " + spell(object.Type())}
	}
	named, ok := object.Type().(*types.Named)
	if !ok {
		return []string{name + " = " + spell(types.Unalias(object.Type()))}
	}
	var lines []string
	for method := range named.Methods() {
		if method.Exported() {
			lines = append(lines, fmt.Sprintf("%s.%s %s", name, method.Name(), spell(method.Type())))
		}
	}
	switch shape := named.Underlying().(type) {
	case *types.Struct:
		for i := range shape.NumFields() {
			if field := shape.Field(i); field.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s %s %s", name, field.Name(), spell(field.Type()), shape.Tag(i))))
			}
		}
		return append(lines, name+" struct")
	case *types.Interface:
		return append(lines, name+" interface") // each has an unexported method, and so no outside implementation
	}
	return append(lines, name+" "+spell(named.Underlying()))
}

// spell leaves out the names of parameters, which callers never write.
func spell(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) string {
		var parts []string
		for v := range tuple.Variables() {
			parts = append(parts, spell(v.Type()))
		}
		return strings.Join(parts, ", ")
	}
	parameters := list(signature.Params())
	if signature.Variadic() {
		parameters += "..."
	}
	return fmt.Sprintf("func(%s) (%s)", parameters, list(signature.Results()))
}
