package mcp

import (
	"reflect"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/frozen"
)

// members lists the JSON paths of a type's fields.
func members(path frozen.Fact, t reflect.Type) (facts []frozen.Fact) {
	switch t.Kind() {
	case reflect.Pointer:
		return members(path, t.Elem())
	case reflect.Slice:
		return members(path.Under("[]"), t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case field.Anonymous && key == "":
				facts = append(facts, members(path, field.Type)...)
			case field.IsExported() && key != "-":
				facts = append(facts, members(path.Under("."+key), field.Type)...)
			}
		}
	default:
	}
	return append(facts, path)
}

func TestContract_Receipt(t *testing.T) {
	frozen.Require(t, "../../..", "mcp-receipt", members(frozen.Fact{Of: "receipt"}, reflect.TypeFor[receipt]()))
}
