package sluice_test

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/sluice/sluice/internal/frozen"
)

func TestContract_SDK(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "./sdk/...")
	require.NoError(t, err)
	var api []frozen.Fact
	for _, p := range loaded {
		require.Empty(t, p.Errors)
		if strings.Contains(p.PkgPath, "/internal/") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				api = append(api, declarations(p.Name, object)...)
			}
		}
	}
	frozen.Require(t, ".", "sdk", api)
}

// declarations lists what source code can rely on, and the names and values by which a built plugin speaks.
func declarations(pkg string, object types.Object) []frozen.Fact {
	declared := frozen.Fact{Of: pkg, Name: object.Name()}
	if c, ok := object.(*types.Const); ok {
		value := c.Val().ExactString()
		return []frozen.Fact{declared.Is(spell(c.Type()) + " = " + value), {Of: "ABI " + spell(c.Type()), Name: value}}
	}
	named, ok := object.Type().(*types.Named)
	if _, isType := object.(*types.TypeName); !isType || !ok {
		return []frozen.Fact{declared.Is(spell(types.Unalias(object.Type())))}
	}
	var facts []frozen.Fact
	of := pkg + "." + object.Name()
	for method := range named.Methods() {
		if method.Exported() {
			facts = append(facts, frozen.Fact{Of: of, Name: method.Name(), Shape: spell(method.Type())})
		}
	}
	switch shape := named.Underlying().(type) {
	case *types.Struct:
		for i := range shape.NumFields() {
			if field := shape.Field(i); field.Exported() {
				key, _, _ := strings.Cut(reflect.StructTag(shape.Tag(i)).Get("json"), ",")
				facts = append(facts, frozen.Fact{Of: of, Name: field.Name(), Shape: spell(field.Type())},
					frozen.Fact{Of: "ABI " + of, Name: key, Shape: spell(field.Type())})
			}
		}
		return append(facts, declared.Is("struct"))
	case *types.Interface:
		return append(facts, declared.Is("interface")) // each has an unexported method, and so no outside implementation
	}
	return append(facts, declared.Is(spell(named.Underlying())))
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
