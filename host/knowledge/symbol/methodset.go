package symbol

import (
	"go/types"
	"slices"
	"strings"
)

// anySignature stands for one with a type parameter, which may become any other.
const anySignature = "?"

// methodsOf describes a type's methods so that types which were checked apart can be
// compared: each is a name, a colon and the outline of its signature.
func methodsOf(set *types.MethodSet) (methods []string) {
	for selection := range set.Methods() {
		signature := selection.Obj().Type().(*types.Signature)
		outline := outlines(signature.Params()) + ">" + outlines(signature.Results())
		if strings.Contains(outline, anySignature) {
			outline = anySignature
		}
		methods = append(methods, selection.Obj().Name()+":"+outline)
	}
	return methods
}

func outlines(tuple *types.Tuple) string {
	var all []string
	for v := range tuple.Variables() {
		all = append(all, outline(v.Type()))
	}
	return strings.Join(all, ",")
}

// outline is the same for identical types, and seldom for others.
func outline(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].Name()
	case *types.Named:
		return t.Obj().Name()
	case *types.Pointer:
		return "*" + outline(t.Elem())
	case *types.Slice:
		return "[]" + outline(t.Elem())
	case *types.TypeParam:
		return anySignature
	}
	return "_"
}

// Implements reports whether a type's [store.Symbol.Methods] include an interface's.
func Implements(have, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(want string) bool {
		name, signature, _ := strings.Cut(want, ":")
		return !slices.ContainsFunc(have, func(method string) bool {
			own, ownSignature, _ := strings.Cut(method, ":")
			return own == name && (ownSignature == signature || ownSignature == anySignature || signature == anySignature)
		})
	})
}
